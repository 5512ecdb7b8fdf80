"""Quantization whose scales and zero points are operands, with one of each for a block of elements."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, var_operand_def

from qdq_dialect.builtin.attributes import BoolAttr, I64Array
from qdq_dialect.builtin.types import DYNAMIC, Shape
from qdq_dialect.core.scalars import i8, ui8
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of
from qdq_dialect.stablehlo import kinds
from qdq_dialect.stablehlo.traits import Contraction

_FLOATS, _INTEGERS = kinds.tensor_of(kinds.FLOAT), kinds.tensor_of(*kinds.INTEGER)
_NUMBERS = kinds.tensor_of(kinds.FLOAT, *kinds.INTEGER)
_MOST_BITS = 16


class Blocks(NamedTuple):
    """A tensor of `shape` whose elements are `(stored - zero_point) * scale`."""

    stored: Value
    scales: Value
    zero_points: Value | None
    block_shape: Shape
    shape: Shape
    is_packed: bool = False

    @property
    def parameters(self) -> tuple[Value, ...]:
        return (self.scales,) if self.zero_points is None else (self.scales, self.zero_points)

    def run_along(self, dim: int) -> int:
        """How many neighbours along `dim` have the same parameters."""
        varies = any(shape_of(parameter)[dim] != 1 for parameter in self.parameters)
        return self.block_shape[dim] if varies else self.shape[dim]


class BlockOp(Op):
    """Scales and zero points have the rank of the data: along each dimension, an entry for each block or one for all.

    A scale may be negative, and a zero point may be a fraction.
    """

    @property
    def zero_points(self) -> Value | None:
        return self.inputs[2] if len(self.inputs) > 2 else None

    def _check_blocks(self, integers: Value) -> None:
        shape, blocks = shape_of(self.output), self.get("block_shape")
        if len(self.inputs) > 3:
            raise self.fault("", "it takes its data, scales and perhaps zero points")
        if type_of(integers).stored.bits > _MOST_BITS:
            raise self.fault("", f"its integers may have at most {_MOST_BITS} bits")
        pairs = list(zip(shape, blocks, strict=False))
        if len(blocks) != len(shape) or any(block < 1 or size % block for size, block in pairs):
            raise self.fault("", f"blocks of {list(blocks)} do not tile {self.output.type}")
        counts = [size // block for size, block in pairs]
        for name, parameter in zip(("scales", "zero points"), self.inputs[1:], strict=False):
            sizes = shape_of(parameter)
            if len(sizes) != len(counts) or any(size not in (1, n) for size, n in zip(sizes, counts, strict=True)):
                grid = ", ".join("?" if count == DYNAMIC else str(count) for count in counts)
                raise self.fault("", f"its {name} are {parameter.type}, and it has [{grid}] blocks")


@irdl_op_definition
class BlockQuantizeOp(BlockOp):
    """`data / scale + zero_point`, clamped to `limits` and rounded to even. NaN is stored as 0."""

    name = "qdq.block_quantize"

    data = operand_def(_FLOATS)
    scales = operand_def(_FLOATS)
    optional_zero_points = var_operand_def(_NUMBERS)
    result = result_def(_INTEGERS)
    block_shape = prop_def(I64Array)
    limits = prop_def(I64Array)

    def check(self) -> None:
        storage, limits = type_of(self.output).stored, self.limits.data
        if shape_of(self.data) != shape_of(self.output):
            raise self.fault("", f"{self.data.type} and {self.output.type} differ in shape")
        if len(limits) != 2 or not storage.min <= limits[0] <= 0 <= limits[1] <= storage.max:
            raise self.fault("", f"its limits, {list(limits)}, are not a range within {storage} that holds 0")
        self._check_blocks(self.output)


@irdl_op_definition
class BlockDequantizeOp(BlockOp):
    """`(data - zero_point) * scale`. If it is `packed`, each byte holds two integers along the last dimension."""

    name = "qdq.block_dequantize"

    data = operand_def(_INTEGERS)
    scales = operand_def(_FLOATS)
    optional_zero_points = var_operand_def(_NUMBERS)
    result = result_def(_FLOATS)
    block_shape = prop_def(I64Array)
    packed = opt_prop_def(BoolAttr)

    @property
    def blocks(self) -> Blocks:
        shape, is_packed = shape_of(self.output), self.get("packed", False)
        return Blocks(self.data, self.scales, self.zero_points, self.block_shape.data, shape, is_packed)

    def check(self) -> None:
        shape = shape_of(self.output)
        if self.get("packed"):
            if type_of(self.data).stored not in (i8, ui8) or not shape or DYNAMIC in shape:
                raise self.fault("", "packed integers are bytes, for a tensor with static dimensions")
            shape = (*shape[:-1], -(-shape[-1] // 2))
        if shape_of(self.data) != shape:
            raise self.fault("", f"{self.data.type} does not hold the integers of {self.output.type}")
        self._check_blocks(self.data)


@irdl_op_definition
class BlockContractOp(FusedOp):
    """A dot or a convolution whose scales may vary along what it sums. Each side is in blocks, or is a float."""

    name = "qdq.block_contract"

    @property
    def product(self) -> Contraction:
        product = self.source_ops[-1]
        assert isinstance(product, Contraction)
        return product

    @property
    def sides(self) -> list[Blocks | Value]:
        """The lhs and the rhs, in terms of this op's operands."""
        outer: dict[Value | None, Value] = dict(zip(self.body.block.args, self.inputs, strict=True))
        found: list[Blocks | Value] = []
        for operand in self.product.inputs:
            source = producer(operand)
            if isinstance(source, BlockDequantizeOp):
                stored, scales, zero_points = outer[source.data], outer[source.scales], outer.get(source.zero_points)
                found.append(source.blocks._replace(stored=stored, scales=scales, zero_points=zero_points))
            else:
                found.append(outer[operand])
        return found

    def _check_layer(self) -> None:
        *sources, product = self.source_ops or [self]
        arguments = set(self.body.block.args)
        if not isinstance(product, Contraction) or product.output is not self.returned or not sources:
            raise self.fault("", "its region must give a dot or a convolution of dequantized blocks")
        if not all(isinstance(op, BlockDequantizeOp) and arguments.issuperset(op.inputs) for op in sources):
            raise self.fault("", "before its product, its region may only dequantize operands in blocks")
        if not all(_FLOATS.accepts(value.type) for value in (*product.inputs, product.output)):
            raise self.fault("", "its product must take and give floats")
