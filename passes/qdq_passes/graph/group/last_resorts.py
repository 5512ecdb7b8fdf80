"""Rewrites that cost work, and so are made only where `integer-only` would otherwise fail."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Op, Value, producer, quantized, replace_uses, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.scalars import ScalarType
from qdq_passes.analysis.movement import data_operands
from qdq_passes.graph.group.chains import is_elementwise
from qdq_passes.graph.group.exact import Exact
from qdq_passes.graph.values import element_like, is_constant, is_float, ops_behind, real_number, variables
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.greedy import erase_with_feeders


def fuse_in_common_storage(quantize: Op, exact: Exact) -> bool:
    """A quantized op needs one storage type, such as `i16` to divide `ui16` by `i8`. Moving to it rounds nothing."""
    op, result = producer(quantize.inputs[0]), quantized(quantize.output)
    if not isinstance(op, hlo.DivideOp | hlo.MultiplyOp) or result is None:
        return False
    elements = [element for x in op.inputs if (element := exact.element(x))]
    if len(elements) != len(op.inputs):
        return False
    storage, build = ScalarType.integer(max(element.bits for element in (*elements, result))), Builder(quantize)

    def common(element: QuantizedType) -> QuantizedType:
        shift = storage.min if element.storage.max > storage.max else 0
        return element.replace(storage=storage, zero_points=element.zero_points + shift, expressed=result.expressed)

    def requantized(value: Value, element: QuantizedType) -> Value:
        is_same = quantized(value) is element
        return value if is_same else build.make(hlo.UniformQuantizeOp, [value], element_like(value, element)).value

    if any(element.expressed is not result.expressed or element.is_per_axis for element in (*elements, result)):
        return False
    operands = [requantized(exact.input(x).operand, common(e)) for x, e in zip(op.inputs, elements, strict=True)]
    fused = build.like(op, operands, [element_like(op.output, common(result))])
    replace_uses(quantize.output, requantized(fused.output, result))
    erase_with_feeders(quantize)
    return True


def lift_above_movement(quantize: Op) -> Op | None:
    """`quantize(f(move(x)))` becomes `move(quantize(f(x)))`, where `f` treats all elements alike.

    Then `f` meets the ops that give `x`. Returns the new quantize.
    """
    found = ops_behind(quantize.output, lambda op: variables(op) if op is quantize or _is_uniform(op) else None)
    if found is None or len(found[1]) != 1 or (element := quantized(quantize.output)) is None or element.is_per_axis:
        return None
    ops, (moved,) = found
    move = producer(moved)
    if move is None or len(data_operands(move)) != 1 or not is_float(moved) or not type_of(move.inputs[0]).is_static:
        return None
    build, shape = Builder(quantize), shape_of(move.inputs[0])
    lifted = {moved: move.inputs[0]}
    for op in ops:
        operands = [
            lifted[x] if x in lifted else build.constant(real_number(x) or 0, type_of(x).stored, shape).value
            for x in op.inputs
        ]
        lifted[op.output] = build.like(op, operands, [type_of(op.output).with_shape(shape)]).output
    new = lifted[quantize.output]
    replace_uses(quantize.output, build.like(move, [new, *move.inputs[1:]], [quantize.output.type]).output)
    erase_with_feeders(quantize)
    return producer(new)


def _is_uniform(op: Op) -> bool:
    if not is_elementwise(op) or any(value.type.has_quantized for value in op.inputs + op.outputs):
        return False
    return all(real_number(x) is not None if is_constant(x) else shape_of(x) == shape_of(op.output) for x in op.inputs)
