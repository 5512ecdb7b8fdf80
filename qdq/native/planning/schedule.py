"""When each kernel of a call runs, and where its buffers lie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from qdq.native.codegen.emitter import CACHE_LINE
from qdq.native.codegen.tiling import blocks_of
from qdq.native.planning.memory import Buffer
from qdq.native.planning.stage import Launch
from qdq_dialect.core.scalars import ui8


class Schedule(NamedTuple):
    phases: list[list[Launch]]
    """The kernels of a phase run side by side, once all before them have ended."""
    arguments: list[Buffer]
    """The last are those that are updated in place, in the order of the results."""
    results: list[Buffer]
    """The last is the arena, which holds all that only the kernels see."""
    offsets: dict[Buffer, int]
    """Where each such buffer lies in the arena."""


def schedule(launches: Sequence[Launch], results: Sequence[Buffer]) -> Schedule:
    """Each kernel runs as soon as it can. A border is filled beside the inside of its buffer."""
    for launch in launches:
        _check_bounds(launch)
    written: dict[Buffer, int] = {}
    first_written: dict[Buffer, int] = {}
    last_read: dict[Buffer, int] = {}
    phases: list[list[Launch]] = []
    for launch in sorted(launches, key=lambda launch: launch.is_border):
        sources, targets = launch.buffers(written=False), launch.buffers(written=True)
        ready = (written[buffer] + 1 for buffer in sources if buffer.source is None)
        phase = written[targets[0]] if launch.is_border else max(ready, default=0)
        written |= {buffer: max(phase, written.get(buffer, 0)) for buffer in targets}
        first_written |= {buffer: min(phase, first_written.get(buffer, phase)) for buffer in targets}
        last_read |= {buffer: max(phase, last_read.get(buffer, 0)) for buffer in sources}
        phases += [[] for _ in range(phase + 1 - len(phases))]
        phases[phase].append(launch)
    lifetimes = {buffer: (first, last_read[buffer]) for buffer, first in first_written.items() if buffer not in results}
    offsets = _arena_offsets(lifetimes)
    arena = Buffer(ui8, max((offset + buffer.bytes for buffer, offset in offsets.items()), default=1))
    arguments = [buffer for buffer in last_read if buffer.source is not None]
    arguments += [Buffer(buffer.element, buffer.size, buffer.updated) for buffer in results if buffer.updated]
    return Schedule(phases, arguments, [*results, arena], offsets)


def _check_bounds(launch: Launch) -> None:
    for slot, extent in launch.kernel.extents().items():
        buffer, offset = launch.slots[slot]
        if not 0 <= offset <= buffer.bytes - extent:
            raise AssertionError(f"a kernel would touch bytes {offset} to {offset + extent} of {buffer.bytes}")


def _arena_offsets(lifetimes: dict[Buffer, tuple[int, int]]) -> dict[Buffer, int]:
    """First fit, in the order in which the buffers are written."""
    offsets: dict[Buffer, int] = {}
    alive: list[Buffer] = []
    for buffer in sorted(lifetimes, key=lambda buffer: (lifetimes[buffer][0], -buffer.bytes)):
        alive = sorted((x for x in alive if lifetimes[x][1] >= lifetimes[buffer][0]), key=offsets.__getitem__)
        offset = 0
        for other in alive:
            if offset + buffer.bytes <= offsets[other]:
                break
            offset = offsets[other] + blocks_of(other.bytes, CACHE_LINE) * CACHE_LINE
        offsets[buffer] = offset
        alive.append(buffer)
    return offsets
