"""Ops that combine elements with a region: reductions, pooling, scatters and collectives."""

from math import prod
from typing import Any

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.ir import Op, Value, element_of, ops_of, quantized, set_type, shape_of, terminator, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.movement import combiner_of
from qdq_passes.analysis.values import storage_magnitude
from qdq_passes.lowering.operands import all_quantized, stored_result_types
from qdq_passes.lowering.rescaling import Term, requantize, rescale
from qdq_passes.rewriting import Builder, ConversionBuilder, Declined, Expr, Lowering, intervals

COMBINING = (
    hlo.ReduceOp,
    hlo.ReduceWindowOp,
    hlo.ScatterOp,
    hlo.SelectAndScatterOp,
    hlo.AllReduceOp,
    hlo.ReduceScatterOp,
)
_MOST_DEVICES = 2**20


def _body(op: Op) -> Block:
    return op.regions[-1].block


def _combined(op: Op) -> dict[int, int]:
    """For each operand whose elements the body combines, the index of the result that it goes into."""
    count, positions = len(op.outputs), range(len(op.inputs))
    if isinstance(op, hlo.ScatterOp):
        return {i: i % (count + 1) for i in positions if i != count}
    return {i: i % count for i in (positions[1:] if isinstance(op, hlo.SelectAndScatterOp) else positions)}


def _operands(op: Op, combined: dict[int, Expr], build: ConversionBuilder) -> list[Expr]:
    """The stored operands, with `combined` in their places."""
    operands = [combined.get(i) or build.stored(operand) for i, operand in enumerate(op.inputs)]
    if isinstance(op, hlo.SelectAndScatterOp) and (wide := operands[1].element) is not operands[0].element:
        # The operand must have the type of the source. It is widened, and narrowed again where it is compared.
        operands[0], select = operands[0].to(wide), op.select.block
        inner = Builder(ops_of(select)[0])
        for argument in select.args:
            type, uses = type_of(argument), list(argument.uses)
            set_type(argument, type.with_element(wide))
            narrow = inner.make(hlo.BitcastConvertOp, [inner.expr(argument).to(type.stored)], type)
            for use in uses:
                use.operation.operands[use.index] = narrow.value
    return operands


class WideSum(Lowering[Op]):
    """A sum is exact in a wide integer and saturates once, so it does not depend on the order of its terms."""

    root = COMBINING

    def match(self, op: Op) -> int | Declined:
        if combiner_of(_body(op)) is not hlo.AddOp:
            return Declined("the body is not one add")
        elements = all_quantized([*(op.inputs[i] for i in _combined(op)), *op.outputs])
        if isinstance(elements, Declined):
            return elements
        if any(element.is_per_axis for element in elements):
            return Declined("a type is quantized per axis")
        operands = elements[: -len(op.outputs)]
        if len(op.outputs) == 1 and len({element.scale for element in operands}) > 1:
            return Declined("the operands differ in scale")
        bound = _most_terms(op) * max(map(storage_magnitude, operands))
        return bound if bound <= i64.max else Declined("the sum may not fit i64")

    def rewrite(self, op: Op, bound: int, build: ConversionBuilder) -> list[Expr]:
        wide, combined = intervals.accumulator(bound) or i64, _combined(op)
        terms = {i: Term.of(build, op.inputs[i]) for i in combined}
        operands = _operands(op, {i: term.centered().to(wide) for i, term in terms.items()}, build)
        regions, op.regions = [*op.regions[:-1], build.reducer(hlo.AddOp, wide)], ()
        totals = build.like(op, operands, [type_of(result).with_element(wide) for result in op.outputs], regions)
        scales = {result: terms[i].scale for i, result in combined.items()}
        return [
            rescale(build, [Term(build.expr(total).within(-bound, bound), scales[i])], element_of(op.outputs[i]))
            for i, total in enumerate(totals.outputs)
        ]


def _most_terms(op: Op) -> int:
    """How many elements can go into one result, the initial value and padding included."""
    if isinstance(op, hlo.ReduceOp):
        sizes = [shape_of(op.inputs[0])[dim] for dim in op.dimensions.data]
    elif isinstance(op, hlo.ReduceWindowOp | hlo.SelectAndScatterOp):
        sizes = list(op.get("window_dimensions", ()))
    elif isinstance(op, hlo.ScatterOp):
        sizes = list(shape_of(op.inputs[-1]))
    else:
        groups = op.properties["replica_groups"]
        sizes = [(groups.type.size if isinstance(groups, DenseAttr) else 0) or _MOST_DEVICES]
        sizes[0] *= 1 if op.get("channel_handle") is None or "use_global_device_ids" in op.properties else _MOST_DEVICES
    return i32.max if DYNAMIC in sizes else prod(sizes) + 1


class CombineStored(Lowering[Op]):
    """The body is lowered op by op. Back ends refuse one that is wider than the operands, so they are converted."""

    root = COMBINING

    def match(self, op: Op) -> Declined | None:
        values: list[Value] = [*op.inputs, *op.outputs]
        if any(element.is_per_axis for element in map(quantized, values) if element):
            return Declined("a type is quantized per axis")
        body = _body(op)
        types = [element_of(value) for value in (*body.args, *terminator(body).inputs)]
        if types != types[: len(body.args) // 2] * 3:
            return Declined("the arguments and results of the body differ in type")
        return None

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> list[Expr]:
        arguments, combined = _body(op).args, _combined(op)
        inside = [element_of(arguments[i % (len(arguments) // 2)]) for i in range(len(op.outputs))]
        converted = {i: requantize(build, op.inputs[i], inside[result]) for i, result in combined.items()}
        operands = _operands(op, converted, build)
        results = map(build.expr, build.like(op, operands, stored_result_types(op)).outputs)
        return [
            rescale(build, [Term(stored, *source.parameters(0))], target)
            if isinstance(source, QuantizedType) and (target := element_of(result)) is not source
            else stored
            for stored, source, result in zip(results, inside, op.outputs, strict=True)
        ]


PATTERNS: list[Lowering[Any]] = [WideSum(), CombineStored()]
