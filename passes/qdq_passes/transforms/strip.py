"""`qdq-strip`: remove quantization of one width, for devices where it only costs time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import Element, TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import ScalarType, f32
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import (
    Op,
    Value,
    blocks_of,
    erase,
    ops_of,
    producer,
    quantized,
    replace_uses,
    set_operand,
    set_type,
    type_of,
    walk,
)
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.views import keeps_quantization
from qdq_passes.analysis.float_limits import fits, real_range
from qdq_passes.analysis.movement import data_operands
from qdq_passes.analysis.op_families import CONTROL_FLOW, combined_operands
from qdq_passes.rewriting import Builder, Expr
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.cleanup import remove_dead_ops

# These forward values, to their results or their regions, so each value changes its type by itself.
_FORWARD = (*CONTROL_FLOW, hlo.OptimizationBarrierOp, hlo.SortOp, hlo.MapOp, hlo.ReturnOp)
_ACCUMULATE = (hlo.ReduceOp, hlo.ReduceWindowOp, hlo.ScatterOp, hlo.SelectAndScatterOp)
# These see stored integers, or hold their types in a signature.
_KEEP_TYPES = (hlo.BitcastConvertOp, hlo.CompositeOp, hlo.CustomCallOp, hlo.TupleOp, hlo.GetTupleElementOp)


@dataclass(frozen=True)
class Strip(Pass):
    """Compute in floats what is quantized to `bits` bits. Other widths and function signatures stay."""

    name: ClassVar[str] = "qdq-strip"

    bits: int = 16
    clamp: bool = True
    """Keep each value within the range that its quantized type could hold."""

    def __post_init__(self) -> None:
        if self.bits not in (2, 4, 8, 16, 32):
            raise Error(f"no quantized type has {self.bits} bits; choose 2, 4, 8, 16 or 32")

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        stripper = _Stripper(self.bits, self.clamp)
        for op in list(walk(module)):
            if stripper.can_strip(op):
                stripper.strip(op)
        if stripper.reals:
            remove_dead_ops(module)


class _Stripper:
    """Gives each wide value, one that is quantized to `bits` bits, a float replacement, and moves its users to that.

    The wide value stays, as a quantize of that float, for the users that must keep their types, such as a return.
    """

    def __init__(self, bits: int, clamps: bool) -> None:
        self.bits, self.clamps = bits, clamps
        self.reals: dict[Value, Value] = {}
        """The float replacement of each wide value."""
        self.float_blocks: set[Block] = set()
        """The blocks that now take and return floats."""

    def is_wide(self, value: Value) -> bool:
        element = quantized(value)
        return element is not None and element.bits == self.bits

    def can_strip(self, op: Op) -> bool:
        """Whether `op` reads or makes a wide value, and may do so in floats."""
        if not any(map(self.is_wide, op.inputs + op.outputs)):
            return False
        if op.IS_TERMINATOR:
            return op.parent in self.float_blocks
        if op.has_effects or isinstance(op, (*_KEEP_TYPES, UnknownOp, FusedOp)) or not op.name.startswith("stablehlo."):
            return False
        if isinstance(op, hlo.SelectAndScatterOp):  # its operand, source and body are all floats or all quantized
            return all(map(self.is_wide, op.inputs + op.outputs))
        if isinstance(op, hlo.UniformDequantizeOp | hlo.UniformQuantizeOp) and not self.is_wide(op.result):
            return op.operand in self.reals
        return True

    def strip(self, op: Op) -> None:
        """Rewrite `op` to read and make floats in place of wide values."""
        build = Builder(op)
        if isinstance(op, hlo.ConstantOp):
            self.reals[op.result] = self._float_constant(op, build)
        elif isinstance(op, hlo.UniformDequantizeOp):
            real = build.expr(self.reals[op.operand]).to(type_of(op.result).stored)
            replace_uses(op.result, real.cast(type_of(op.result)).value)
        elif isinstance(op, hlo.UniformQuantizeOp):
            self._strip_quantize(op, build)
        elif isinstance(op, _FORWARD):
            operands = [self._converted(value, self._new_element(value), build) for value in op.inputs]
            self._rebuild(op, operands, [self._new_element(result) for result in op.outputs], build)
        elif isinstance(op, _ACCUMULATE):
            self._strip_accumulation(op, build)
        else:
            self._strip_computation(op, build)

    def _new_element(self, value: Value) -> Element | None:
        """The element type of a tensor after stripping. It is f32 where the expressed type cannot hold the range."""
        element = quantized(value)
        if element is None or element.bits != self.bits:
            return value.type.element if isinstance(value.type, TensorType) else None
        return element.expressed if element.expressed.bits >= 32 or fits(element, element.expressed) else f32

    def _converted(self, value: Value, element: Element | None, build: Builder) -> Value:
        """The real values of `value` in another element type."""
        source = self.reals.get(value, value)
        if element is None or type_of(source).element is element:
            return source
        real = build.expr(source)
        stored = quantized(source)
        if stored is not None:
            real = build.make(hlo.UniformDequantizeOp, [source], real.type.with_element(stored.expressed))
        if isinstance(element, ScalarType):
            return real.to(element).value
        return build.make(hlo.UniformQuantizeOp, [real.to(element.expressed)], real.type.with_element(element)).value

    def _float_constant(self, op: hlo.ConstantOp, build: Builder) -> Value:
        """The dequantized values of a wide constant."""
        type, element, real = type_of(op.result), quantized(op.result), self._new_element(op.result)
        assert element is not None and real is not None
        scales, zero_points = element.parameters(type.rank)
        values = (compact(op.array).astype(np.int64) - zero_points) * scales
        return build_constant(build, values, type.with_element(real))

    def _strip_quantize(self, op: hlo.UniformQuantizeOp, build: Builder) -> None:
        """Replace a quantize to a wide type by a clamp, and let a requantize of a wide value read its float."""
        element = quantized(op.result)
        assert element is not None
        if self.is_wide(op.result):
            real = build.expr(self._converted(op.operand, self._new_element(op.result), build))
            real = real.cast(type_of(op.result).with_element(real.element))
            self.reals[op.result] = self._clamped(real, element, build)
        if op.operand in self.reals:
            set_operand(op, 0, self._converted(op.operand, element.expressed, build))

    def _strip_accumulation(self, op: Op, build: Builder) -> None:
        """Rebuild a reduction or a scatter, with its data in the types of its body, which may stay quantized."""
        elements = [self._new_element(result) for result in op.outputs]
        operands = list(op.inputs)
        if isinstance(op, hlo.SelectAndScatterOp):  # its first operand is only compared, in a type of its own
            operands[0] = self._converted(op.inputs[0], self._new_element(op.inputs[0]), build)
        for index, result in combined_operands(op).items():
            operands[index] = self._converted(op.inputs[index], elements[result], build)
        self._rebuild(op, operands, elements, build)

    def _strip_computation(self, op: Op, build: Builder) -> None:
        """Rebuild any other op, with all its real operands and results in the widest of their float types."""
        values = op.inputs + op.outputs
        floats = [element for element in map(self._float_type, values) if element is not None]
        common = max(floats, key=lambda element: element.bits)
        operands = [
            value if self._float_type(value) is None else self._converted(value, common, build) for value in op.inputs
        ]
        elements = [common if self._float_type(result) else self._new_element(result) for result in op.outputs]
        self._rebuild(op, operands, elements, build, may_leave_range=not _only_moves(op))

    def _float_type(self, value: Value) -> ScalarType | None:
        """The float type in which `value` is computed with; `None` if it holds no real numbers."""
        element = self._new_element(value)
        if isinstance(element, QuantizedType):
            return element.expressed
        return element if element is not None and element.is_float else None

    def _rebuild(
        self,
        op: Op,
        operands: Sequence[Value],
        elements: Sequence[Element | None],
        build: Builder,
        may_leave_range: bool = False,
    ) -> None:
        """Replace `op` by a copy on `operands` whose results have `elements`, clamped if they may leave their range."""
        types: list[Type] = [
            result.type if element is None else type_of(result).with_element(element)
            for result, element in zip(op.outputs, elements, strict=True)
        ]
        new = build.like(op, operands, types)
        new.attributes = op.attributes
        if new.get("compare_type") in ("SIGNED", "UNSIGNED"):
            del new.properties["compare_type"]
        for block in blocks_of(new):
            self._retype_arguments(block)
        for old, result in zip(op.outputs, new.outputs, strict=True):
            value = self._converted(result, self._new_element(old), build)
            element = quantized(old)
            if element is not None and self.is_wide(old):
                real = self._clamped(build.expr(value), element, build) if may_leave_range else value
                value = self._converted(real, element, build)
                self.reals[value] = real
            replace_uses(old, value)
        erase(op)

    def _retype_arguments(self, block: Block) -> None:
        """Make the wide arguments of `block` floats. Their users read a quantize until they are stripped too."""
        self.float_blocks.add(block)
        build = Builder(ops_of(block)[0])
        for argument in filter(self.is_wide, block.args):
            wide, real = type_of(argument), self._new_element(argument)
            assert real is not None
            uses = list(argument.uses)
            set_type(argument, wide.with_element(real))
            stored = self._converted(argument, wide.element, build)
            for use in uses:
                set_operand(use.operation, use.index, stored)  # type: ignore[arg-type]
            self.reals[stored] = argument

    def _clamped(self, real: Expr, element: QuantizedType, build: Builder) -> Value:
        """`real`, within the range that `element` could hold, unless clamping is off."""
        if not self.clamps:
            return real.value
        low, high = real_range(element, real.rank)
        weight = producer(real.value)
        if isinstance(weight, hlo.ConstantOp):
            return build_constant(build, np.clip(compact(weight.array).astype(np.float64), low, high), real.type)
        if not element.is_per_axis:
            return real.clamp(float(low), float(high)).value
        return build.make(hlo.ClampOp, [real.like(low), real, real.like(high)], real.type).value


def _only_moves(op: Op) -> bool:
    """Whether each element of the result is one of an operand of the same type, and so needs no clamp."""
    data = op.inputs[1:] if isinstance(op, hlo.SelectOp) else data_operands(op)
    return bool(data) and all(keeps_quantization(operand, op.output) for operand in data)
