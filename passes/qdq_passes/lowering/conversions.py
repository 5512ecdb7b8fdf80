"""Into, out of and between quantized types."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Op, element_of, type_of
from qdq_passes.analysis.op_families import QDQ_OPS
from qdq_passes.lowering.operands import stored_data
from qdq_passes.lowering.rescaling import requantize
from qdq_passes.rewriting import ConversionBuilder, Expr, Lowering
from qdq_passes.rewriting.patterns import AnyLowering


class Requantize(Lowering[Op, None]):
    """Quantize, dequantize and requantize: each is one rescale."""

    root = QDQ_OPS

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> Expr:
        return requantize(build, op.inputs[0], element_of(op.output))


class StoredConstant(Lowering[hlo.ConstantOp, None]):
    """A quantized constant holds its stored integers already."""

    root = hlo.ConstantOp

    def rewrite(self, op: hlo.ConstantOp, found: None, build: ConversionBuilder) -> Expr:
        return build.dense(stored_data(op))


class StoredBits(Lowering[hlo.BitcastConvertOp, None]):
    """The bits of a quantized value are those of its storage."""

    root = hlo.BitcastConvertOp

    def rewrite(self, op: hlo.BitcastConvertOp, found: None, build: ConversionBuilder) -> Expr:
        stored, result = build.stored(op.operand), type_of(op.output)
        if stored.element is result.stored:
            return stored
        return build.make(hlo.BitcastConvertOp, [stored], result.with_element(result.stored))


PATTERNS: list[AnyLowering] = [Requantize(), StoredConstant(), StoredBits()]
