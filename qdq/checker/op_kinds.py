"""What the checker needs to know about an op: whether it rounds, and how errors pass through it."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Element
from qdq_dialect.builtin.value_kinds import is_real
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, element_of, walk
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import SumsProducts


def _names(mnemonics: str) -> frozenset[str]:
    return frozenset(f"stablehlo.{mnemonic}" for mnemonic in mnemonics.split())


CONVERSIONS = _names("convert uniform_quantize uniform_dequantize")
BRANCHES = _names("if case")
STRUCTURE = (
    BRANCHES | _names("while composite tuple get_tuple_element optimization_barrier") | {"func.call", "func.func"}
)
"""These hand values on as they are, and what is computed is inside them."""

_MOVES = _names(
    "constant broadcast broadcast_in_dim concatenate dynamic_broadcast_in_dim dynamic_gather dynamic_pad "
    "dynamic_reshape dynamic_slice dynamic_update_slice gather get_dimension_size optimization_barrier pad "
    "real_dynamic_slice reshape reverse set_dimension_size slice torch_index_select transpose"
)
_EXTREMES = _names("maximum minimum clamp")
_CHOICES = _EXTREMES | _names("select compare sort and or not")
_FOLDS = _names("reduce reduce_window scatter")
_RING = _names("add subtract multiply negate abs")


def _folds_with(op: Op, names: frozenset[str]) -> bool:
    return op.name in _FOLDS and all(inner.name in names or inner.IS_TERMINATOR for inner in list(walk(op))[1:])


def is_sum(op: Op) -> bool:
    return _folds_with(op, _names("add"))


def is_increasing(op: Op) -> bool:
    """Whether no result falls when a real operand rises."""
    return op.name in _MOVES | _EXTREMES | CONVERSIONS | _names("add") or _folds_with(op, _EXTREMES)


def is_exact(op: Op) -> bool:
    """Whether it only moves or chooses values, between types that hold the same ones."""
    if not (op.name in _MOVES | _CHOICES or _folds_with(op, _CHOICES)):
        return False
    if op.name == "stablehlo.sort":
        return all(element_of(x) is element_of(y) for x, y in zip(op.inputs, op.outputs, strict=True))
    elements = [element_of(value) for value in (*op.inputs, *op.outputs) if is_real(value)]
    return all(element is elements[0] or (op.name in _MOVES and _holds(elements[0], element)) for element in elements)


def _holds(source: Element, result: Element) -> bool:
    """Movement may reorder, repeat or drop the channels of a per-axis type."""
    if not (isinstance(source, QuantizedType) and isinstance(result, QuantizedType)):
        return False
    pairs = [set(zip(t.scales.tolist(), t.zero_points.tolist(), strict=True)) for t in (source, result)]
    return (source.storage_min, source.storage_max) == (result.storage_min, result.storage_max) and pairs[0] >= pairs[1]


def is_dyadic(root: Op) -> bool:
    """Whether every scale inside is a power of two and every op can be exact, so that ties can be told."""
    for op in list(walk(root))[1:]:
        is_plain = isinstance(op, SumsProducts) or op.name in _MOVES | _CHOICES | CONVERSIONS | _FOLDS | _RING
        if not (is_plain or op.IS_TERMINATOR or isinstance(op, FusedOp)):
            return False
        for element in (element_of(value) for value in (*op.inputs, *op.outputs) if is_real(value)):
            if getattr(element, "expressed", element).bits < 32:
                return False
            if isinstance(element, QuantizedType) and (np.frexp(element.scales)[0] != 0.5).any():
                return False
    return True


def is_pointwise(op: Op) -> bool:
    return isinstance(op, hlo.ElementwiseOp) or (op.name.startswith("chlo.") and op.mnemonic in _POINTWISE_CHLO)


_POINTWISE_CHLO = ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "erf", "erfc", "sinh", "square", "tan")
