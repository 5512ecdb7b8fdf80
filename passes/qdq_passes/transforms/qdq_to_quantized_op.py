"""`stablehlo-legalize-qdq-to-quantized-op`: a float op between dequantize and quantize becomes a quantized op.

An op that computes takes the type of the quantize after it. One that only moves, chooses or adds up elements keeps
them exact, in the type of its operands or a wider one, and any change of type after it is a requantize.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from xdsl.ir import Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import (
    Op,
    Value,
    block_of,
    erase,
    ops_of,
    producer,
    quantized,
    replace_uses,
    set_operand,
    shape_of,
    type_of,
    users,
    walk,
)
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import real_number
from qdq_dialect.stablehlo.traits import TakesQuantizedWeights
from qdq_dialect.stablehlo.views import dequantized, is_sum_in_qdq_form
from qdq_dialect.verifier import verify_op
from qdq_passes.analysis.movement import MOVEMENTS, moved_element, reducer_of
from qdq_passes.analysis.op_families import COMBINING, COMPUTING, REDUCTIONS, combining_body
from qdq_passes.analysis.values import element_like, range_magnitude
from qdq_passes.layers.pools import Pool, match_pool
from qdq_passes.rewriting import Builder, Declined
from qdq_passes.rewriting.constants import quantized_constant
from qdq_passes.rewriting.greedy import erase_with_feeders
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.canonicalize import tidy
from qdq_passes.transforms.choosing_bodies import only_chooses, quantized_body

_CONVERSIONS = (hlo.ConvertOp, hlo.UniformQuantizeOp, hlo.UniformDequantizeOp)
_CHOOSING: tuple[type[Op], ...] = (
    *MOVEMENTS,
    *(*REDUCTIONS, hlo.SortOp, hlo.ScatterOp, hlo.OptimizationBarrierOp),
    *(hlo.AllGatherOp, hlo.AllToAllOp, hlo.AllReduceOp, hlo.ReduceScatterOp),
)
FUSABLE: tuple[type[Op], ...] = (*COMPUTING, *_CHOOSING)


_FLOAT_OPERAND = Declined("an operand is a float that its quantized types do not hold")
_NOT_QUANTIZED = Declined("its result is not quantized to one type")
_PER_AXIS = Declined("the op takes no such per-axis type")


class _Splat(NamedTuple):
    """A constant operand that is still to be quantized."""

    number: float
    type: TensorType


class QuantizedForm(NamedTuple):
    """The quantized op, before it is made."""

    operands: Sequence[Value | _Splat]
    results: Sequence[TensorType]
    make_regions: Callable[[], list[Region]] = list


def quantized_form(op: Op) -> QuantizedForm | Declined:
    """The quantized op with the values of `op`, which is `FUSABLE`. This only reads."""
    is_ranked = all(isinstance(value.type, TensorType) for value in op.inputs + op.outputs)
    if not is_ranked or isinstance(op, _CONVERSIONS) or not any(map(dequantized, op.inputs)):
        return Declined("it does not compute on a dequantized value")
    form = _computing_form(op) if isinstance(op, COMPUTING) else _choosing_form(op)
    if isinstance(form, Declined) or _is_valid(op, form):
        return form
    return Declined("the specification has no such op on these quantized types")


def replace_by_quantized(op: Op, form: QuantizedForm) -> Op:
    """Put the quantized op in the place of `op` and of the quantizes after it, and return it."""
    build = Builder(op)
    operands = [_constant(build, x) if isinstance(x, _Splat) else x for x in form.operands]
    replacement = build.like(op, operands, form.results, form.make_regions())
    replacement.attributes = op.attributes
    for old, new in zip(op.outputs, replacement.outputs, strict=True):
        _redirect(old, new, build)
    erase_with_feeders(op)
    return replacement


def restore_quantized_sum(op: Op) -> None:
    """If `op` adds with a body in QDQ form, make it one quantized add. The sum then saturates only once."""
    if isinstance(op, COMBINING) and is_sum_in_qdq_form(combining_body(op)):
        *_, add, _, _ = ops_of(combining_body(op))
        form = quantized_form(add)
        if not isinstance(form, Declined):
            replace_by_quantized(add, form)


def _constant(build: Builder, splat: _Splat) -> Value:
    assert isinstance(splat.type.element, QuantizedType)
    return quantized_constant(build, np.array(splat.number), splat.type.shape, splat.type.element)


def _is_valid(op: Op, form: QuantizedForm) -> bool:
    """Ask the verifier, about an op that stands apart from the program."""
    stand_ins = block_of(x.type for x in form.operands).args
    trial = op.make(stand_ins, form.results, dict(op.properties), form.make_regions())
    try:
        for inner in walk(trial):
            verify_op(inner)
    except VerifyError:
        return False
    finally:
        erase(trial)
    return True


def _computing_form(op: Op) -> QuantizedForm | Declined:
    operands = [dequantized(x) or x for x in op.inputs]
    if isinstance(op, TakesQuantizedWeights) and is_float(operands[0]):
        return QuantizedForm(operands, [type_of(op.output)])
    if any(map(is_float, operands)):
        return _FLOAT_OPERAND
    results = []
    for result in op.outputs:
        element = _rounding(result) if is_float(result) else type_of(result).element
        if element is None:
            return _NOT_QUANTIZED
        results.append(element_like(result, element))
    return QuantizedForm(operands, results)


def _choosing_form(op: Op) -> QuantizedForm | Declined:
    read = [result for result in op.outputs if is_float(result) and result.first_use is not None]
    if read and not any(map(_is_quantized_next, read)):
        return _NOT_QUANTIZED
    elements: dict[int, QuantizedType] = {}  # by the index of the result
    for index, operand in enumerate(op.inputs):
        element = quantized(dequantized(operand) or operand)
        if element and elements.setdefault(_result_index(op, index), element) is not element:
            return Declined("its operands differ in type")

    operands: list[Value | _Splat] = []
    for index, operand in enumerate(op.inputs):
        element = elements.get(_result_index(op, index))
        if element is None or not is_float(operand) or dequantized(operand):
            operands.append(dequantized(operand) or operand)
        elif (number := real_number(operand)) is not None and _may_round(op, index, number, element):
            operands.append(_Splat(number, element_like(operand, element)))
        else:
            return _FLOAT_OPERAND

    if isinstance(op, MOVEMENTS):
        moved = moved_element(op, elements[0])
        return _PER_AXIS if moved is None else QuantizedForm(operands, [element_like(op.output, moved)])
    if any(element.is_per_axis for element in elements.values()):
        return _PER_AXIS
    pool = match_pool(op)
    if pool is not None and pool.combiner is hlo.AddOp:
        if not _sums_in_i32(pool, elements[0]):
            return Declined("the sum may not fit i32")
        wide = QuantizedType(i32, elements[0].scale, expressed=elements[0].expressed)
        return QuantizedForm(operands, [element_like(op.output, wide)], lambda: [Builder(op).reducer(hlo.AddOp, wide)])
    if op.regions and not only_chooses(op):
        return Declined("its body does more than add, or than compare and choose")
    results = [element_like(x, elements[i]) if i in elements else type_of(x) for i, x in enumerate(op.outputs)]
    return QuantizedForm(operands, results, lambda: [quantized_body(op, elements) for _ in op.regions])


def _is_quantized_next(value: Value) -> bool:
    return any(isinstance(user, hlo.UniformQuantizeOp) for user in users(value))


def _result_index(op: Op, index: int) -> int:
    """The result into which the elements of an operand go."""
    count = len(op.outputs)
    return index % (count + 1 if isinstance(op, hlo.ScatterOp) else count)


def _sums_in_i32(pool: Pool, element: QuantizedType) -> bool:
    """Whether each sum fits. One over a dynamic size need not, if the quantize after it saturates first."""
    if pool.count is not None:
        return pool.count * range_magnitude(element) <= i32.max
    result = _rounding(pool.op.output)
    return result is not None and bool(result.scales.max() * range_magnitude(result) <= element.scale * i32.max)


def _rounding(value: Value) -> QuantizedType | None:
    """The one type that every user quantizes `value` to."""
    elements = {quantized(op.output) if isinstance(op, hlo.UniformQuantizeOp) else None for op in users(value)}
    return elements.pop() if len(elements) == 1 else None


def _may_round(op: Op, index: int, number: float, element: QuantizedType) -> bool:
    """Whether a constant operand may be quantized without changing any result."""
    if element.is_per_axis or np.isnan(number) or not type_of(op.inputs[index]).is_static:
        return False
    steps = number / element.scale + element.zero_point
    if element.storage_min <= steps <= element.storage_max and steps == round(steps):
        return True
    if not op.regions or reducer_of(op) in (hlo.MaximumOp, hlo.MinimumOp):
        return _rounding(op.outputs[_result_index(op, index)]) is element
    return bool(np.isinf(number)) and index == 2 and _is_argmax(op)


def _is_argmax(op: Op) -> bool:
    """Or argmin. Its initial value ties only if all elements are at the limit, and then index 0 is right."""
    if not isinstance(op, hlo.ReduceOp) or len(op.outputs) != 2 or real_number(op.inputs[3]) != 0:
        return False
    is_indexed = isinstance(producer(op.inputs[1]), hlo.IotaOp | hlo.DynamicIotaOp | hlo.ConstantOp)
    direction = next((inner.get("comparison_direction") for inner in ops_of(op.body.block)), None)
    is_neutral = direction == ("GT" if (real_number(op.inputs[2]) or 0) < 0 else "LT")
    return is_indexed and is_neutral and all(shape_of(op.inputs[0])[dim] > 0 for dim in op.dimensions.data)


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
        tidy(module)  # a dead user would keep a result in float
        for op in list(walk(module)):
            if op.parent is not None and isinstance(op, FUSABLE) and not _has_result_in_float(op):
                form = quantized_form(op)
                if not isinstance(form, Declined):
                    replace_by_quantized(op, form)
        tidy(module)


def _has_result_in_float(op: Op) -> bool:
    """Whether `op` has several results, and one of them is wanted only as a float. Upstream leaves such an op too."""
    read = [result for result in op.outputs if is_float(result) and result.first_use is not None]
    return len(op.outputs) > 1 and not all(map(_is_quantized_next, read))
