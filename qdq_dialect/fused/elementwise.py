"""Elementwise layers that are not linear."""

from xdsl.irdl import irdl_op_definition

from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import Op, quantized
from qdq_dialect.stablehlo import BinaryOp
from qdq_dialect.stablehlo.traits import SumsProducts


@irdl_op_definition
class ChainOp(FusedOp):
    """Elementwise ops on one or two quantized operands and constants, with few enough inputs for a lookup table.

    Any further operands are integers, which give constants their dynamic shapes.
    """

    name = "qdq.chain"

    def _check_layer(self) -> None:
        count = sum(quantized(x) is not None for x in self.inputs)
        if count not in (1, 2) or not all(map(is_discrete, self.inputs[count:])):
            raise self.fault("", "it takes one or two quantized operands, and then only shapes")
        for index, operand in enumerate(self.inputs[:count]):
            self._check_result_shape(f"operand {index}", operand)
        if is_float(self.output, least_bits=0):
            raise self.fault("", "the result cannot be a float")
        for op in self.source_ops:
            if op.regions or isinstance(op, SumsProducts):
                raise self.fault("", f"{op.name} in its region is not elementwise")


@irdl_op_definition
class MixedOp(FusedOp):
    """One binary op on storage types that the specification does not let it mix, such as `ui16` over `i8`."""

    name = "qdq.mixed"

    @property
    def binary(self) -> Op:
        return next(op for op in self.source_ops if isinstance(op, BinaryOp))

    def _check_layer(self) -> None:
        binaries = [op for op in self.source_ops if isinstance(op, BinaryOp)]
        if len(self.inputs) != 2 or len(binaries) != 1 or None in map(self._argument_behind, binaries[0].inputs):
            raise self.fault("", "its region must hold one binary op, of its two operands")
        for index, operand in enumerate(self.inputs):
            self._check_quantized(f"operand {index}", operand)
