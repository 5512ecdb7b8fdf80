"""Spelling rare ops with common ones, so that the later steps have fewer kinds to know."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin import ModuleOp
from qdq_dialect.types import DYNAMIC
from qdq_passes.rewriting import Builder, Declined, Expr, Pattern, apply_patterns

_QUANTIZED = Declined("it is quantized already")


def expand_rare_ops(module: ModuleOp) -> None:
    apply_patterns(module, [ExpandBatchNorm(), ExpandDynamicConv()])


class ExpandBatchNorm(Pattern[hlo.BatchNormInferenceOp]):
    """To a factor and an offset for each channel."""

    root = hlo.BatchNormInferenceOp

    def match(self, op: hlo.BatchNormInferenceOp) -> Declined | None:
        return _QUANTIZED if op.output.type.has_quantized else None

    def rewrite(self, op: hlo.BatchNormInferenceOp, found: None, build: Builder) -> Expr:
        x, scale, offset, mean, variance = map(build.expr, op.inputs)
        factor, dims = scale / (variance + op.get("epsilon")).apply(hlo.SqrtOp), [op.get("feature_index")]
        result: Expr = x * factor.broadcast_like(x, dims) + (offset - mean * factor).broadcast_like(x, dims)
        return result.cast(op.output.type)


class ExpandDynamicConv(Pattern[hlo.DynamicConvOp]):
    """To a `dynamic_pad` and a convolution without padding."""

    root = hlo.DynamicConvOp

    def match(self, op: hlo.DynamicConvOp) -> Declined | None:
        return _QUANTIZED if any(value.type.has_quantized for value in op.inputs) else None

    def rewrite(self, op: hlo.DynamicConvOp, found: None, build: Builder) -> Expr:
        x, padding = build.expr(op.lhs), build.expr(op.padding)
        spatial = op.dimension_numbers.data.input_spatial_dimensions
        zero = build.constant([0], padding.element)

        def edge(side: int) -> Expr:
            sizes = {dim: padding.slice([i, side], [i + 1, side + 1]).reshape([1]) for i, dim in enumerate(spatial)}
            return build.concatenate([sizes.get(dim, zero) for dim in range(x.rank)], 0)

        dilations = dict(zip(spatial, op.window.base_dilations, strict=True))
        interior = build.constant([dilations.get(dim, 1) - 1 for dim in range(x.rank)], padding.element)
        type = x.type.with_shape(DYNAMIC if dim in spatial else size for dim, size in enumerate(x.shape))
        padded = build.make(hlo.DynamicPadOp, [x, build.constant(0, x.element), edge(0), edge(1), interior], type)
        properties = {name: value for name, value in op.properties.items() if name != "lhs_dilation"}
        return build.make(hlo.ConvolutionOp, [padded, op.rhs], op.output.type, **properties)
