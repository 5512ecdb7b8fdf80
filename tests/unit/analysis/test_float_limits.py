import numpy as np
import pytest

from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.syntax import parse_type
from qdq_passes.analysis.float_limits import converts_exactly, survives_round_trip


@pytest.mark.parametrize(
    ("parameters", "survives"),
    [
        ("i8:f32, 0.1", True),
        ("i16:f32, 0.1", True),
        ("i32:f32, 0.1", False),
        ("i8:bf16, 0.1", False),
        ("i8:f16, 0.1", True),
        ("i8:f16, 1000.0", False),
    ],
)
def test_which_types_survive_a_round_trip_through_floats(parameters, survives):
    assert survives_round_trip(parse_type(f"tensor<!quant.uniform<{parameters}>>").element) is survives


@pytest.mark.parametrize("target", ["i8", "ui8", "i16", "ui16", "i32", "f8E4M3FN", "bf16", "f16", "f32", "f64"])
@pytest.mark.parametrize("source", ["i8", "ui8", "i16", "ui16", "bf16", "f16"])
def test_a_convert_is_exact_just_where_every_value_is_kept(source, target):
    source, target = ScalarType(source), ScalarType(target)
    with np.errstate(all="ignore"):
        values = np.arange(2**source.bits, dtype=f"u{source.bits // 8}").view(source.dtype).astype(np.float64)
        is_kept = np.array_equal(values.astype(target.dtype).astype(np.float64), values, equal_nan=True)
    assert converts_exactly(source, target) == is_kept
