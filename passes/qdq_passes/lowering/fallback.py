"""The one fallback for all ops: dequantize the operands, do the op in float, and quantize the results."""

from dataclasses import dataclass
from typing import Any, ClassVar

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_real
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, clone, element_of, ops_of, parent_of, quantized, terminator, type_of
from qdq_passes.analysis.float_limits import survives_round_trip
from qdq_passes.analysis.movement import combiner_of
from qdq_passes.lowering.movement import REARRANGING
from qdq_passes.lowering.rescaling import Term, real_type, requantize, rescale
from qdq_passes.lowering.structure import PassStored
from qdq_passes.rewriting import Benefit, Builder, ConversionBuilder, Declined, Expr, Lowering, Pattern, apply_patterns
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass

# These have no twin in float: they are the QDQ form itself, read bits, or pass values on.
NO_TWIN: Any = (hlo.UniformQuantizeOp, hlo.UniformDequantizeOp, hlo.ConstantOp, hlo.BitcastConvertOp, FusedOp)
NO_TWIN += (hlo.OptimizationBarrierOp, *PassStored.root)


def _why_no_twin(op: Op) -> Declined | None:
    is_chlo = isinstance(op, UnknownOp) and op.name.startswith("chlo.")
    if isinstance(op, NO_TWIN) and not is_chlo:
        return Declined("the op has no form in float")
    if any(not isinstance(value.type, TensorType) for value in (*op.inputs, *op.outputs)):
        return Declined("an operand or a result is not a ranked tensor")
    if op.regions and (len(op.regions) > 1 or not _is_one_plain_op(op.regions[0].block)):
        return Declined("its region is more than one op")
    return None


def _is_one_plain_op(body: Block) -> bool:
    return combiner_of(body) is not None and not ops_of(body)[0].properties


def _in_float(op: Op, operands: list[Expr], result_types: list[TensorType], build: Builder) -> list[Expr]:
    """`op` again. The result types are explicit, since those of a dot or a convolution cannot be inferred."""
    kinds = [combiner_of(region.block) for region in op.regions]
    regions = [build.reducer(kind, result_types[0].stored) for kind in kinds if kind]
    twin = build.like(op, operands, result_types, regions)
    if isinstance(twin, hlo.CompareOp) and twin.get("compare_type") in ("SIGNED", "UNSIGNED"):
        del twin.properties["compare_type"]
    twin.attributes = dict(op.attributes) if isinstance(op, UnknownOp) else twin.attributes
    return [build.expr(result) for result in twin.outputs]


class QdqFallback(Lowering[Op]):
    """Computes in f32, or in f64 where a type needs it, however narrow the expressed type is."""

    root = Op
    benefit = Benefit.FALLBACK
    form = "fallback"

    def match(self, op: Op) -> Declined | None:
        return _why_no_twin(op)

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> list[Expr]:
        values = (*op.inputs, *op.outputs)
        real = real_type(map(element_of, values))

        operands = [requantize(build, x, real) if is_real(x) else build.expr(x) for x in op.inputs]
        types = [type_of(r).with_element(real) if is_real(r) else type_of(r) for r in op.outputs]
        return [
            rescale(build, [Term(new)], element_of(old)) if is_real(old) else new
            for old, new in zip(op.outputs, _in_float(op, operands, types, build), strict=True)
        ]


class InlineLayer(Lowering[FusedOp]):
    """A fused op that no pattern takes goes back to the ops that it was made of."""

    root = FusedOp
    benefit = Benefit.FALLBACK
    form = "fallback"

    def rewrite(self, op: FusedOp, found: None, build: ConversionBuilder) -> list[Value]:
        body = op.body.block
        mapping: dict[Value, Value] = dict(zip(body.args, op.inputs, strict=True))
        for inner in ops_of(body)[:-1]:
            build.insert(clone(inner, mapping))
        return [mapping[value] for value in terminator(body).inputs]


class ToQdq(Pattern[Op]):
    """The fallback's first half, in the expressed type: the quantize and dequantize ops stay."""

    root = Op
    benefit = Benefit.FALLBACK

    def match(self, op: Op) -> Declined | None:
        elements = [element for element in map(quantized, (*op.inputs, *op.outputs)) if element]
        if not elements:
            return Declined("nothing is quantized")
        if isinstance(parent_of(op), hlo.AsyncStartOp):
            return Declined("the region of an async_start holds just one op")
        if isinstance(op, REARRANGING) and not all(map(survives_round_trip, elements)):
            return Declined("the expressed type cannot hold every stored value, and the op only moves them")
        return _why_no_twin(op)

    def rewrite(self, op: Op, found: None, build: Builder) -> list[Expr]:
        def expressed(value: Value) -> TensorType:
            element = quantized(value)
            return type_of(value).with_element(element.expressed) if element else type_of(value)

        operands = [
            build.make(hlo.UniformDequantizeOp, [x], expressed(x)) if quantized(x) else build.expr(x) for x in op.inputs
        ]
        results = _in_float(op, operands, [expressed(result) for result in op.outputs], build)
        build.inherit_attributes(op, [result.value for result in results])
        return [
            build.make(hlo.UniformQuantizeOp, [new], type_of(old)) if quantized(old) else new
            for old, new in zip(op.outputs, results, strict=True)
        ]


@dataclass(frozen=True)
class LegalizeQuantizedOpToQdq(Pass):
    """Turn every quantized op into dequantize, float op, quantize."""

    name: ClassVar[str] = "stablehlo-legalize-quantized-op-to-qdq"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        apply_patterns(module, [ToQdq()], journal)


PATTERNS: list[Lowering[Any]] = [InlineLayer(), QdqFallback()]
