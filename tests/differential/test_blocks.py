"""Quantization in blocks, on each target and back end, against NumPy."""

import os
import re

import numpy as np
import pytest

import qdq
from qdq_dialect.quant.blocks import reshaped_blocks
from qdq_passes.transforms.importer import Import
from support import upstream
from support.blocks import dense_layer

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "25"))


def run(program, arguments, backend="numpy"):
    return qdq.run(program, [tuple(arguments)], backend=backend)["result0"][0]


def imported(text):
    module = qdq.load(text)
    Import().run(module)
    return qdq.Program(module)


@pytest.mark.parametrize("dynamic_rows", [False, True])
@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT))
def test_a_dense_layer_is_right_in_every_form(seed, dynamic_rows):
    case = dense_layer(seed, dynamic_rows=dynamic_rows)
    saved = imported(case.text)
    assert "qdq.block_dequantize" in str(saved)
    decomposed = upstream.run_passes(str(saved), "func.func(stablehlo-legalize-composite-to-call)")
    for program in (case.text, saved, decomposed):
        case.assert_right(run(program, case.arguments))
    for target in ("portable", "xla-cpu", "xla-native"):
        lowered = qdq.lower(saved, target=target)
        upstream.parse(str(lowered))
        assert "qdq.block" not in str(lowered)
        case.assert_right(run(lowered, case.arguments))
    case.assert_right(run(qdq.lower(saved), case.arguments, "xla"))


@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT // 3))
def test_a_dense_layer_is_right_on_iree(seed):
    pytest.importorskip("iree.compiler")
    case = dense_layer(seed)
    case.assert_right(run(case.text, case.arguments, "iree"))


@pytest.mark.parametrize("seed", range(SEED, SEED + COUNT // 3))
def test_the_checker_passes_a_dense_layer(seed):
    verdicts = qdq.check(dense_layer(seed).text)
    assert verdicts.passed and verdicts.count("sampled") == 1, verdicts


ROUND_TRIP = """
!x = tensor<2x4xf32>
!q = tensor<2x4xi8>
!s = tensor<2x2xf32>
func.func @main(%x: !x, %s: !s, %z: !s) -> (!q, !x) {
  %q = "qdq.block_quantize"(%x, %s, %z) <{block_shape = array<i64: 1, 2>, limits = array<i64: -7, 7>}>
    : (!x, !s, !s) -> !q
  %y = "qdq.block_dequantize"(%q, %s, %z) <{block_shape = array<i64: 1, 2>}> : (!q, !s, !s) -> !x
  return %q, %y : !q, !x
}"""


@pytest.mark.parametrize("backend", ["numpy", "xla"])
def test_a_quantize_adds_its_zero_point_before_it_rounds_to_even(backend):
    x = np.float32([[0.5, 1.5, 1, 100], [np.nan, -np.inf, 3, -1]])
    results = qdq.run(
        ROUND_TRIP, [(x, np.float32([[1, 2], [1, -0.5]]), np.float32([[0, 1], [0, -0.5]]))], backend=backend
    )
    assert results["result0"][0].tolist() == [[0, 2, 2, 7], [0, -7, -6, 2]]
    assert results["result1"][0].tolist() == [[0, 2, 2, 12], [0, -7, 2.75, -1.25]]


def test_the_checker_finds_a_wrong_lowering_of_a_quantize():
    lowered = str(qdq.lower(ROUND_TRIP))
    assert qdq.check(ROUND_TRIP).count("sampled") == 2 and qdq.check(ROUND_TRIP, lowered).passed
    assert not qdq.check(ROUND_TRIP, lowered.replace("round_nearest_even", "floor")).passed


def test_the_checker_finds_a_product_with_its_nibbles_swapped():
    text = next(case.text for seed in range(99) if "packed" in (case := dense_layer(seed, is_plain=True)).text)
    lowered = str(qdq.lower(text))
    swapped = re.sub(r"concatenate (%\w+), (%\w+)", r"concatenate \2, \1", lowered)
    assert qdq.check(text, lowered).passed and not qdq.check(text, swapped).passed


SUB_CHANNEL = """
!q = tensor<2x4x!quant.uniform<u8<0:20>:f32:{0:1, 1:2}, {{2.0:10, 0.5}, {4.0:3, 1.0:20}}>>
func.func private @store(%x: tensor<2x4xf32>) -> !q {
  %q = quant.qcast %x : tensor<2x4xf32> to !q
  return %q : !q
}
func.func @main(%x: tensor<2x4xf32>) -> (tensor<2x4xi8>, tensor<2x4xf32>) {
  %q = call @store(%x) : (tensor<2x4xf32>) -> !q
  %stored = quant.scast %q : !q to tensor<2x4xi8>
  %y = quant.dcast %q : !q to tensor<2x4xf32>
  return %stored, %y : tensor<2x4xi8>, tensor<2x4xf32>
}"""


@pytest.mark.parametrize("backend", ["numpy", "xla"])
def test_sub_channel_types(backend):
    upstream.parse(printed := str(qdq.Program(qdq.load(SUB_CHANNEL))))
    results = qdq.run(printed, [np.float32([[4, -99, 1, 99], [8, -4, -3, 1]])], backend=backend)
    assert results["result0"][0].tolist() == [[12, 0, 2, 20], [5, 2, 17, 20]]
    assert results["result1"][0].tolist() == [[4, -20, 1, 10], [8, -4, -3, 0]]


@pytest.mark.parametrize("seed", range(60))
def test_blocks_after_a_reshape_are_the_same_blocks(seed):
    rng = np.random.default_rng(seed)
    block_shape, grid = rng.choice([1, 2, 3, 4], (2, 3))
    shape = block_shape * grid
    numbers = np.kron(np.arange(grid.prod()).reshape(grid), np.ones(block_shape, int))
    for new in ([-1], [-1, shape[2]], [shape[0], -1], [-1, block_shape[2]], [grid[0], -1, 1], shape[::-1]):
        moved = numbers.reshape(new)
        found = reshaped_blocks(shape.tolist(), block_shape.tolist(), moved.shape)
        if found is not None:
            in_order = np.arange(grid.prod()).reshape(np.floor_divide(moved.shape, found))
            np.testing.assert_array_equal(np.kron(in_order, np.ones(found, int)), moved)
    assert reshaped_blocks((8, 16, 4), (1, 16, 1), (128, 4)) == (16, 1)
