"""The patterns for `qdq.contract`: one for each form of the product."""

from typing import Any

from qdq_dialect.scalars import ScalarType
from qdq_passes.lowering.contract import forms
from qdq_passes.lowering.contract.grouping import ToContract
from qdq_passes.lowering.contract.integer import IntegerProduct
from qdq_passes.lowering.contract.weight_only import WeightOnlyProduct
from qdq_passes.rewriting import Benefit, Expr, Lowering


class PatchesAndDot(IntegerProduct):
    benefit = Benefit.TARGET

    def declines(self, product: Any) -> str | None:
        return forms.why_not_sliced(product) or ("it has groups" if product.feature_group_count.data > 1 else None)

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.patches_and_dot(product, lhs, rhs, padding, wide)


class ShiftedMultiplyAdds(IntegerProduct):
    benefit = Benefit.TARGET

    def declines(self, product: Any) -> str | None:
        return forms.why_not_sliced(product) or (None if forms.is_depthwise(product) else "it is not depthwise")

    def multiply(self, product: Any, lhs: Expr, rhs: Expr, padding: int, wide: ScalarType) -> Expr:
        return forms.shifted_multiply_adds(product, lhs, rhs, padding, wide)


PATTERNS: list[Lowering[Any]] = [ToContract(), IntegerProduct(), WeightOnlyProduct()]
