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
from qdq_passes.rewriting import Builder, Expr
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.cleanup import remove_dead_ops

# These hand values on, or to their regions, so each value changes its type by itself.
_HAND_ON = (hlo.WhileOp, hlo.IfOp, hlo.CaseOp, hlo.OptimizationBarrierOp, hlo.SortOp, hlo.MapOp, hlo.ReturnOp)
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
            if stripper.takes(op):
                stripper.strip(op)
        if stripper.reals:
            remove_dead_ops(module)


class _Stripper:
    """Gives each wide value a float twin, and moves its users over to that.

    The wide value itself stays, as a quantize of its twin, for the users that must keep their types, such as a return.
    """

    def __init__(self, bits: int, clamps: bool) -> None:
        self.bits, self.clamps = bits, clamps
        self.reals: dict[Value, Value] = {}
        self.opened: set[Block] = set()
        """The blocks that now take and return floats."""

    def is_wide(self, value: Value) -> bool:
        return (element := quantized(value)) is not None and element.bits == self.bits

    def takes(self, op: Op) -> bool:
        if not any(map(self.is_wide, op.inputs + op.outputs)):
            return False
        if op.IS_TERMINATOR:
            return op.parent in self.opened
        if op.has_effects or isinstance(op, (*_KEEP_TYPES, UnknownOp, FusedOp)) or not op.name.startswith("stablehlo."):
            return False
        if isinstance(op, hlo.SelectAndScatterOp):  # its operand, source and body are all floats or all quantized
            return all(map(self.is_wide, op.inputs + op.outputs))
        if isinstance(op, hlo.UniformDequantizeOp | hlo.UniformQuantizeOp) and not self.is_wide(op.result):
            return op.operand in self.reals
        return True

    def strip(self, op: Op) -> None:
        build = Builder(op)
        if isinstance(op, hlo.ConstantOp):
            self.reals[op.result] = self._constant(op, build)
        elif isinstance(op, hlo.UniformDequantizeOp):
            real = build.expr(self.reals[op.operand]).to(type_of(op.result).stored)
            replace_uses(op.result, real.cast(type_of(op.result)).value)
        elif isinstance(op, hlo.UniformQuantizeOp):
            self._quantize(op, build)
        elif isinstance(op, _HAND_ON):
            operands = [self._as(value, self._stripped(value), build) for value in op.inputs]
            self._rebuild(op, operands, [self._stripped(result) for result in op.outputs], build)
        elif isinstance(op, _ACCUMULATE):
            self._accumulate(op, build)
        else:
            self._compute(op, build)

    def _stripped(self, value: Value) -> Element | None:
        """The element type that a tensor gets. A float that is too narrow for the range gives way to f32."""
        element = quantized(value)
        if element is None or element.bits != self.bits:
            return value.type.element if isinstance(value.type, TensorType) else None
        return element.expressed if element.expressed.bits >= 32 or fits(element, element.expressed) else f32

    def _as(self, value: Value, element: Element | None, build: Builder) -> Value:
        """The real values of `value` in another element type."""
        source = self.reals.get(value, value)
        if element is None or type_of(source).element is element:
            return source
        real = build.expr(source)
        if (stored := quantized(source)) is not None:
            real = build.make(hlo.UniformDequantizeOp, [source], real.type.with_element(stored.expressed))
        if isinstance(element, ScalarType):
            return real.to(element).value
        return build.make(hlo.UniformQuantizeOp, [real.to(element.expressed)], real.type.with_element(element)).value

    def _constant(self, op: hlo.ConstantOp, build: Builder) -> Value:
        type, element, real = type_of(op.result), quantized(op.result), self._stripped(op.result)
        assert element is not None and real is not None
        scales, zero_points = element.parameters(type.rank)
        return build_constant(
            build, (compact(op.array).astype(np.int64) - zero_points) * scales, type.with_element(real)
        )

    def _quantize(self, op: hlo.UniformQuantizeOp, build: Builder) -> None:
        element = quantized(op.result)
        assert element is not None
        if self.is_wide(op.result):
            real = build.expr(self._as(op.operand, self._stripped(op.result), build))
            real = real.cast(type_of(op.result).with_element(real.element))
            self.reals[op.result] = self._clamped(real, element, build)
        if op.operand in self.reals:
            set_operand(op, 0, self._as(op.operand, element.expressed, build))

    def _accumulate(self, op: Op, build: Builder) -> None:
        """The data takes the types of the body, which may be an accumulator that stays quantized."""
        elements = [self._stripped(result) for result in op.outputs]
        data = [
            index for index in range(len(op.inputs)) if not (isinstance(op, hlo.ScatterOp) and index == len(elements))
        ]
        operands = list(op.inputs)
        for position, index in enumerate(data):
            is_only_compared = isinstance(op, hlo.SelectAndScatterOp) and index == 0
            element = self._stripped(op.inputs[0]) if is_only_compared else elements[position % len(elements)]
            operands[index] = self._as(op.inputs[index], element, build)
        self._rebuild(op, operands, elements, build)

    def _compute(self, op: Op, build: Builder) -> None:
        """All real operands meet in the widest of their float types."""
        values = op.inputs + op.outputs
        floats = [element for element in map(self._float_type, values) if element is not None]
        common = max(floats, key=lambda element: element.bits)
        operands = [value if self._float_type(value) is None else self._as(value, common, build) for value in op.inputs]
        elements = [common if self._float_type(result) else self._stripped(result) for result in op.outputs]
        self._rebuild(op, operands, elements, build, may_leave_range=not _only_moves(op))

    def _float_type(self, value: Value) -> ScalarType | None:
        element = self._stripped(value)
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
        types: list[Type] = [
            result.type if element is None else type_of(result).with_element(element)
            for result, element in zip(op.outputs, elements, strict=True)
        ]
        new = build.like(op, operands, types)
        new.attributes = op.attributes
        if new.get("compare_type") in ("SIGNED", "UNSIGNED"):
            del new.properties["compare_type"]
        for block in blocks_of(new):
            self._open(block)
        for old, result in zip(op.outputs, new.outputs, strict=True):
            value = self._as(result, self._stripped(old), build)
            if (element := quantized(old)) is not None and self.is_wide(old):
                real = self._clamped(build.expr(value), element, build) if may_leave_range else value
                value = self._as(real, element, build)
                self.reals[value] = real
            replace_uses(old, value)
        erase(op)

    def _open(self, block: Block) -> None:
        self.opened.add(block)
        build = Builder(ops_of(block)[0])
        for argument in filter(self.is_wide, block.args):
            wide, real = type_of(argument), self._stripped(argument)
            assert real is not None
            uses = list(argument.uses)
            set_type(argument, wide.with_element(real))
            stored = self._as(argument, wide.element, build)
            for use in uses:
                set_operand(use.operation, use.index, stored)  # type: ignore[arg-type]
            self.reals[stored] = argument

    def _clamped(self, real: Expr, element: QuantizedType, build: Builder) -> Value:
        if not self.clamps:
            return real.value
        low, high = real_range(element, real.rank)
        if isinstance(weight := producer(real.value), hlo.ConstantOp):
            return build_constant(build, np.clip(compact(weight.array).astype(np.float64), low, high), real.type)
        if not element.is_per_axis:
            return real.clamp(float(low), float(high)).value
        return build.make(hlo.ClampOp, [real.like(low), real, real.like(high)], real.type).value


def _only_moves(op: Op) -> bool:
    data = op.inputs[1:] if isinstance(op, hlo.SelectOp) else data_operands(op)
    return bool(data) and all(keeps_quantization(operand, op.output) for operand in data)
