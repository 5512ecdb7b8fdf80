"""Kernels between guard pages against the interpreter, for each instruction set."""

import os

import numpy as np
import pytest
from jax import lax
from jax import numpy as jnp
from llvmlite import binding, ir

from qdq.native.codegen import compiling, tasks
from qdq.native.codegen.instruction_sets import INSTRUCTION_SETS
from qdq.native.kernel import Access, Kernel, Node
from qdq.native.planning import schedule, winograd
from qdq.native.planning.large_pairs import split_large_pairs
from qdq.native.planning.memory import Buffer
from qdq.native.planning.stage import Launch
from qdq_dialect.core.scalars import f32, i8, i16, i32, ui8
from support import integer_graphs
from support.native import PROCESSORS, guarded, interpreted, layer, text_of

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "5"))
needs_avx2 = pytest.mark.skipif("avx2" not in PROCESSORS, reason="only AVX2 has this form")


def assert_exact(function, arguments, processor):
    text = text_of(function, *arguments)
    for got, want in zip(guarded(text, arguments, processor), interpreted(text, arguments), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@layer
def matmul(a, b):
    return jnp.matmul(a, b, preferred_element_type=np.int32)


@layer
def convolve(x, kernel):
    numbers = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, numbers, preferred_element_type=np.int32)


@pytest.mark.parametrize("index", range(COUNT))
@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("kind", ["dot", "convolution", "depthwise", "graph"])
def test_seeded_layers(kind, processor, index):
    seed = 1000 * SEED + 100 * list(PROCESSORS).index(processor) + index
    assert_exact(*integer_graphs.draw(kind, seed), processor)


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("weight", [-128, 127])
def test_the_longest_sum_of_the_largest_products(processor, weight):
    x = np.repeat(np.int8([[-128], [127]]), 32767, 1)
    assert_exact(lambda x: matmul(x, np.full((32767, 3), weight, np.int8)), [x], processor)


@needs_avx2
@pytest.mark.parametrize("depth", [16, 20, 100])
def test_a_few_large_pairs_of_weights_do_not_saturate(depth):
    weights = np.random.default_rng(0).integers(-9, 10, (depth, 80)).astype(np.int8)
    weights[-8:, 3], weights[2:4, 40], weights[:2, 41], weights[:2, 42] = 127, -128, (64, 65), (64, 64)
    packed = np.ascontiguousarray(weights.T).view(np.int32).reshape(5, 16, -1).transpose(0, 2, 1).copy()
    safe, _ = split_large_pairs(packed, 8, [depth // 4], [4])
    assert np.count_nonzero((safe ^ packed).view(np.int8)) == 6
    assert_exact(lambda x: matmul(x, weights), [np.full((7, depth), 127, np.int8)], "avx2")


@needs_avx2
@pytest.mark.parametrize(("inputs", "is_taken"), [(45, True), (227, True), (228, False)])
def test_winograd_is_exact_up_to_its_bound(inputs, is_taken, monkeypatch):
    taken, real = [], winograd.convolve
    monkeypatch.setattr(winograd, "convolve", lambda *given: taken.append(1) or real(*given))
    rng = np.random.default_rng(inputs)
    kernel = rng.choice(np.int8([-128, 127]), (3, 3, inputs, 50))
    x = rng.choice(np.int8([-128, 127]), (1, 30, 23, inputs))
    kernel[..., 0], x[:, :8] = -128, -128
    assert_exact(lambda x: convolve(x, kernel), [x], "avx2")
    assert bool(taken) == is_taken


@pytest.mark.parametrize("processor", PROCESSORS)
def test_rows_that_are_too_long_for_the_stack(processor):
    weights = np.random.default_rng(0).integers(-128, 128, (2, 20001)).astype(np.int8)

    def centered(x):
        y = matmul(x, weights) * 3
        return y - y.max(1, keepdims=True)

    assert_exact(centered, [np.int8([[1, -2], [100, 7]])], processor)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_an_index_outside_a_table_is_clamped(processor):
    table = np.arange(50, dtype=np.int16) ** 2
    x = np.arange(-60, 60, dtype=np.int8).reshape(-1, 1)

    def looked_up(x):
        numbers = lax.GatherDimensionNumbers((), (0,), (0,))
        return lax.gather(table, matmul(x, np.int8([[1]])), numbers, (1,), mode="promise_in_bounds")

    text = text_of(looked_up, x)
    (got,) = guarded(text, [x], processor)
    np.testing.assert_array_equal(got, table[x[:, 0].clip(0, 49)])


def test_a_kernel_that_would_leave_its_buffer_is_never_made():
    def copy(count):
        nodes = (Node("load", i8, (), (Access(0, i8, (1,)),)), Node("store", i8, (0,), (Access(1, i8, (1,)),)))
        source, result = Buffer(i8, 10, source=object()), Buffer(i8, 20)
        return schedule.schedule([Launch(Kernel((), (), count, nodes), [(source, 2), (result, 0)], [])], [result])

    assert len(copy(8).phases) == 1
    with pytest.raises(AssertionError, match="bytes 2 to 11 of 10"):
        copy(9)


@pytest.mark.skipif(not binding.get_process_triple().startswith("x86_64"), reason="LLVM has only its host's target")
@pytest.mark.parametrize(("element", "instruction"), [(ui8, "vpdpbusd"), (i16, "vpdpwssd")])
@pytest.mark.parametrize("processor", INSTRUCTION_SETS[:2], ids=lambda each: each.name)
def test_vnni_compiles_to_its_instructions_and_keeps_its_tile_in_registers(processor, element, instruction):
    """This holds on a processor that cannot run them too."""
    panel, (rows, vectors) = 2 * processor.lanes, processor.tiles[0]
    operands = Access(0, element, (64, 0), (4,)), Access(1, i32, (0, 0), (4 * panel,))
    nodes = (
        *(Node("product", i32, (), operands, (16,)), Node("convert", f32, (0,)), Node("parameter", i8, detail=0)),
        *(Node("quantize", i8, (2, 1, 2), detail=True), Node("store", i8, (3,), (Access(2, i8, (64, 1)),))),
    )
    tasks.emit_task(module := ir.Module(), "task", Kernel((), (4 * rows,), 64, nodes, panel), processor)
    lines = compiling.target_machine(processor).emit_assembly(binding.parse_assembly(str(module))).splitlines()
    products = [index for index, line in enumerate(lines) if instruction in line]
    assert len(products) == 2 * rows * vectors
    assert not any("rsp" in line for line in lines[products[0] : products[-1]])
    assert any("vcvtps2dq" in line for line in lines)
