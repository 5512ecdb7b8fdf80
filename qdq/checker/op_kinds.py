"""What the checker needs to know about an op: whether it rounds, and how errors pass through it."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import Element, TensorType
from qdq_dialect.builtin.value_kinds import is_real
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, element_of, ops_of, producer, quantized, type_of, walk
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import SumsProducts
from qdq_dialect.stablehlo.views import is_sum_in_qdq_form
from qdq_passes.analysis.whole_numbers import is_power_of_two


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
_COLLECTIVES = _names("all_reduce collective_reduce reduce_scatter")
_COMBINING = _FOLDS | _COLLECTIVES | _names("select_and_scatter")
_REARRANGEMENTS = _names("broadcast broadcast_in_dim reshape reverse slice transpose")
_RING = _names("add subtract multiply negate abs")
_LEAPS = _names("floor ceil round_nearest_even round_nearest_afz remainder compare")


def _folds_with(op: Op, names: frozenset[str]) -> bool:
    return op.name in _FOLDS and all(inner.name in names or inner.IS_TERMINATOR for inner in list(walk(op))[1:])


def _body_is_one_add(op: Op) -> bool:
    if is_sum_in_qdq_form(op.regions[-1].block):
        return True
    block = op.regions[-1].block
    *ops, end = ops_of(block)
    return (
        len(ops) == 1
        and ops[0].name == "stablehlo.add"
        and set(ops[0].inputs) == set(block.args)
        and end.inputs == ops[0].outputs
    )


def is_sum(op: Op) -> bool:
    return op.name in _FOLDS and _body_is_one_add(op)


def combined_operands(op: Op) -> dict[int, int]:
    """For each operand whose elements a body combines, the index of the result that it goes into."""
    if op.name not in _COMBINING:
        return {}
    count, positions = len(op.outputs), range(len(op.inputs))
    if op.name == "stablehlo.scatter":
        return {position: position % (count + 1) for position in positions if position != count}
    if op.name == "stablehlo.select_and_scatter":
        return {1: 0, 2: 0}
    if op.name in _COLLECTIVES:  # a last operand may hold the roots
        positions = positions[:count]
    return {position: position % count for position in positions}


def body_types(op: Op) -> list[TensorType]:
    """For each result of an op that combines elements, the type in which its body does so."""
    if op.name not in _COMBINING:
        return []
    arguments = op.regions[-1].block.args
    return [type_of(arguments[0 if op.name in _COLLECTIVES else index]) for index in range(len(op.outputs))]


def rounds_each_step(op: Op) -> bool:
    """Whether it combines elements with an elementwise body that quantizes, so that their order matters."""
    if op.name not in _COMBINING - _COLLECTIVES or _body_is_one_add(op):
        return False
    *ops, _ = ops_of(op.regions[-1].block)
    rounds = any(not is_exact(inner) and any(result.type.has_quantized for result in inner.outputs) for inner in ops)
    return rounds and all(is_pointwise(inner) or inner.name == "stablehlo.constant" for inner in ops)


def dequantized_from(value: Value) -> QuantizedType | None:
    """The quantized type that `value` was dequantized from, if it has only been moved since."""
    op = producer(value)
    while op is not None and op.name in _REARRANGEMENTS:
        op = producer(op.inputs[0])
    return quantized(op.inputs[0]) if op is not None and op.name == "stablehlo.uniform_dequantize" else None


def leaps(op: Op) -> bool:
    """Whether the last place of an operand can move its result by a whole step."""
    return op.name in _LEAPS or (op.name == "stablehlo.convert" and not is_real(op.output))


def exact_scale(value: Value) -> float | None:
    """The scale of a quantized or dequantized `value`, if every way to compute its real value gives the same float."""
    source = quantized(value) or dequantized_from(value)
    if source is None or source.is_per_axis or source.bits > 16 or not is_power_of_two(source.scales).all():
        return None
    return source.scale if source.expressed.bits >= 32 else None


def is_increasing(op: Op) -> bool:
    """Whether no result falls when a real operand rises."""
    return op.name in _MOVES | _EXTREMES | CONVERSIONS | _COLLECTIVES | _names("add") or _folds_with(op, _EXTREMES)


def is_exact(op: Op) -> bool:
    """Whether it only moves or chooses values, between types that hold the same ones."""
    if not (op.name in _MOVES | _CHOICES or _folds_with(op, _CHOICES)):
        return False
    if op.name == "stablehlo.sort":
        return all(element_of(x) is element_of(y) for x, y in zip(op.inputs, op.outputs, strict=True))
    if op.name in _FOLDS:
        types = body_types(op)
        pairs = [(op.inputs[position], index) for position, index in combined_operands(op).items()]
        pairs += [(result, index) for index, result in enumerate(op.outputs)]
        is_converted = any(is_real(value) and element_of(value) is not types[index].element for value, index in pairs)
        return not is_converted and all(map(is_exact, ops_of(op.regions[0].block)[:-1]))
    elements = [element_of(value) for value in (*op.inputs, *op.outputs) if is_real(value)]
    return all(element is elements[0] or (op.name in _MOVES and _holds(elements[0], element)) for element in elements)


def _holds(source: Element, result: Element) -> bool:
    """Whether `result` has only channels of `source`. Movement may reorder, repeat or drop them."""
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
            if isinstance(element, QuantizedType) and not is_power_of_two(element.scales).all():
                return False
    return True


def is_pointwise(op: Op) -> bool:
    return isinstance(op, hlo.ElementwiseOp) or (op.name.startswith("chlo.") and op.mnemonic in _POINTWISE_CHLO)


_POINTWISE_CHLO = ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "erf", "erfc", "sinh", "square", "tan")
