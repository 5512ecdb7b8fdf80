"""Each kernel of a network on one thread, against the processor's peak.

example:
  python benchmarks/kernel_profile.py lowered.mlir
"""

import ctypes
import multiprocessing
import sys
import time
from collections.abc import Callable
from functools import partial
from math import prod
from unittest import mock

import numpy as np
from llvmlite import ir
from measuring import Figures, table

import qdq
from qdq.native import calls, swapping
from qdq.native.codegen import compiling, instruction_sets
from qdq.native.codegen.emitter import CACHE_LINE, I64, POINTER, VOID, Emitter, vector_of
from qdq.native.codegen.tasks import SIGNATURE
from qdq.native.codegen.tiling import tiling_of
from qdq.native.kernel import WORD, Kernel
from qdq.native.planning.schedule import Schedule
from qdq_dialect.core.scalars import i32
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.transforms.kernel_layers import open_kernel_layers

PROCESSOR = instruction_sets.available()[0]
ROUNDS, LISTED = 100, 8
# Few runs fall wholly in a quiet spell of the machine, so those for the peak are many, and as short as a kernel.
PEAK_RUNS, PEAK_TURNS = 50_000, 2**15


def _function(emit: Emitter) -> Callable[..., None]:
    emit.finish()
    (address,) = compiling.load(emit.module, PROCESSOR, [emit.function.name])
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(emit.function.args))(address)


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak() -> float:
    """Products a second, of a loop over a whole tile. With fewer sums it would wait for loads, or for each add."""
    emit = Emitter(ir.Module(), compiling.new_name("peak"), VOID, POINTER)
    rows, vectors = PROCESSOR.tiles[0]
    count = rows * vectors
    register, (memory,) = vector_of(i32, PROCESSOR.lanes), emit.function.args
    add = PROCESSOR.add_bytes if PROCESSOR.multiplies_bytes else PROCESSOR.add_halves
    with emit.loop(PEAK_TURNS, [register(None)] * count) as loop:
        start = emit.at(memory, (emit.and_(loop.index, I64(1)), 64))
        right = [emit.read(emit.at(start, plus=64 * vector), register) for vector in range(vectors)]
        totals = []
        for row in range(rows):
            left = emit.read(emit.at(start, plus=64 * (vectors + row)), register)
            totals += [add(emit, loop.carried[row * vectors + i], left, each) for i, each in enumerate(right)]
        loop.carried = totals
    for index, total in enumerate(loop.carried):
        emit.write(total, emit.at(memory, plus=64 * index))
    bytes_ = _aligned(64 * (count + 2))
    run = partial(_function(emit), bytes_.ctypes.data)
    products = PEAK_TURNS * count * PROCESSOR.lanes * (WORD if PROCESSOR.multiplies_bytes else WORD // 2)
    return products / min(_seconds(run) for _ in range(PEAK_RUNS))


def _aligned(size: int) -> np.ndarray:
    memory = np.ones(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size]


def _times(schedule: Schedule) -> list[tuple[Kernel, float]]:
    """The kernels run in their order, so each finds the caches as it would."""
    memory = [_aligned(buffer.bytes) for buffer in schedule.arguments + schedule.results]
    for buffer, bytes_ in zip(schedule.arguments, memory, strict=False):
        known = constant_array(buffer.source)
        bytes_.view(buffer.element.dtype).reshape(buffer.source.type.shape)[...] = 1 if known is None else known
    addresses = np.array([bytes_.ctypes.data for bytes_ in memory])
    task = ir.FunctionType(SIGNATURE[0], SIGNATURE[1:]).as_pointer()
    emit = Emitter(ir.Module(), compiling.new_name("all"), VOID, task, POINTER, POINTER, I64)
    with emit.loop(emit.function.args[-1]) as loop:
        emit.call(emit.function.args[0], [*emit.function.args[1:3], loop.index])
    all_tasks, launches = _function(emit), [launch for phase in schedule.phases for launch in phase]
    kernels, arguments = [launch.kernel for launch in launches], calls.arguments_of(launches, schedule)
    runs = [
        partial(all_tasks, code, addresses.ctypes.data, given.ctypes.data, tiling_of(kernel, PROCESSOR).tasks)
        for kernel, code, given in zip(kernels, compiling.compile_kernels(kernels, PROCESSOR), arguments, strict=True)
    ]
    return list(zip(kernels, np.min([list(map(_seconds, runs)) for _ in range(ROUNDS)], 0), strict=True))


def _described(kernel: Kernel) -> tuple[str, int]:
    """What it does, and its products."""
    kinds, product = {node.kind for node in kernel.nodes}, kernel.product
    extras = [word for kind, word in (("erfc", "erfc"), ("exponential", "exp"), ("rsqrt", "norm")) if kind in kinds]
    if product is None:
        return ", ".join(["depthwise" if "depthwise" in kinds else "no product", *extras]), 0
    bits = product.accesses[0].element.bits
    sizes = prod(kernel.axes[:-1]), prod(product.window) * 32 // bits, kernel.columns
    return ", ".join([f"{'x'.join(map(str, sizes))} in {bits} bits", *extras]), prod(sizes)


def profile(program: str, most: float, listed: int | None = None) -> tuple[float, list[list[str]]]:
    """The seconds that making the kernels takes, and a row for each kind, the costliest first. `most` is the peak."""
    module = qdq.load(program)
    open_kernel_layers(module)
    with mock.patch.object(swapping, "target_for", wraps=swapping.target_for) as registered:
        making = _seconds(partial(swapping.swap_in_kernels, module))
        schedules = [call.args[0] for call in registered.call_args_list]
    kinds: dict[tuple[str, int], list[float]] = {}
    for kernel, seconds in (pair for schedule in schedules for pair in _times(schedule)):
        kinds.setdefault(_described(kernel), []).append(seconds)
    rows = []
    for (name, products), times in sorted(kinds.items(), key=lambda kind: -sum(kind[1]))[:listed]:
        share = f"{products * len(times) / sum(times) / most:.0%}" if products else ""
        rows.append([name, str(len(times)), f"{1e3 * sum(times):.2f}", share])
    total = sum(map(sum, kinds.values()))
    products = sum(products * len(times) for (_, products), times in kinds.items())
    rows.append(["**all**", str(sum(map(len, kinds.values()))), f"{1e3 * total:.2f}", f"{products / total / most:.0%}"])
    return making, rows


HEADER = ["Kernel", "Count", "ms", "Of the peak"]


def measure() -> Figures:
    import networks

    rows, making, most = [], [], peak()
    for title in networks.NETWORKS:
        text = str(qdq.lower(networks.quantized(title), target="xla-native"))
        with multiprocessing.get_context("spawn").Pool(1) as fresh:  # this process may have the kernels already
            seconds, found = fresh.apply(profile, (text, most, LISTED))
        rows += [[title, *row] for row in found]
        making.append(f"{seconds:.1f} s for {title}")
    text = f"The peak is {most / 1e9:.0f} billion products a second. Making the kernels takes {' and '.join(making)}."
    return Figures(f"{table(['Network', *HEADER], rows)}\n\n{text}")


if __name__ == "__main__":
    seconds, rows = profile(sys.argv[1], peak())
    print(table(HEADER, rows), f"Made in {seconds:.1f} s.", sep="\n\n")
