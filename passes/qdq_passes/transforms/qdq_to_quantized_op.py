"""`stablehlo-legalize-qdq-to-quantized-op`: a float op between dequantize and quantize becomes a quantized op.

An op that computes takes the type of the quantize after it. One that only moves, chooses or adds up elements keeps
them exact, in the type of its operands or a wider one, and any change of type after it is a requantize.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import ClassVar, NamedTuple

import numpy as np
from xdsl.ir import Block, Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import (
    Op,
    Value,
    clone_region,
    erase,
    ops_of,
    producer,
    quantized,
    replace_uses,
    set_operand,
    set_type,
    shape_of,
    type_of,
    users,
    walk,
)
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import real_number
from qdq_dialect.stablehlo.traits import Contraction, TakesQuantizedWeights
from qdq_dialect.stablehlo.views import dequantized
from qdq_dialect.verifier import verify_op
from qdq_passes.analysis.movement import MOVEMENTS, combiner_of, moved_element, reducer_of
from qdq_passes.analysis.values import element_like, is_sum, range_magnitude, summed_count
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.constants import quantized_constant
from qdq_passes.rewriting.greedy import erase_with_feeders
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass

_COMPUTING: tuple[type[Op], ...] = (
    *(hlo.ElementwiseOp, Contraction, TakesQuantizedWeights, hlo.CholeskyOp, hlo.TriangularSolveOp),
    *(hlo.BatchNormInferenceOp, hlo.BatchNormTrainingOp, hlo.BatchNormGradOp),
)
_CONVERSIONS = (hlo.ConvertOp, hlo.UniformQuantizeOp, hlo.UniformDequantizeOp)
_REDUCTIONS = (hlo.ReduceOp, hlo.ReduceWindowOp)
_CHOOSING: tuple[type[Op], ...] = (
    *MOVEMENTS,
    *(*_REDUCTIONS, hlo.SortOp, hlo.ScatterOp, hlo.OptimizationBarrierOp),
    *(hlo.AllGatherOp, hlo.AllToAllOp, hlo.AllReduceOp, hlo.ReduceScatterOp),
)
_FUSABLE: tuple[type[Op], ...] = (*_COMPUTING, *_CHOOSING)
_CHOICES = (hlo.MaximumOp, hlo.MinimumOp, hlo.SelectOp)


class _Twin(NamedTuple):
    """The quantized op, before it is made."""

    operands: Sequence[Value | tuple[float, TensorType]]
    """Values, and splat constants that are still to be quantized."""
    results: Sequence[TensorType]
    regions: Sequence[Region] = ()


def fuse_op(op: Op) -> bool:
    """Replace `op` by its quantized twin, if that is valid and has the same values."""
    if not isinstance(op, _FUSABLE) or not any(map(dequantized, op.inputs)):
        return False
    if not all(isinstance(value.type, TensorType) for value in op.inputs + op.outputs):
        return False
    twin = _computing_twin(op) if isinstance(op, _COMPUTING) else _choosing_twin(op)
    if twin is None or not _is_valid(op, twin):
        return False
    build = Builder(op)
    operands = [
        quantized_constant(build, np.array(x[0]), x[1].shape, x[1].element) if isinstance(x, tuple) else x  # type: ignore[arg-type]
        for x in twin.operands
    ]
    fused = build.like(op, operands, twin.results, twin.regions)
    fused.attributes = op.attributes
    for old, new in zip(op.outputs, fused.outputs, strict=True):
        _redirect(old, new, build)
    erase_with_feeders(op)
    return True


def _rounding(value: Value) -> QuantizedType | None:
    """The one type that every user quantizes `value` to."""
    elements = {quantized(op.output) if isinstance(op, hlo.UniformQuantizeOp) else None for op in users(value)}
    return elements.pop() if len(elements) == 1 else None


def _computing_twin(op: Op) -> _Twin | None:
    if isinstance(op, _CONVERSIONS):
        return None
    operands = [dequantized(x) or x for x in op.inputs]
    if isinstance(op, TakesQuantizedWeights) and is_float(operands[0]):  # weight-only
        return _Twin(operands, [type_of(op.output)])
    elements = [_rounding(result) if is_float(result) else type_of(result).element for result in op.outputs]
    if any(map(is_float, operands)) or None in elements:
        return None
    return _Twin(operands, [element_like(x, e) for x, e in zip(op.outputs, elements, strict=True) if e is not None])


def _lane(op: Op, index: int) -> int:
    """The result into which the elements of an operand go."""
    count = len(op.outputs)
    return index % (count + 1 if isinstance(op, hlo.ScatterOp) else count)


def _choosing_twin(op: Op) -> _Twin | None:
    read = [result for result in op.outputs if is_float(result) and result.first_use is not None]
    if read and not any(isinstance(user, hlo.UniformQuantizeOp) for result in read for user in users(result)):
        return None
    lanes: dict[int, QuantizedType] = {}
    for index, operand in enumerate(op.inputs):
        element = quantized(dequantized(operand) or operand)
        if element and lanes.setdefault(_lane(op, index), element) is not element:
            return None

    operands: list[Value | tuple[float, TensorType]] = []
    for index, operand in enumerate(op.inputs):
        element = lanes.get(_lane(op, index))
        if element is None or not is_float(operand) or dequantized(operand):
            operands.append(dequantized(operand) or operand)
        elif (number := real_number(operand)) is not None and _may_round(op, index, number, element):
            operands.append((number, element_like(operand, element)))
        else:
            return None

    if is_sum(op) or (isinstance(op, hlo.ScatterOp) and combiner_of(op.regions[0].block) is hlo.AddOp):
        if lanes[0].is_per_axis or not _sums_in_i32(op, lanes[0]):
            return None
        lanes[0] = QuantizedType(i32, lanes[0].scale, expressed=lanes[0].expressed)
        regions = [Builder(op).reducer(hlo.AddOp, lanes[0])]
    elif op.regions and not _only_chooses(op):
        return None
    else:
        regions = [_retyped(op, region, lanes) for region in op.regions]
    if isinstance(op, MOVEMENTS):
        if (moved := moved_element(op, lanes[0])) is None:
            return None
        lanes[0] = moved
    elif any(element.is_per_axis for element in lanes.values()):
        return None
    results = [element_like(result, lanes[i]) if i in lanes else type_of(result) for i, result in enumerate(op.outputs)]
    return _Twin(operands, results, regions)


def _sums_in_i32(op: Op, element: QuantizedType) -> bool:
    """Whether each sum fits. One over a dynamic size need not, if the quantize after it saturates first."""
    if (count := _scattered_count(op) if isinstance(op, hlo.ScatterOp) else summed_count(op)) is not None:
        return count * range_magnitude(element) <= i32.max
    result = _rounding(op.output)
    return result is not None and bool(result.scales.max() * range_magnitude(result) <= element.scale * i32.max)


def _scattered_count(op: hlo.ScatterOp) -> int | None:
    """How many elements can go into one result."""
    window = op.get("scatter_dimension_numbers").update_window_dims
    sizes = [size for dim, size in enumerate(shape_of(op.inputs[-1])) if dim not in window]
    return None if DYNAMIC in sizes else prod(sizes) + 1


def _may_round(op: Op, index: int, number: float, element: QuantizedType) -> bool:
    """Whether a constant operand may be quantized without changing any result."""
    if element.is_per_axis or np.isnan(number) or not type_of(op.inputs[index]).is_static:
        return False
    steps = number / element.scale + element.zero_point
    if element.storage_min <= steps <= element.storage_max and steps == round(steps):
        return True
    if not op.regions or reducer_of(op) in (hlo.MaximumOp, hlo.MinimumOp):
        return _rounding(op.outputs[_lane(op, index)]) is element
    return bool(np.isinf(number)) and index == 2 and _is_argmax(op)


def _is_argmax(op: Op) -> bool:
    """Or argmin. Its initial value ties only if all elements are at the limit, and then index 0 is right."""
    if not isinstance(op, hlo.ReduceOp) or len(op.outputs) != 2 or real_number(op.inputs[3]) != 0:
        return False
    is_indexed = isinstance(producer(op.inputs[1]), hlo.IotaOp | hlo.DynamicIotaOp | hlo.ConstantOp)
    direction = next((inner.get("comparison_direction") for inner in ops_of(op.body.block)), None)
    is_neutral = direction == ("GT" if (real_number(op.inputs[2]) or 0) < 0 else "LT")
    return is_indexed and is_neutral and all(shape_of(op.inputs[0])[dim] > 0 for dim in op.dimensions.data)


def _only_chooses(op: Op) -> bool:
    """Whether the body does nothing with its float arguments but compare them and pick among them."""
    block = op.regions[0].block
    lanes: dict[Value, int] = {x: _argument_lane(op, x.index) for x in block.args if is_float(x)}
    for inner in ops_of(block)[:-1]:
        floats = [x for x in inner.inputs if is_float(x)]
        if not floats and not any(map(is_float, inner.outputs)):
            continue
        if len({lanes.get(x) for x in floats}) != 1 or floats[0] not in lanes:
            return False
        if isinstance(inner, _CHOICES):
            lanes[inner.output] = lanes[floats[0]]
        elif not isinstance(inner, hlo.CompareOp):
            return False
    returned = ops_of(block)[-1].inputs
    return all(lanes.get(x) == lane for lane, x in enumerate(returned) if is_float(x))


def _argument_lane(op: Op, index: int) -> int:
    return index // 2 if isinstance(op, hlo.SortOp) else index % len(op.outputs)


def _retyped(op: Op, region: Region, lanes: dict[int, QuantizedType]) -> Region:
    copy = clone_region(region, {})
    for argument in copy.block.args:
        if element := lanes.get(_argument_lane(op, argument.index)):
            set_type(argument, element_like(argument, element))
    for inner in ops_of(copy.block):
        if isinstance(inner, _CHOICES):
            set_type(inner.output, inner.inputs[-1].type)
        elif isinstance(inner, hlo.CompareOp) and quantized(inner.lhs):
            inner.properties.pop("compare_type", None)  # quantized values have no NaN and one zero
    return copy


def _is_valid(op: Op, twin: _Twin) -> bool:
    stand_ins = Block(arg_types=[x[1] if isinstance(x, tuple) else x.type for x in twin.operands]).args
    try:
        for inner in walk(op.make(stand_ins, twin.results, dict(op.properties), twin.regions)):
            verify_op(inner)
    except VerifyError:
        for region in twin.regions:
            region.drop_all_references()
        return False
    return True


def _redirect(old: Value, new: Value, build: Builder) -> None:
    """A quantize of the old result is the new result, or a requantize of it. Other users get a dequantize."""
    if new.type is not old.type:
        for user in users(old):
            if isinstance(user, hlo.UniformQuantizeOp) and user.output.type is new.type:
                replace_uses(user.output, new)
                erase(user)
            elif isinstance(user, hlo.UniformQuantizeOp):
                set_operand(user, 0, new)
        if old.first_use is not None:
            new = build.make(hlo.UniformDequantizeOp, [new], type_of(old)).value
    replace_uses(old, new)


@dataclass(frozen=True)
class LegalizeQdqToQuantizedOp(Pass):
    """Fuse dequantize, float op and quantize into one quantized op, wherever that is valid."""

    name: ClassVar[str] = "stablehlo-legalize-qdq-to-quantized-op"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        for op in list(walk(module)):
            if op.parent is not None:
                fuse_op(op)
