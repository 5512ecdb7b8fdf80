"""Constants as PyTorch's exporters write them."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.ir import Value
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION


class ImportArithConstant(Pattern[UnknownOp, DenseAttr]):
    """Scales and masks are such constants, and no layer could be seen through them."""

    root = UnknownOp

    def match(self, op: UnknownOp) -> DenseAttr | Declined:
        data = op.get_attr_or_prop("value")
        if op.name != "arith.constant" or not isinstance(data, DenseAttr):
            return NOT_QUANTIZATION
        if str(data.type.element) == "index":  # a shape, which is imported with the ops that read it
            return NOT_QUANTIZATION
        return data if [result.type for result in op.outputs] == [data.type] else NOT_QUANTIZATION

    def rewrite(self, op: UnknownOp, found: DenseAttr, build: Builder) -> Value:
        op.attributes.pop("value", None)
        return build.op(hlo.ConstantOp, (), [found.type], value=found).output
