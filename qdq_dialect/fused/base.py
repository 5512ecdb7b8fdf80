"""What all fused ops share."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.irdl import region_def, result_def, var_operand_def

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.definition import check_definition
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType, spell_types
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, ops_of, producer, quantized, shape_of, type_of
from qdq_dialect.stablehlo import checks
from qdq_dialect.stablehlo.views import RESHAPES, is_float_convert


class FusedOp(Op):
    """A layer. Its region holds the source ops, takes the operands as arguments and ends in `stablehlo.return`.

    The region is what the op means: the interpreter runs it, and it is inlined when no pattern takes the op.
    The operands and properties describe the same computation, so that a pattern need not read the region.
    """

    IS_ISOLATED: ClassVar[bool] = True

    arguments = var_operand_def()
    result = result_def()
    body = region_def()

    @property
    def source_ops(self) -> list[Op]:
        """The ops of the region, less its return."""
        return ops_of(self.body.block)[:-1]

    @property
    def returned(self) -> Value:
        """The value of the region that becomes the result."""
        return ops_of(self.body.block)[-1].inputs[0]

    def check(self) -> None:
        self._check_region()
        for op in self.source_ops:
            if not isinstance(op, UnknownOp):  # the verifier comes to these later, but the checks below read them
                check_definition(op)
                op.check()
        self._check_layer()

    def _check_layer(self) -> None:
        """The constraints of this kind of layer. The region and each op in it are known to be valid."""

    def _check_region(self) -> None:
        if not self.inputs or not all(isinstance(x.type, TensorType) for x in (*self.inputs, self.output)):
            raise self.fault("", "it must take one or more ranked tensors, and give one")
        ops = ops_of(self.body.block) if len(self.body.blocks) == 1 else []
        if not ops or not isinstance(ops[-1], hlo.ReturnOp):
            raise self.fault("", "its region must be one block that ends in stablehlo.return")
        for what, inner, outer in (
            ("takes", self.body.block.args, self.inputs),
            ("gives", ops[-1].inputs, self.outputs),
        ):
            found, expected = list(map(type_of, inner)), list(map(type_of, outer))
            if found != expected:
                raise self.fault("", f"its region {what} {spell_types(found)}, not {spell_types(expected)}")
        for op in ops[:-1]:
            if len(op.outputs) != 1 or not all(isinstance(x.type, TensorType) for x in (*op.inputs, op.output)):
                raise self.fault("", f"{op.name} in its region must take ranked tensors, and give one")

    def _check_quantized(self, what: str, value: Value, per_tensor: bool = False) -> None:
        element = quantized(value)
        if element is None or (per_tensor and element.is_per_axis):
            raise self.fault("", f"{what} must be quantized{' per tensor' if per_tensor else ''}, not {value.type}")

    def _check_result_shape(self, what: str, value: Value) -> None:
        checks.check_shape(self, "", what, shape_of(value), shape_of(self.output))

    def _check_broadcasts(self, what: str, array: Array) -> None:
        """A constant is a scalar, or has the rank of the result and size one wherever it does not vary."""
        shape = shape_of(self.output)
        fits = len(shape) == array.ndim and all(
            size == 1 or full in (size, DYNAMIC) for size, full in zip(array.shape, shape, strict=True)
        )
        if not array.size or (array.ndim and not fits):
            raise self.fault("", f"{what}, of shape {list(array.shape)}, does not broadcast to the result")

    def _check_row_dimensions(self, dimensions: Sequence[int]) -> None:
        checks.check_dimensions(self, "", dimensions, len(shape_of(self.output)))
        checks.check_unique(self, "", dimensions)

    def _argument_behind(self, value: Value) -> int | None:
        """The index of the operand whose numbers `value` of the region holds, in any type but in the same shape."""
        source, op = value, producer(value)
        while op is not None and (isinstance(op, (hlo.UniformDequantizeOp, *RESHAPES)) or is_float_convert(op)):
            source = op.inputs[0]
            op = producer(source)
        arguments = self.body.block.args
        is_argument = source in arguments and checks.shapes_agree(shape_of(source), shape_of(value))
        return arguments.index(source) if is_argument else None

    def _check_ends_in(self, last: Op) -> None:
        """That nothing but float converts and one quantize stands between `last` and the result."""
        op = producer(self.returned)
        if isinstance(op, hlo.UniformQuantizeOp):
            op = producer(op.operand)
        while op is not None and is_float_convert(op):
            op = producer(op.inputs[0])
        if op is not last or quantized(last.output):
            raise self.fault("", f"its region must give the result of its {last.mnemonic}, rounded at most once")
