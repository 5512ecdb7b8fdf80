"""The patterns for quantized ops take any mix of storage types, though the specification does not."""

from qdq_dialect.fused import MixedOp
from qdq_dialect.ir import Value
from qdq_passes.rewriting import ConversionBuilder, Lowering


class AsQuantizedOp(Lowering[MixedOp, None]):
    root = MixedOp
    form = None

    def rewrite(self, op: MixedOp, found: None, build: ConversionBuilder) -> Value:
        return build.like(op.binary, op.inputs, [op.output.type]).output
