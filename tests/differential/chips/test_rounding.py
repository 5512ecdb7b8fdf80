"""Each rounding, bit for bit: against whole numbers, TOSA's reference model and LiteRT's reference kernels."""

from dataclasses import replace
from fractions import Fraction
from math import floor, frexp

import numpy as np
import pytest

import qdq
from qdq_passes.lowering.instructions import PlainInstructions
from qdq_passes.rewriting import Chip, Target
from support import arm, xla
from support.chips import CHIPS, interpreted

BYTES = np.arange(-128, 128).astype(np.int8)
RATIOS = [float(np.float32(ratio)) for ratio in (0.25, 0.5, 0.375, 0.0625, 0.3, 0.7, 1.5, 3.3, 0.013)]


def chip(rounding, widest_integer=32, multiplier_bits=32):
    return Target("chip", chip=Chip(widest_integer, multiplier_bits=multiplier_bits, rounding=rounding))


def requantize(count, source, result):
    a, b = (f"tensor<{count}x!quant.uniform<{type}>>" for type in (source, result))
    return f"func.func @main(%x: {a}) -> {b} {{\n%y = stablehlo.uniform_quantize %x : ({a}) -> {b}\nreturn %y : {b}\n}}"


def accumulators(seed):
    """A ratio, and sums of any size, many of them at a tie or beside one."""
    rng = np.random.default_rng(seed)
    ratio = float(np.float32(2.0 ** -rng.integers(1, 24) * (rng.uniform(0.5, 1) if seed % 3 else 1)))
    ties = np.rint((np.arange(-128, 128)[:, None] + 0.5) / ratio) + np.arange(-2, 3)
    anywhere = rng.integers(-(2**31), 2**31, 1500) >> rng.integers(0, 31, 1500)
    return ratio, np.concatenate([ties.ravel(), anywhere, [-(2**31), 2**31 - 1]]).clip(-(2**31), 2**31 - 1).astype(
        np.int32
    )


def by_definition(x, ratio, zero_point, rounding, bits):
    shift = bits - 1 - frexp(ratio)[1]
    exact, half = x * Fraction(floor(ratio * 2**shift + 0.5), 2**shift), Fraction(1, 2)
    if rounding == "even":
        return round(exact + zero_point)
    if rounding == "half-up" or ratio >= 0.5:
        return floor(exact + half) + zero_point
    second = 2 ** -frexp(ratio)[1]
    first = Fraction(floor(exact * second + half), second)
    return (floor(abs(first) + half) * (1 if first > 0 else -1)) + zero_point


CASES = [(requantize(256, f"i8:f32, {ratio!r}:3", "i8:f32, 1.0:-5"), BYTES, ratio, 3) for ratio in RATIOS]
for ratio, sums in map(accumulators, range(9)):
    CASES.append((requantize(len(sums), f"i32:f32, {ratio:.17e}", "i8:f32, 1.0:-5"), sums, ratio, 0))


@pytest.mark.parametrize(("widest", "bits"), [(32, 32), (32, 16), (64, 32)])
@pytest.mark.parametrize("rounding", ["even", "half-up", "twice"])
def test_against_whole_numbers(rounding, widest, bits):
    for index, (text, x, ratio, zero_point) in enumerate(CASES):
        want = np.clip([by_definition(n - zero_point, ratio, -5, rounding, bits) for n in x.tolist()], -128, 127)
        lowered = qdq.lower(text, target=chip(rounding, widest, bits))
        got = xla.run(str(lowered), x) if index % 6 == 4 else interpreted(lowered, [x])
        np.testing.assert_array_equal(got[0], want, text)


@arm.needs_tools
@pytest.mark.parametrize(("rounding", "name"), [("half-up", "tosa"), ("twice", "tosa-twice")])
@pytest.mark.parametrize("case", range(len(CASES)))
def test_against_the_reference_model(case, rounding, name, tmp_path):
    text, x, *_ = CASES[case]
    (want,) = arm.on_reference_model(qdq.lower(text, target=CHIPS[name]), [x], tmp_path, "int16,doubleround")
    np.testing.assert_array_equal(interpreted(qdq.lower(text, target=chip(rounding)), [x])[0], want)


def channels(seed):
    """A ratio, a weight and a bias for each of 64. Seed 0 only requantizes; the sums of others pass many ties."""
    if not seed:
        return np.resize(RATIOS, 64), np.ones(64, int), np.zeros(64)
    rng = np.random.default_rng(seed)
    scales = (2.0 ** -rng.integers(0, 20, 64) * np.where(rng.random(64) < 0.3, 1, rng.uniform(0.5, 1, 64))).astype("f")
    bias = np.rint((rng.integers(-90, 90, 64) + 0.5) / scales).clip(-(2**21), 2**21)
    return scales, rng.integers(1, 4, 64), bias * scales


def convolution(scales, kernel, bias):
    real = "tensor<1x16x16x64xf32>"
    x, y = "tensor<1x16x16x1x!quant.uniform<i8:f32, 1.0:3>>", "tensor<1x16x16x64x!quant.uniform<i8:f32, 1.0:-5>>"
    w = f"tensor<1x1x1x64x!quant.uniform<i8<-127:127>:f32:3, {{{','.join(f'{scale:.17e}' for scale in scales)}}}>>"
    return f"""func.func @main(%x: {x}) -> {y} {{
      %w = stablehlo.constant() {{value = dense<[[[{kernel.tolist()}]]]> : tensor<1x1x1x64xi8>}} : () -> {w}
      %b = stablehlo.constant dense<"0x{bias.astype("f").tobytes().hex()}"> : tensor<64xf32>
      %0 = stablehlo.uniform_dequantize %x : ({x}) -> tensor<1x16x16x1xf32>
      %1 = stablehlo.uniform_dequantize %w : ({w}) -> tensor<1x1x1x64xf32>
      %2 = stablehlo.convolution(%0, %1) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {{}}
        {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
        : (tensor<1x16x16x1xf32>, tensor<1x1x1x64xf32>) -> {real}
      %3 = stablehlo.broadcast_in_dim %b, dims = [3] : (tensor<64xf32>) -> {real}
      %4 = stablehlo.add %2, %3 : {real}
      %y = stablehlo.uniform_quantize %4 : ({real}) -> {y}
      return %y : {y}
    }}"""


@arm.needs_tools
@pytest.mark.parametrize("seed", range(5))
def test_twice_against_litert(seed, tmp_path):
    text, x = convolution(*channels(seed)), BYTES.reshape(1, 16, 16, 1)
    twice, once = (interpreted(qdq.lower(text, target=chip(rounding)), [x])[0] for rounding in ("twice", "half-up"))
    np.testing.assert_array_equal(twice, arm.on_litert(text, x, tmp_path))
    assert (twice != once).any()


class Rounding:
    """The instructions of a chip that rounds otherwise than it says."""

    def __init__(self, rounding):
        self.rounding = rounding

    def scale(self, x, multiplier, rounding, zero_point):
        return PlainInstructions(32).scale(x, multiplier, self.rounding, zero_point)


@pytest.mark.parametrize("stated", ["even", "half-up", "twice"])
@pytest.mark.parametrize("done", ["even", "half-up", "twice"])
def test_the_check_holds_a_chip_to_its_rounding(stated, done):
    target = Target("chip", chip=replace(chip(stated).chip, instructions=Rounding(done)))
    assert qdq.check(CASES[0][0], target=target).passed == (stated == done)
