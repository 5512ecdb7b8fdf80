"""A dot or convolution, with all that follows it up to the next rounding, becomes a `qdq.contract`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qdq_dialect.builtin import func
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import ContractOp, Epilogue
from qdq_dialect.fused.affine import Affine, loses_precision
from qdq_dialect.ir import Value, element_of, producer, quantized, type_of, users
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.contractions import why_scales_stay_inside
from qdq_passes.analysis.values import before_converts, element_like, range_magnitude
from qdq_passes.analysis.whole_numbers import is_whole, type_holding
from qdq_passes.grouping.outline import Input, Outline, real_value
from qdq_passes.grouping.rules import Ending, GroupingRule, Site, Worklist
from qdq_passes.layers.epilogue import follow_epilogue
from qdq_passes.rewriting import Benefit, Builder, Declined


class _Accumulator(NamedTuple):
    """The product of two quantized operands: integers of magnitude up to `bound`, times `scales`."""

    scales: Array
    bound: int

    @staticmethod
    def of(product: Contraction, types: list[TensorType]) -> _Accumulator | None:
        geometry = product.geometry
        scales, bound = np.ones(()), geometry.depth
        for type, operand in zip(types, geometry.operands, strict=True):
            element = type.element
            if not isinstance(element, QuantizedType):
                return None
            scales = scales * operand.along_result(element.scales, element.axis)
            bound *= range_magnitude(element)
        return _Accumulator(scales, bound)


class _End(NamedTuple):
    """A value at which the layer could end, as a form over the product and any residual."""

    value: Value
    form: Affine


class _Found(NamedTuple):
    operand_types: list[TensorType]
    end: _End


class IntegerContraction(GroupingRule[_Found]):
    """Both operands are integers times a scale."""

    root = Contraction
    endings = Ending.CONTRACTION

    def match(self, site: Site) -> _Found | Declined:
        types = self._operand_types(site)
        if isinstance(types, Declined):
            return types
        product = _contraction(site)
        if why := why_scales_stay_inside(product, *types):
            return Declined(why)
        ends = _possible_ends(site, _Accumulator.of(product, types))
        end = ends[-1]
        if not site.facts.has_float and _is_inner_float(end.value):
            end = next((earlier for earlier in reversed(ends) if quantized(earlier.value)), end)
        if end.value is product.output and quantized(product.output):
            return Declined("it is a quantized op, and nothing after it can be taken in")
        return _Found(types, end)

    def _operand_types(self, site: Site) -> list[TensorType] | Declined:
        types = _exact_types(site)
        for name, operand, type in zip(("lhs", "rhs"), site.op.inputs, types, strict=True):
            if not type.has_quantized:
                return Declined(_why_float(operand, name))
        return types

    def rewrite(self, site: Site, found: _Found, build: Worklist) -> Value:
        product, exact = _contraction(site), site.facts.exact
        pairs = zip(product.inputs, found.operand_types, strict=True)
        inputs = [exact.input(x) if type.has_quantized else Input(x, x) for x, type in pairs]
        inputs += map(exact.input, list(found.end.form.terms)[1:])
        outline = Outline(found.end.value, inputs, main=product)
        return outline.replace(ContractOp, product.location, epilogue=Epilogue.of(found.end.form).attribute)


class WeightOnlyContraction(IntegerContraction):
    """One operand is integers times a scale, and the other stays as it is."""

    benefit = Benefit.INTEGER - 5

    def _operand_types(self, site: Site) -> list[TensorType] | Declined:
        lhs, rhs = site.op.inputs
        exact_lhs, exact_rhs = _exact_types(site)
        if quantized(lhs) or (is_constant(before_converts(lhs)) and exact_lhs.has_quantized):
            return [exact_lhs, type_of(rhs)]
        return [type_of(lhs), exact_rhs] if exact_rhs.has_quantized else Declined("the weights are not quantized")


class KeepAccumulator(GroupingRule[QuantizedType]):
    """Where no quantize follows, the result is the accumulator itself, and what reads it is a layer of its own."""

    root = Contraction
    endings = Ending.CONTRACTION
    benefit = Benefit.INTEGER + 1

    def match(self, site: Site) -> QuantizedType | Declined:
        product, types = _contraction(site), _exact_types(site)
        accumulator = None if why_scales_stay_inside(product, *types) else _Accumulator.of(product, types)
        if accumulator is None:
            return Declined("there is no integer accumulator")
        ends = _possible_ends(site, accumulator)
        if not _is_inner_float(ends[-1].value) or any(quantized(end.value) for end in ends):
            return Declined("a quantize or a return ends the layer")
        axes = [axis for axis, size in enumerate(accumulator.scales.shape) if size > 1]
        bounds, real = (-accumulator.bound, accumulator.bound), type_of(product.output).stored
        element = None if len(axes) > 1 else type_holding(bounds, accumulator.scales.ravel(), real, *axes)
        return element or Declined("no quantized type of 32 bits holds the accumulator")

    def rewrite(self, site: Site, found: QuantizedType, build: Worklist) -> Value:
        product = _contraction(site)
        inputs = [site.facts.exact.input(x) for x in product.inputs]
        total = Outline(product.output, inputs, main=product).beside(ContractOp, found)
        site.replace(real_value(Builder(product), total, type_of(product.output)))
        return total


def _contraction(site: Site) -> Contraction:
    assert isinstance(site.op, Contraction)
    return site.op


def _exact_types(site: Site) -> list[TensorType]:
    """The type of each operand: a quantized one if that holds its values."""
    return [element_like(x, site.facts.exact.element(x) or element_of(x)) for x in site.op.inputs]


def _is_inner_float(value: Value) -> bool:
    """Whether it is a float that is not just returned."""
    return is_float(value) and not all(isinstance(op, func.ReturnOp) for op in users(value))


def _possible_ends(site: Site, accumulator: _Accumulator | None) -> list[_End]:
    """The product, then each value of its epilogue up to the first that is rounded."""
    ends = [_End(site.result, Affine({site.result: np.ones(())}))]
    stages = follow_epilogue(site.result, lambda residual: site.facts.exact.element(residual) is not None)
    while _keeps_values(ends[-1], accumulator):
        stage = next(stages, None)
        if stage is None:
            break
        ends.append(_End(stage.op.output, stage.form))
        if loses_precision(stage.op) and site.facts.has_float:
            break
    return ends


def _keeps_values(end: _End, accumulator: _Accumulator | None) -> bool:
    """Whether the type of the value neither rounds nor saturates it."""
    element, form = quantized(end.value), end.form
    if element is None:
        return True
    if accumulator is None or len(form.terms) > 1 or element.bits < 16:
        return False
    scales, _ = element.parameters(type_of(end.value).rank)
    (factor,) = form.terms.values()
    steps, bias = factor * accumulator.scales / scales, form.bias / scales
    if not (is_whole(steps) and is_whole(bias)):
        return False
    if form.is_clamped and not (is_whole(form.low / scales) and is_whole(form.high / scales)):
        return False
    bound = np.abs(steps).max() * accumulator.bound + np.abs(bias).max()
    if form.is_clamped:
        bound = max(bound, np.max(form.low) / scales.min(), -np.min(form.high) / scales.min())
    zero_points = element.zero_points
    return bool(element.storage_min <= zero_points.min() - bound and zero_points.max() + bound <= element.storage_max)


def _why_float(operand: Value, side: str) -> str:
    op = producer(before_converts(operand))
    if op is None or is_constant(operand):
        return f"the {side} is a float {'argument' if op is None else 'constant'}"
    return f"the {side} is the float result of {op.name}, and no quantized type holds its values"
