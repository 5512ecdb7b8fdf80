"""Running kernels for a chosen instruction set, under XLA or between guard pages."""

import ctypes
import mmap
from contextlib import contextmanager
from functools import partial
from unittest import mock

import jax
import numpy as np
from llvmlite import ir

import qdq
from qdq.native import calls, swapping
from qdq.native.codegen import instruction_sets
from qdq.native.codegen.compiling import compile_kernels
from qdq.native.codegen.emitter import I8, I32
from qdq.native.codegen.instruction_sets import INSTRUCTION_SETS, InstructionSet
from qdq.native.codegen.tiling import tiling_of
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.interpreter.custom_calls import using_references
from qdq_dialect.ir import walk
from qdq_dialect.stablehlo import ElementwiseOp, ReduceOp
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.syntax import to_text
from qdq_passes.transforms.expand_newer_ops import ExpandNewerOps
from qdq_passes.transforms.kernel_layers import KERNEL, open_kernel_layers


class StandIn(InstructionSet):
    """The registers, tiles and operand types of a VNNI set that this processor lacks, in plain LLVM vectors."""

    multiplies_bytes = True

    def __init__(self, real):
        self.name, self.lanes, self.tiles = f"as-{real.name}", real.lanes, real.tiles
        self.scaled_rows = real.scaled_rows

    def add_bytes(self, emit, sums, a, b):
        wide = ir.VectorType(I32, 4 * self.lanes)
        products = emit.mul(emit.zext(self._as(emit, I8, a), wide), emit.sext(self._as(emit, I8, b), wide))
        for first in range(4):
            sums = emit.add(sums, emit.lanes(products, range(first, wide.count, 4)))
        return sums


_REAL = instruction_sets.available()
PROCESSORS = {
    each.name: each
    for each in (*_REAL, *(StandIn(each) for each in INSTRUCTION_SETS if each not in _REAL and "vnni" in each.name))
}


@contextmanager
def only(processor):
    with mock.patch.object(instruction_sets, "available", lambda: [PROCESSORS[processor]]):
        yield


def layer(function):
    """`function` as the composite that `xla-native` makes of a layer."""
    return jax.lax.composite(function, KERNEL)


def text_of(function, *arguments):
    return to_text(qdq.load(jax.jit(function, keep_unused=True).lower(*arguments)))


def interpreted(program, arguments):
    return Interpreter(qdq.load(program)).run("main", arguments)


def guarded(program, arguments, processor, leaves_nothing=False):
    """The results, with each buffer of a kernel against an unreadable page: first at its start, then at its end.

    The interpreter runs the other ops, of which none may compute if it `leaves_nothing`.
    A stray access ends the process.
    """
    module, schedules = qdq.load(program), {}

    def remember(schedule, processor):
        schedules[name := f"kernels{len(schedules)}"] = schedule
        return name

    ExpandNewerOps().run(module)
    open_kernel_layers(module)
    with only(processor), mock.patch.object(swapping, "target_for", remember):
        swapping.swap_in_kernels(module)
    assert schedules and not any(isinstance(op, Contraction) and KERNEL in op.attributes for op in walk(module))
    assert not (leaves_nothing and any(isinstance(op, ElementwiseOp | ReduceOp | UnknownOp) for op in walk(module)))
    types = {op.get("call_target_name"): [x.type for x in op.outputs] for op in walk(module)}
    runs = []
    for at_end in (False, True):
        run = partial(_run, PROCESSORS[processor], at_end)
        with using_references({name: partial(run, each, types[name]) for name, each in schedules.items()}):
            runs.append(Interpreter(module).run("main", arguments))
    for first, second in zip(*runs, strict=True):
        np.testing.assert_array_equal(first, second)  # so nothing depends on bytes that were never written
    return runs[0]


def _run(processor, at_end, schedule, types, *operands):
    apart = schedule._replace(results=[*schedule.results, *schedule.offsets], offsets={})
    memory = [_between_guards(buffer.bytes, at_end) for buffer in apart.arguments + apart.results]
    for bytes_, operand in zip(memory, operands, strict=False):
        bytes_[:] = np.ascontiguousarray(operand).reshape(-1).view(np.uint8)
    first_updated = len(operands) - sum(buffer.updated is not None for buffer in schedule.results)
    in_place = (bytes_ for bytes_, buffer in zip(memory[len(operands) :], apart.results, strict=True) if buffer.updated)
    for bytes_, source in zip(in_place, memory[first_updated:], strict=False):
        bytes_[:] = source
    addresses = np.array([bytes_.ctypes.data for bytes_ in memory])
    launches = [launch for phase in schedule.phases for launch in phase[:: -1 if at_end else 1]]
    code = compile_kernels([launch.kernel for launch in launches], processor)
    for launch, address, given in zip(launches, code, calls.arguments_of(launches, apart), strict=True):
        task = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(address)
        for index in range(tiling_of(launch.kernel, processor).tasks)[:: -1 if at_end else 1]:
            task(addresses.ctypes.data, given.ctypes.data, index)
    results = zip(memory[len(operands) :], types, strict=False)
    return [bytes_.view(type.stored.dtype).reshape(type.shape).copy() for bytes_, type in results]


def _between_guards(size, at_end):
    pages = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    whole = np.frombuffer(mmap.mmap(-1, pages + 2 * mmap.PAGESIZE), np.uint8)
    whole[:] = 0xA5 if at_end else 0x3C
    for offset in (0, mmap.PAGESIZE + pages):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(whole.ctypes.data + offset), mmap.PAGESIZE, 0)
    start = mmap.PAGESIZE + (pages - size if at_end else 0)
    return whole[start : start + size]
