"""Elementwise layers that are not linear."""

from collections.abc import Sequence

from xdsl.irdl import irdl_op_definition

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import Op, Value, producer, quantized
from qdq_dialect.stablehlo.constant_values import constant_array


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
        self._check_elementwise(self.body.block.args[:count])

    def _check_elementwise(self, arguments: Sequence[Value]) -> None:
        """That the result comes from `arguments` and constants by elementwise ops. Other ops may only give shapes."""
        known = set(arguments)

        def check_known(value: Value) -> None:
            if value not in known:
                source = producer(value)
                fault = "an integer operand is read" if source is None else f"{source.name} is not elementwise"
                raise self.fault("", f"in its region, {fault}")

        for op in self.source_ops:
            if constant_array(op.output) is not None:
                known.add(op.output)
            elif isinstance(op, hlo.ElementwiseOp | hlo.CustomCallOp | UnknownOp):
                for operand in op.inputs:
                    check_known(operand)
                known.add(op.output)
        check_known(self.returned)


@irdl_op_definition
class MixedOp(FusedOp):
    """One binary op on storage types that the specification does not let it mix, such as `ui16` over `i8`."""

    name = "qdq.mixed"

    @property
    def binary(self) -> Op:
        return next(op for op in self.source_ops if isinstance(op, hlo.BinaryOp))

    def _check_layer(self) -> None:
        binaries = [op for op in self.source_ops if isinstance(op, hlo.BinaryOp)]
        read = [self._argument_behind(x) for op in binaries for x in op.inputs]
        if len(self.inputs) != 2 or read != [0, 1]:
            raise self.fault("", "its region must hold one binary op, of its two operands in order")
        self._check_ends_in(self.binary)
        for index, operand in enumerate(self.inputs):
            self._check_quantized(f"operand {index}", operand)
