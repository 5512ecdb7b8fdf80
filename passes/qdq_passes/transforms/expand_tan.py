"""`qdq-expand-tan`: `tan` as `sine / cosine`, for back ends without it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.ir import Op, quantized, type_of
from qdq_passes.rewriting import Builder, Declined, Expr, Pattern, apply_patterns
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.expand_newer_ops import in_f32_at_least


class SineOverCosine(Pattern[Op, None]):
    """Replace `tan` by `sine / cosine`, in at least f32 so that a narrow or quantized result is rounded once."""

    root = (hlo.TanOp, UnknownOp)

    def match(self, op: Op) -> Declined | None:
        is_tan = op.name in ("stablehlo.tan", "chlo.tan") and len(op.inputs) == len(op.outputs) == 1
        return None if is_tan and isinstance(op.output.type, TensorType) else Declined("it is no tan")

    def rewrite(self, op: Op, found: None, build: Builder) -> Expr:
        x, result = build.expr(op.inputs[0]), type_of(op.output)
        element = quantized(op.inputs[0])
        if element is not None:
            x = build.make(hlo.UniformDequantizeOp, [x], x.type.with_element(element.expressed))
        tan = _complex_tan(x) if x.element.is_complex else _tan(in_f32_at_least(x)).to(x.element)
        return build.make(hlo.UniformQuantizeOp, [tan], result) if result.has_quantized else tan.cast(result)


def _tan(x: Expr) -> Expr:
    return x.apply(hlo.SineOp) / x.apply(hlo.CosineOp)


def _complex_tan(z: Expr) -> Expr:
    """tan(x + iy), as (tan x + i tanh y) / (1 - i tan x tanh y).

    The sine and cosine of `z` itself overflow where its tan is near i.
    """
    part = z.element.part
    tan = _tan(z.apply(hlo.RealOp, element=part))
    tanh = z.apply(hlo.ImagOp, element=part).apply(hlo.TanhOp)
    numerator = tan.apply(hlo.ComplexOp, tanh, element=z.element)
    denominator = tan.like(1).apply(hlo.ComplexOp, -(tan * tanh), element=z.element)
    return numerator / denominator


@dataclass(frozen=True)
class ExpandTan(Pass):
    """Replace `tan` by `sine / cosine`."""

    name: ClassVar[str] = "qdq-expand-tan"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        apply_patterns(module, (SineOverCosine(),), journal)
