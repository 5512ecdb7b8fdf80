"""Rescaling against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import i8, i16, i32, i64
from qdq_dialect.interpreter import run_region
from qdq_dialect.ir import insert, region_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.lowering.rescaling import Term, rescale
from qdq_passes.rewriting import ConversionBuilder

SLACK = Fraction(1, 2**21)


def rescaled(inputs, reaches, factors, offset, result, integer_only):
    region = region_of(argument_types=[TensorType(x.shape, i64) for x in inputs])
    end = hlo.ReturnOp.make((), ())
    insert(end, region.block)
    build = ConversionBuilder(end, integer_only)
    values = [build.expr(x).within(-reach, reach) for x, reach in zip(region.block.args, reaches, strict=True)]
    end.operands = [rescale(build, list(map(Term, values, factors)), result, offset).value]
    return run_region(region, inputs)[0].tolist()


def stored(exact, result):
    return min(max(round(exact), result.storage_min), result.storage_max)  # a Fraction rounds to even


@pytest.mark.parametrize("integer_only", [False, True])
@pytest.mark.parametrize("seed", range(60))
def test_any_ratio_of_scales_keeps_the_contract(seed, integer_only):
    rng = np.random.default_rng(seed)
    result = QuantizedType([i8, i16, i32][seed % 3], 1.0, int(rng.integers(-100, 100)))
    bits = [[8], [16], [31], [45], [62], [8, 8], [16, 16], [31, 8]][seed % 8]
    # Mostly such that results fall in range, and sometimes far off.
    far = [rng.choice([0, 0, 0, 12, -12, 70, -70]) for _ in bits]
    factors = [2.0 ** (result.bits - n + extra) * rng.uniform(0.3, 1) for n, extra in zip(bits, far, strict=True)]
    inputs = [rng.integers(-(2**n), 2**n, 300) >> rng.integers(0, n + 2, 300) for n in bits]
    offset = float(rng.choice([0, 0.37, -55.5]))
    got = rescaled(inputs, [2**n for n in bits], factors, offset, result, integer_only)
    for answer, *values in zip(got, *(x.tolist() for x in inputs), strict=True):
        terms = [*(x * Fraction(f) for x, f in zip(values, factors, strict=True)), Fraction(offset), result.zero_point]
        error = SLACK * sum(map(abs, terms))
        assert stored(sum(terms) - error, result) <= answer <= stored(sum(terms) + error, result), values


@pytest.mark.parametrize("integer_only", [False, True])
@pytest.mark.parametrize(("shift", "zero_point"), [(1, 0), (1, 1), (3, -7), (12, 4)])
def test_ties_go_to_even_after_the_zero_point_is_added(shift, zero_point, integer_only):
    result, ties = QuantizedType(i8, 1.0, zero_point), (2 * np.arange(-140, 140) + 1) << (shift - 1)
    got = rescaled([ties], [2**31], [2.0**-shift], 0.0, result, integer_only)
    assert got == [stored(Fraction(int(x), 2**shift) + zero_point, result) for x in ties]
