"""Ops that read or write at computed indices."""

from typing import ClassVar

from xdsl.irdl import (
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)

from qdq_dialect.builtin.attributes import BoolAttr, I64Array
from qdq_dialect.builtin.constraints import Kind
from qdq_dialect.builtin.types import DYNAMIC, Shape, TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.ir import Op, element_of, shape_of, type_of
from qdq_dialect.stablehlo import checks, regions, shapes
from qdq_dialect.stablehlo.attributes import (
    GatherDimensionsAttr,
    ScatterDimensionsAttr,
)
from qdq_dialect.stablehlo.checks import Ints
from qdq_dialect.stablehlo.kinds import (
    I64,
    INTEGER,
    TENSOR,
    tensor_of,
)
from qdq_dialect.stablehlo.movement import check_slice_sizes

_ANY_INDICES = Kind(
    Type,
    "a tensor of integers",
    lambda type: (
        isinstance(type, TensorType) and not type.has_quantized and (type.stored.is_integer or type.stored.is_bool)
    ),
)


def _check_batching(op: Op, first: int, operand: Ints, indices: Ints, vector: int, batching: tuple[Ints, Ints]) -> None:
    """Five constraints, numbered from `first`, on the batching dimensions of the operand and of the indices."""
    of_operand, of_indices = batching
    checks.check_unique(op, f"C{first}", of_indices)
    checks.check_dimensions(op, f"C{first + 1}", of_indices, len(indices))
    if vector in of_indices:
        raise op.fault(f"C{first + 2}", f"index_vector_dim {vector} is a batching dimension")
    checks.check_count(op, f"C{first + 3}", "the batching dimensions of the indices", of_indices, len(of_operand))
    batch, expected = shapes.transpose(indices, of_indices), shapes.transpose(operand, of_operand)
    checks.check_shape(op, f"C{first + 4}", "the batch of the indices", batch, expected)


def _check_index_map(op: Op, label: str, index_map: Ints, indices: Shape, vector: int) -> None:
    size = (*indices, 1)[vector]
    if not checks.sizes_agree(size, len(index_map)):
        raise op.fault(label, f"an index has {size} entries, but they map to the dimensions {list(index_map)}")


class _GatheringOp(Op):
    operand = operand_def(TENSOR)
    start_indices = operand_def(tensor_of(*INTEGER))
    result = result_def(TENSOR)
    dimension_numbers = prop_def(GatherDimensionsAttr)
    indices_are_sorted = opt_prop_def(BoolAttr)

    def _check_gather(self, sizes: Ints | None) -> None:
        operand, indices, numbers = type_of(self.operand), type_of(self.start_indices), self.dimension_numbers.data
        offsets, collapsed, batching, indices_batching, index_map, vector = numbers
        count = len(offsets + collapsed + batching)
        if count != operand.rank:
            raise self.fault("C1", f"{count} offset, collapsed and batching dimensions for rank {operand.rank}")
        checks.check_dimension(self, "C2", "index_vector_dim", vector, indices.rank + 1)
        _check_index_map(self, "C3", index_map, indices.shape, vector)
        checks.check_unique(self, "C4", offsets)
        checks.check_sorted(self, "C4", offsets)
        batch = shapes.reduce(indices.shape, (vector,))
        checks.check_dimensions(self, "C5", offsets, len(offsets) + len(batch))
        checks.check_unique(self, "C6", collapsed + batching)
        for first, dropped in ((7, collapsed), (10, batching)):
            checks.check_sorted(self, f"C{first}", dropped)
            checks.check_dimensions(self, f"C{first + 1}", dropped, operand.rank)
            if sizes and any(sizes[d] > 1 for d in dropped):
                raise self.fault(f"C{first + 2}", f"slice_sizes {list(sizes)} must be at most 1 in {list(dropped)}")
        _check_batching(self, 13, operand.shape, indices.shape, vector, (batching, indices_batching))
        checks.check_unique(self, "C18", index_map + batching)
        checks.check_dimensions(self, "C19", index_map, operand.rank)
        if sizes:
            check_slice_sizes(self, "C21", sizes, operand.shape)
        sizes = sizes or (DYNAMIC,) * operand.rank
        shape, limits = (shapes.gather(operand.shape, s, numbers, sizes) for s in (indices.shape, indices.limits))
        checks.check_result(self, "C22", shape, operand.element, limits)


