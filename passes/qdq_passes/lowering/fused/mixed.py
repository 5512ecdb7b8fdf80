"""The patterns for quantized ops take any mix of storage types, though the specification does not."""

from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused import MixedOp
from qdq_dialect.ir import Value
from qdq_passes.rewriting import ConversionBuilder, Declined, Lowering


class AsQuantizedOp(Lowering[MixedOp, None]):
    root = MixedOp
    form = None

    def match(self, op: MixedOp) -> Declined | None:
        return Declined("a quantized op gives no float") if is_float(op.output, least_bits=0) else None

    def rewrite(self, op: MixedOp, found: None, build: ConversionBuilder) -> Value:
        return build.like(op.binary, op.inputs, [op.output.type]).output
