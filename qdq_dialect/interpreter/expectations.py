"""The `check.*` ops and custom calls with which StableHLO's test programs state their results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.interpreter.elements import load, to_bits, widen
from qdq_dialect.interpreter.errors import ExpectationError
from qdq_dialect.interpreter.kernels import structural
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import Op, type_of

# The custom calls carry no tolerance, and upstream gives them wider ones than the ops have by default.
_TOLERANCE, _CALL_TOLERANCE = 1e-4, 1e-3
_ULPS, _CALL_ULPS = 1, 3


def _expect(op: Op, operands: Sequence[Array], agree: Callable[[Array, Array], Any], within: str = "") -> list[Array]:
    constant = op.get_attr_or_prop("value")
    arrays = [*operands, *([constant.array] if isinstance(constant, DenseAttr) else [])]
    if len(arrays) != 2 or not all(isinstance(x, np.ndarray) for x in arrays):
        raise ExpectationError("expected two tensors to compare")
    if op.inputs[-1].type.has_quantized and len(operands) == 2:
        arrays = list(map(load, arrays, map(type_of, op.inputs)))
    actual, expected = arrays
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        raise ExpectationError(f"{actual.dtype}{list(actual.shape)} is not {expected.dtype}{list(expected.shape)}")
    parts = (np.real, np.imag) if actual.dtype.kind == "c" else (np.asarray,)
    wrong = ~np.logical_and.reduce([agree(part(actual), part(expected)) for part in parts])
    if wrong.any():
        index = tuple(map(int, np.unravel_index(np.argmax(wrong), wrong.shape)))
        raise ExpectationError(
            f"{wrong.sum()} of {wrong.size} elements differ{within}; "
            f"the first is at {list(index)}: {widen(actual)[index]!s} against {widen(expected)[index]!s}"
        )
    return [np.ones((), bool) for _ in op.outputs]


def _same(actual: Array, expected: Array) -> Any:
    actual, expected = widen(actual), widen(expected)
    return (actual == expected) | ((actual != actual) & (expected != expected))


@structural("check.expect_eq check.expect_eq_const @check.expect_eq")
def expect_eq(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    return _expect(op, operands, _same)


@structural("check.expect_almost_eq check.expect_almost_eq_const @check.expect_almost_eq @check.eq")
def expect_almost_eq(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    is_call = op.get("call_target_name") == "check.expect_almost_eq"
    tolerance = op.get("tolerance", _CALL_TOLERANCE if is_call else _TOLERANCE)

    def agree(actual: Array, expected: Array) -> Any:
        if widen(actual).dtype.kind != "f":
            return _same(actual, expected)
        return _same(actual, expected) | (np.abs(actual.astype(np.float64) - expected.astype(np.float64)) <= tolerance)

    return _expect(op, operands, agree, f" by more than {tolerance:g}")


@structural("check.expect_close @check.expect_close")
def expect_close(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    least = op.get("min_ulp_difference", 0)
    most = op.get("max_ulp_difference", _CALL_ULPS if op.get("call_target_name") else _ULPS)

    def agree(actual: Array, expected: Array) -> Any:
        if widen(actual).dtype.kind != "f":
            return _same(actual, expected)
        distance = _ulps_between(actual, expected)
        is_finite = np.isfinite(widen(actual)) & np.isfinite(widen(expected))
        return np.where(is_finite, (least <= distance) & (distance <= most), _same(actual, expected) & (least == 0))

    return _expect(op, operands, agree, f" by other than {least} to {most} units in the last place")


def _ulps_between(lhs: Array, rhs: Array) -> Array:
    """The count of floats from one to the other."""
    bits = ScalarType.of(lhs.dtype).bits
    a, b = (to_bits(np.asarray(np.abs(x)), bits).astype(np.uint64) for x in (lhs, rhs))
    return np.where(np.signbit(widen(lhs)) == np.signbit(widen(rhs)), np.maximum(a, b) - np.minimum(a, b), a + b)
