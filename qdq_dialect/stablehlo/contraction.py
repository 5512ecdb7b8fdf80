"""Dot products."""

from functools import lru_cache

import numpy as np
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)

from qdq_dialect.builtin.attributes import StringAttr
from qdq_dialect.ir import Op, quantized, shape_of, type_of
from qdq_dialect.stablehlo import checks, quantization, records, shapes
from qdq_dialect.stablehlo.attributes import (
    Dims,
    DotDimensions,
    DotDimensionsAttr,
)
from qdq_dialect.stablehlo.kinds import (
    ANY_TENSOR,
    PRECISIONS,
    TENSOR,
)
from qdq_dialect.stablehlo.traits import Contraction, Geometry, OperandGeometry, SumsProducts, TakesQuantizedWeights


class ProductOp(SumsProducts):
    """What dots and convolutions share."""

    lhs = operand_def(TENSOR)
    rhs = operand_def(ANY_TENSOR)
    result = result_def(ANY_TENSOR)
    precision_config = opt_prop_def(PRECISIONS)

    @property
    def _is_quantized(self) -> bool:
        return any(map(quantized, (self.lhs, self.rhs, self.result)))

    def _check_precisions(self, label: str) -> None:
        count = len(self.get("precision_config", ()))
        if count > 2:
            raise self.fault(label, f"precision_config has {count} entries, not 2")


@lru_cache(maxsize=1024)
def _dot_geometry(lhs: Dims, rhs: Dims, result: Dims, dimensions: tuple[Dims, ...]) -> Geometry:
    """The result has the batch dimensions, then the free ones of the lhs, then those of the rhs."""
    lhs_batch, rhs_batch, lhs_summed, rhs_summed = dimensions

    def operand(rank: int, batch: Dims, summed: Dims, first_free: int) -> OperandGeometry:
        free = [dim for dim in range(rank) if dim not in batch + summed]
        kept = {dim: i for i, dim in enumerate(batch)} | {dim: first_free + i for i, dim in enumerate(free)}
        return OperandGeometry(summed, summed, dict(sorted(kept.items())), len(result))

    return Geometry(
        operand(len(lhs), lhs_batch, lhs_summed, len(lhs_batch)),
        operand(len(rhs), rhs_batch, rhs_summed, len(lhs) - len(lhs_summed)),
        tuple(max(lhs[i], rhs[j]) for i, j in zip(lhs_summed, rhs_summed, strict=True)),
        result,
    )


class _DotOp(ProductOp, Contraction):
    @property
    def dimensions(self) -> DotDimensions:
        raise NotImplementedError

    @property
    def geometry(self) -> Geometry:
        return _dot_geometry(shape_of(self.lhs), shape_of(self.rhs), shape_of(self.result), self.dimensions)


@irdl_op_definition
class DotGeneralOp(_DotOp, TakesQuantizedWeights):
    name = "stablehlo.dot_general"

    dot_dimension_numbers = prop_def(DotDimensionsAttr)
    algorithm = opt_prop_def(records.ALGORITHM)

    @property
    def dimensions(self) -> DotDimensions:
        return self.dot_dimension_numbers.data

    def check(self) -> None:
        self._check_shapes()
        self._check_precisions("C11")
        if self.algorithm is not None and any(p.data != "DEFAULT" for p in self.get("precision_config", ())):
            raise self.fault("C21", "with an algorithm, each precision must be DEFAULT")
        if rhs := quantized(self.rhs):
            if np.count_nonzero(rhs.zero_points):
                raise self.fault("C15", f"the rhs, {rhs}, must have no zero point")
            if rhs.axis in self.dimensions.rhs_contracting_dimensions:
                raise self.fault("C16", f"the rhs is quantized along its contracting dimension {rhs.axis}")
        if self._is_quantized:
            quantization.check_quantized_product(self, "C14", 17)

    def _check_shapes(self) -> None:
        lhs, rhs = shape_of(self.lhs), shape_of(self.rhs)
        lhs_batch, rhs_batch, lhs_summed, rhs_summed = self.dimensions
        checks.check_count(self, "C1", "rhs_batching_dimensions", rhs_batch, len(lhs_batch))
        checks.check_count(self, "C2", "rhs_contracting_dimensions", rhs_summed, len(lhs_summed))
        checks.check_unique(self, "C3", lhs_batch + lhs_summed)
        checks.check_unique(self, "C4", rhs_batch + rhs_summed)
        checks.check_dimensions(self, "C5", lhs_batch, len(lhs))
        checks.check_dimensions(self, "C6", lhs_summed, len(lhs))
        checks.check_dimensions(self, "C7", rhs_batch, len(rhs))
        checks.check_dimensions(self, "C8", rhs_summed, len(rhs))
        batch, summed = shapes.transpose(lhs, lhs_batch), shapes.transpose(lhs, lhs_summed)
        checks.check_shape(self, "C9", "the batch of the rhs", shapes.transpose(rhs, rhs_batch), batch)
        checks.check_shape(self, "C10", "the contracted part of the rhs", shapes.transpose(rhs, rhs_summed), summed)
        shape = shapes.dot_general(lhs, rhs, self.dimensions)
        for operand, dimensions in ((self.lhs, lhs_batch), (self.rhs, rhs_batch)):
            checks.check_bounds(self, "C9", shape[: len(batch)], shapes.transpose(type_of(operand).limits, dimensions))
        checks.check_shape(self, "C12", "the result", shape_of(self.result), shape)


@irdl_op_definition
class DotOp(_DotOp):
    name = "stablehlo.dot"

    @property
    def dimensions(self) -> DotDimensions:
        return DotDimensions((), (), (type_of(self.lhs).rank - 1,), (0,))

    def check(self) -> None:
        lhs, rhs = shape_of(self.lhs), shape_of(self.rhs)
        if not {len(lhs), len(rhs)} <= {1, 2}:
            raise self.fault("", f"the ranks {len(lhs)} and {len(rhs)} must be 1 or 2")
        checks.check_shape(self, "", "the contracted part of the rhs", rhs[:1], lhs[-1:])
        checks.check_shape(self, "", "the result", shape_of(self.result), shapes.dot_general(lhs, rhs, self.dimensions))
        self._check_precisions("")


@irdl_op_definition
class EinsumOp(SumsProducts):
    name = "stablehlo.einsum"

    lhs = operand_def(TENSOR)
    rhs = operand_def(TENSOR)
    result = result_def(TENSOR)
    einsum_config = prop_def(StringAttr)


@irdl_op_definition
class UnaryEinsumOp(Op):
    name = "stablehlo.unary_einsum"

    operand = operand_def(TENSOR)
    result = result_def(TENSOR)
    einsum_config = prop_def(StringAttr)
