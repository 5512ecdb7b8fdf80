"""A dot or convolution, with all that follows it up to the next rounding, becomes a `qdq.contract`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin import func
from qdq_dialect.builtin.attributes import FloatAttr
from qdq_dialect.builtin.dense import DenseAttr, squeezed
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array, f64
from qdq_dialect.fused import ContractOp
from qdq_dialect.fused.affine import Affine, after, loses_precision, may_be_affine
from qdq_dialect.ir import Op, Value, element_of, producer, quantized, replace_uses, set_operand, type_of, users
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant, real_constant
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.contractions import why_scales_stay_inside
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.analysis.values import before_converts, element_like, range_magnitude, real_variables, sole_user
from qdq_passes.grouping.exact import Exact, is_whole, type_holding
from qdq_passes.grouping.outline import Input, Outline, real_value
from qdq_passes.rewriting import Builder
from qdq_passes.rewriting.greedy import erase_with_feeders
from qdq_passes.rewriting.journal import Journal
from qdq_passes.transforms.hoist import Hoister, pull_back

_MOST_MOVES = 8


class _Accumulator(NamedTuple):
    """The product of two quantized operands: integers of magnitude up to `bound`, times `scales`."""

    scales: Array
    bound: int

    @staticmethod
    def of(product: Contraction, types: list[TensorType]) -> _Accumulator | None:
        scales, bound = np.ones(()), product.geometry.depth
        for type, side in zip(types, product.geometry.operands, strict=True):
            if not isinstance(element := type.element, QuantizedType):
                return None
            scales, bound = scales * side.along_result(element.scales, element.axis), bound * range_magnitude(element)
        return _Accumulator(scales, bound)


class _Stage(NamedTuple):
    """A value that follows the product, and how: the product is the first term, and an addend may be the second."""

    value: Value
    form: Affine


class ContractionGrouper:
    def __init__(self, exact: Exact, hoister: Hoister, integer_only: bool, journal: Journal | None) -> None:
        self._exact, self._hoister, self._integer_only, self._journal = exact, hoister, integer_only, journal

    def group(self, product: Contraction) -> None:
        """One with quantized types and nothing to take in is left to the lowering."""
        if not all(is_float(x) or quantized(x) for x in (*product.inputs, product.output)):
            return
        if (types := self._operand_types(product)) is None:
            return
        accumulator = _Accumulator.of(product, types)
        stages = self._follow(product, accumulator)
        end, form = stages[-1]
        if self._integer_only and is_float(end) and not all(isinstance(op, func.ReturnOp) for op in users(end)):
            rounded = [stage for stage in stages if quantized(stage.value)]
            if not rounded and accumulator and self._keep_accumulator(product, accumulator):
                return
            end, form = (rounded or stages)[-1]
        if quantized(product.output) and end is product.output:
            return
        pairs = zip(product.inputs, types, strict=True)
        inputs = [self._exact.input(x) if type.has_quantized else Input(x, x) for x, type in pairs]
        inputs += map(self._exact.input, list(form.terms)[1:])
        location, properties = product.location, _properties(form, type_of(end).rank)
        fused = _outline(product, end, inputs).replace(ContractOp, location, **properties)
        if self._journal is not None and product in self._journal.grouping_reasons:
            self._journal.grouping_reasons[fused] = self._journal.grouping_reasons.pop(product)

    def _operand_types(self, product: Contraction) -> list[TensorType] | None:
        """Both operands quantized if that can be, or else only the weights. Records why if neither is."""
        given = [type_of(x) for x in product.inputs]
        exact = [element_like(x, self._exact.element(x) or element_of(x)) for x in product.inputs]
        if any(type.has_quantized for type in given):
            return exact if why_scales_stay_inside(product, *exact) is None else None
        if all(type.has_quantized for type in exact):
            if (why := why_scales_stay_inside(product, *exact)) is None:
                return exact
        else:
            side = int(exact[0].has_quantized)
            why = _why_float(product.inputs[side], ("lhs", "rhs")[side])
        weights = 0 if is_constant(before_converts(product.inputs[0])) and exact[0].has_quantized else 1
        types = [exact[side] if side == weights else given[side] for side in (0, 1)]
        if (why_not_weight_only := why_scales_stay_inside(product, *types)) is not None:
            self._explain(product, why_not_weight_only if exact[weights].has_quantized else why, "float")
            return None
        if self._journal is not None and (why := self._why_pooling_is_lost(product.inputs[1 - weights])):
            self._explain(product, why, "weight-only")
        return types

    def _why_pooling_is_lost(self, value: Value) -> str | None:
        """If the activations come from a pooling of quantized values, the op at which they stop being exact."""
        is_pooled = False
        for _ in range(_MOST_MOVES):
            op = producer(value)
            if op is None or len(sources := real_variables(op)) != 1:
                return None
            (value,) = sources
            is_pooled = is_pooled or reducer_of(op) is hlo.AddOp
            if self._exact.element(value) is not None:
                source = producer(before_converts(value))
                if not is_pooled and (source is None or reducer_of(source) is not hlo.AddOp):
                    return None
                return f"no quantize follows the pooling, and no quantized type holds each result of its {op.mnemonic}"
        return None

    def _explain(self, product: Contraction, reason: str, form: str) -> None:
        if self._journal is not None:
            self._journal.grouping_reasons[product] = (("group", reason),)

    def _follow(self, product: Contraction, accumulator: _Accumulator | None) -> list[_Stage]:
        stages = [_Stage(product.output, Affine({product.output: np.ones(())}))]
        while _keeps_values(stages[-1], accumulator):
            value, form = stages[-1]
            user = sole_user(value)
            if isinstance(user, hlo.ReshapeOp | hlo.TransposeOp) and is_float(value):
                user = self._lift(value, form)
            if user is None or not may_be_affine(user):
                break
            following = after(user, [form if x is value else Affine.of(x) for x in user.inputs])
            if following is None or (following := self._as_contract(following, product.output)) is None:
                break
            stages.append(_Stage(user.output, following))
            if loses_precision(user) and not self._integer_only:
                break
        return stages

    def _as_contract(self, form: Affine, product: Value) -> Affine | None:
        """`form` with the product first, if the op can hold it: one clamp for all elements, and one plain addend."""
        addends = [value for value in form.terms if value is not product]
        if form.low.ndim or form.high.ndim or len(addends) > 1:
            return None
        for addend in addends:
            factor = form.terms[addend]
            is_alike = type_of(addend).shape == type_of(product).shape
            if factor.ndim or factor != 1 or not is_alike or self._exact.element(addend) is None:
                return None
        return form._replace(terms={value: form.terms[value] for value in (product, *addends)})

    def _lift(self, value: Value, form: Affine) -> Op | None:
        """Bring up the bias, factor, clamp or quantize that stands behind the reshapes and transposes of `value`."""
        moves: list[Op] = []
        op = sole_user(value)
        while isinstance(op, hlo.ReshapeOp | hlo.TransposeOp) and len(moves) < _MOST_MOVES:
            moves.append(op)
            op = sole_user(op.output)
        if isinstance(op, hlo.UniformQuantizeOp):
            self._hoister.hoist(op)
            return sole_user(value)
        type, moved = type_of(value), moves[-1].output
        if not isinstance(op, hlo.ElementwiseOp) or not may_be_affine(op) or not type.is_static:
            return None
        if type_of(op.output).element is not type.element:
            return None
        arrays = {x: real_constant(x) for x in op.inputs if x is not moved}
        for move in reversed(moves):
            arrays = {x: None if array is None else pull_back(array, move) for x, array in arrays.items()}
        known = {x: array for x, array in arrays.items() if array is not None}
        if len(known) < len(arrays) or not after(op, [Affine({}, known[x]) if x in known else form for x in op.inputs]):
            return None
        build = Builder(moves[0])
        operands = [build.constant(known[x], type.stored, type.shape) if x in known else value for x in op.inputs]
        lifted = build.like(op, operands, [type])
        set_operand(moves[0], 0, lifted.output)
        replace_uses(op.output, moved)
        erase_with_feeders(op)
        return lifted

    def _keep_accumulator(self, product: Contraction, accumulator: _Accumulator) -> bool:
        """Give the product as the integers that it is, so that whatever follows can be grouped by itself."""
        scales, real = accumulator.scales, type_of(product.output).stored
        axes = [axis for axis, size in enumerate(scales.shape) if size > 1]
        bounds = (-accumulator.bound, accumulator.bound)
        if len(axes) > 1 or not (element := type_holding(bounds, scales.ravel(), real, *axes)):
            return False
        inputs = [self._exact.input(x) for x in product.inputs]
        total = _outline(product, product.output, inputs).beside(ContractOp, element)
        replace_uses(product.output, real_value(Builder(product), total, real))
        erase_with_feeders(product)
        return True


def _keeps_values(stage: _Stage, accumulator: _Accumulator | None) -> bool:
    """Whether the type of the value neither rounds nor saturates it."""
    element, form = quantized(stage.value), stage.form
    if element is None:
        return True
    if accumulator is None or len(form.terms) > 1 or element.bits < 16:
        return False
    scales, _ = element.parameters(type_of(stage.value).rank)
    (factor,) = form.terms.values()
    steps, bias = factor * accumulator.scales / scales, form.bias / scales
    if not (is_whole(steps) and is_whole(bias)):
        return False
    if form.is_clamped and not (is_whole(form.low / scales) and is_whole(form.high / scales)):
        return False
    reach = np.abs(steps).max() * accumulator.bound + np.abs(bias).max()
    if form.is_clamped:
        reach = max(reach, form.low / scales.min(), -form.high / scales.min())
    zero_points = element.zero_points
    return bool(element.storage_min <= zero_points.min() - reach and zero_points.max() + reach <= element.storage_max)


def _outline(product: Contraction, end: Value, inputs: list[Input]) -> Outline:
    outline = Outline(end, inputs)
    copy = producer(outline.copies[product.output])
    assert copy is not None
    for index in (0, 1):  # one value may be given twice, as in `x + conv(x)`
        set_operand(copy, index, outline.entries[index])
    return outline


def _properties(form: Affine, rank: int) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    for name, array, neutral in (("factor", next(iter(form.terms.values())), 1), ("bias", form.bias, 0)):
        array = squeezed(array)
        if array.ndim or array != neutral:
            properties[name] = DenseAttr.of(array, f64, array.shape or (1,) * rank)
    for name, limit, neutral_limit in (("low", form.low, -np.inf), ("high", form.high, np.inf)):
        if limit != neutral_limit:
            properties[name] = FloatAttr(float(limit), f64)
    return properties


def _why_float(operand: Value, side: str) -> str:
    op = producer(before_converts(operand))
    if op is None or is_constant(operand):
        return f"the {side} is a float {'argument' if op is None else 'constant'}"
    return f"the {side} is the float result of {op.name}, and no quantized type holds its values"