@irdl_op_definition
class GatherOp(_GatheringOp):
    name = "stablehlo.gather"

    slice_sizes = prop_def(I64Array)

    def check(self) -> None:
        checks.check_count(self, "C20", "slice_sizes", self.slice_sizes.data, type_of(self.operand).rank)
        checks.check_same_elements(self, "C23", (self.operand, self.result), exactly=True)
        self._check_gather(self.slice_sizes.data)


@irdl_op_definition
class DynamicGatherOp(_GatheringOp):
    name = "stablehlo.dynamic_gather"

    IS_CONTEXTUAL: ClassVar[bool] = True

    # IRDL puts the operands of a subclass first, so all are declared again.
    operand = operand_def(TENSOR)
    start_indices = operand_def(tensor_of(*INTEGER))
    slice_sizes = operand_def(tensor_of(*INTEGER, rank=1, static=True))

    def check(self) -> None:
        checks.check_shape(self, "C20", "slice_sizes", shape_of(self.slice_sizes), (type_of(self.operand).rank,))
        self._check_gather(checks.constant_sizes(self.slice_sizes))


@irdl_op_definition
class ScatterOp(Op):
    name = "stablehlo.scatter"

    sources = var_operand_def(TENSOR)
    scatter_indices = operand_def(_ANY_INDICES)
    updates = var_operand_def(TENSOR)
    result = var_result_def(TENSOR)
    update_computation = region_def()
    scatter_dimension_numbers = prop_def(ScatterDimensionsAttr)
    indices_are_sorted = opt_prop_def(BoolAttr)
    unique_indices = opt_prop_def(BoolAttr)
    irdl_options = (SameVariadicOperandSize(),)

    def check(self) -> None:
        sources, updates = self.sources, self.updates
        if not 0 < len(sources) == len(self.outputs):
            raise self.fault("C5", f"{len(sources)} inputs for {len(self.outputs)} results")
        shape = checks.check_same_shapes(self, "C1", sources)
        update_shape = checks.check_same_shapes(self, "C3", updates)
        self._check_dimensions(shape, update_shape)
        scalars = [TensorType((), element_of(update)) for update in updates]
        elements = regions.check_reducer(self, "C23", self.update_computation, [*map(element_of, sources)], scalars)
        for index, (source, element) in enumerate(zip(sources, elements, strict=True)):
            checks.check_result_like(self, "C24", source, element, index)

    def _check_dimensions(self, shape: Shape, update_shape: Shape) -> None:
        window, inserted, batching, indices_batching, index_map, vector = self.scatter_dimension_numbers.data
        indices = shape_of(self.scatter_indices)
        count = len(window + inserted + batching)
        if count != len(shape):
            raise self.fault("C2", f"{count} window, inserted and batching dimensions for rank {len(shape)}")
        checks.check_unique(self, "C7", window)
        checks.check_unique(self, "C9", inserted + batching)
        for first, dimensions, rank in (
            (7, window, len(update_shape)),
            (10, inserted, len(shape)),
            (12, batching, len(shape)),
        ):
            checks.check_sorted(self, f"C{first}", dimensions)
            checks.check_dimensions(self, f"C{first + 1}", dimensions, rank)
        checks.check_dimension(self, "C22", "index_vector_dim", vector, len(indices) + 1)
        _check_batching(self, 14, shape, indices, vector, (batching, indices_batching))
        _check_index_map(self, "C19", index_map, indices, vector)
        checks.check_unique(self, "C20", index_map + batching)
        checks.check_dimensions(self, "C21", index_map, len(shape))
        batch = shapes.reduce(update_shape, window)
        checks.check_shape(self, "C4", "the batch of the updates", batch, shapes.reduce(indices, (vector,)))
        sizes = [max(update_shape[d], 0) for d in window]
        check_slice_sizes(self, "C4", sizes, shapes.reduce(shape, inserted + batching))


@irdl_op_definition
class TorchIndexSelectOp(Op):
    name = "stablehlo.torch_index_select"

    operand = operand_def(TENSOR)
    index = operand_def(TENSOR)
    result = result_def(TENSOR)
    dim = prop_def(I64)
    batch_dims = prop_def(I64)
