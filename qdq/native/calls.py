"""A schedule as the target of a custom call."""

from __future__ import annotations

import ctypes
import hashlib
from collections.abc import Sequence
from itertools import accumulate
from threading import Lock

import numpy as np

from qdq.native import ffi
from qdq.native.codegen.compiling import compile_kernels
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.tiling import tiling_of
from qdq.native.kernel import DATA_TYPES
from qdq.native.planning.schedule import Schedule
from qdq.native.planning.stage import Launch
from qdq.native.threads import Step
from qdq_dialect.core.scalars import Array

_lock = Lock()
_registered: dict[str, object] = {}
"""For each target, what its handler points to."""


def target_for(schedule: Schedule, processor: InstructionSet) -> str:
    """Compile and register the kernels. The name is a digest of them, so that JAX may cache what calls it."""
    launches = [launch for phase in schedule.phases for launch in phase]
    arguments = arguments_of(launches, schedule)
    buffers = np.array([(DATA_TYPES[x.element], x.size) for x in schedule.arguments + schedule.results], np.int64)
    kernels = [[launch.kernel for launch in phase] for phase in schedule.phases]
    described = repr((processor.name, kernels, [x.tobytes() for x in (*arguments, buffers)]))
    name = f"qdq_kernels_{hashlib.sha256(described.encode()).hexdigest()[:32]}"
    with _lock:
        if name not in _registered:
            in_order = [launch.kernel for launch in launches]
            tasks = [tiling_of(kernel, processor).tasks for kernel in in_order]
            starts = list(accumulate(tasks, initial=0))
            firsts = accumulate(map(len, kernels), initial=0)
            after = [starts[first] for first, phase in zip(firsts, kernels, strict=False) for _ in phase]
            addresses = compile_kernels(in_order, processor)
            steps = (Step * len(launches))(*map(Step, addresses, (x.ctypes.data for x in arguments), tasks, after))
            counts = (len(schedule.arguments), len(schedule.results), schedule.results[-1].bytes)
            call = ffi.Call(ctypes.addressof(steps), len(steps), sum(tasks), max(tasks), *counts, buffers.ctypes.data)
            ffi.register(name, call)
            _registered[name] = (call, steps, arguments, buffers)
    return name


def arguments_of(launches: Sequence[Launch], schedule: Schedule) -> list[Array]:
    """For each launch, what its tasks take as their second argument."""
    numbers = {buffer: number for number, buffer in enumerate(schedule.arguments + schedule.results)}
    arena, found = len(numbers) - 1, []
    for launch in launches:
        slots = [(numbers.get(buffer, arena), schedule.offsets.get(buffer, 0) + at) for buffer, at in launch.slots]
        parameters = b"".join(parameter.tobytes().ljust(8, b"\0") for parameter in launch.parameters)
        found.append(np.concatenate([np.ravel(slots), np.frombuffer(parameters, np.int64)]))
    return found
