"""Dense layers that are spelled as batched dots, with their weights repeated along the batch.

PyTorch exports a linear layer so if its input is not contiguous and its batch is dynamic.
"""

from qdq.quantizer.preparation.weight_folding import fold_into_weights
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.ir import Op, replace_uses, shape_of, type_of, walk
from qdq_dialect.stablehlo.attributes import DotDimensions, DotDimensionsAttr
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.layers.contractions import is_float_contraction
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.fold import Fold


def has_batched_weights(module: ModuleOp) -> bool:
    return any(map(_repeats_weights, walk(module)))


def unbatch_weights(module: ModuleOp) -> None:
    """Give each such dot its weights once, and fold into them what follows."""
    for op in list(filter(_repeats_weights, walk(module))):
        assert isinstance(op, hlo.DotGeneralOp)
        _, batch, lhs_summed, summed = op.dimensions
        weights, kept = constant_array(op.rhs), [dim for dim in range(type_of(op.rhs).rank) if dim not in batch]
        assert weights is not None
        build = Builder(op)
        once = build.constant(weights.squeeze(batch), type_of(op.rhs).stored, tuple(shape_of(op.rhs)[d] for d in kept))
        dot = build.like(op, [op.lhs, once], [type_of(op.output)])
        dimensions = DotDimensions((), (), lhs_summed, tuple(map(kept.index, summed)))
        dot.properties["dot_dimension_numbers"], dot.attributes = DotDimensionsAttr(dimensions), op.attributes
        replace_uses(op.output, dot.output)
    Fold().run(module)
    fold_into_weights(module)
    Fold().run(module)


def _repeats_weights(op: Op) -> bool:
    """The batch must lead the lhs, so that the result keeps its order."""
    if not isinstance(op, hlo.DotGeneralOp) or not is_float_contraction(op):
        return False
    lhs_batch, batch, _, _ = op.dimensions
    weights = constant_array(op.rhs) if batch and lhs_batch == tuple(range(len(batch))) else None
    if weights is None or DYNAMIC in (size for dim, size in enumerate(shape_of(op.rhs)) if dim not in batch):
        return False
    return all(weights.shape[dim] == 1 for dim in batch) and any(shape_of(op.rhs)[dim] != 1 for dim in batch)
