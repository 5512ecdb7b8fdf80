"""Constant folding. A broadcast stays a broadcast, and a weight stays as narrow as it was stored."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, block_of, element_of, producer, quantized, shape_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import SMALL, constant_array, viewed
from qdq_dialect.stablehlo.views import BROADCASTS, VIEWS, dequantized, keeps_quantization
from qdq_passes.analysis.evaluation import evaluate_ops
from qdq_passes.analysis.movement import MOVEMENTS, moved_element
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.transforms.fold import costs
from qdq_passes.transforms.fold.folded import is_folded, read_folded

_WHOLE_ARRAY_OPS: tuple[type[Op], ...] = (
    *(kind for kind in MOVEMENTS if kind not in VIEWS),
    *(hlo.ReduceOp, hlo.ReduceWindowOp),
    *(hlo.BitcastConvertOp, hlo.DotGeneralOp, hlo.DotOp, hlo.ConvolutionOp, hlo.ScatterOp, hlo.SortOp, hlo.MapOp),
    *(hlo.BatchNormInferenceOp, hlo.SelectAndScatterOp),
)

_NOT_CONSTANT = Declined("an operand is not a constant")
_DYNAMIC = Declined("the result has a dynamic shape")
_GROWS = Declined("the result would take more room than the operands")
_UNDOES_QUANTIZATION = Declined("it would undo the quantization of a weight")
_DUPLICATES = Declined("a large operand has other users, so it would be stored twice")


class FoldView(Pattern[Op, Array]):
    """Reshape, transpose, slice or reverse the data of a constant. A splat takes any shape."""

    root = VIEWS

    def match(self, op: Op) -> Array | Declined:
        operand, result = op.inputs[0], op.results[0]
        if not is_folded(operand):
            return _NOT_CONSTANT
        if not _is_static(result):
            return _DYNAMIC
        if not keeps_quantization(operand, result):
            return Declined("the result is quantized otherwise than the constant")
        constant = read_folded(operand)
        if isinstance(op, BROADCASTS) and constant.array.size not in (1, type_of(result).size):
            return _GROWS
        array = viewed(op, constant.array)
        if array is None:
            return _GROWS
        return _DUPLICATES if costs.copies_weight(constant.source, constant.array.size, array.size) else array

    def rewrite(self, op: Op, found: Array, build: Builder) -> Value:
        return build_constant(build, found, type_of(op.output))


class FoldViewOfWeight(Pattern[Op, tuple[Array, QuantizedType]]):
    """Fold a view of a dequantized constant into the stored integers, and dequantize the result.

    A slice or a reverse of the quantized dimension takes the scales with it.
    """

    root = (hlo.ReshapeOp, hlo.TransposeOp, hlo.SliceOp, hlo.ReverseOp)

    def match(self, op: Op) -> tuple[Array, QuantizedType] | Declined:
        real = op.inputs[0]
        stored = dequantized(real)
        if stored is None or not is_folded(stored):
            return Declined("the operand is not a dequantized constant")
        if not _is_static(op.output) or not type_of(op.output).size:
            return Declined("the result is dynamic or empty")
        constant, element = read_folded(stored), quantized(stored)
        assert element is not None
        array, element = viewed(op, constant.array), _viewed_element(op, element)
        if array is None:
            return _GROWS
        if element is None:
            return Declined("the quantized dimension does not survive")
        if any(costs.copies_weight(weight, constant.array.size, array.size) for weight in (constant.source, real)):
            return _DUPLICATES
        return array, element

    def rewrite(self, op: Op, found: tuple[Array, QuantizedType], build: Builder) -> Value:
        array, element = found
        stored = build_constant(build, array, type_of(op.output).with_element(element))
        return build.make(hlo.UniformDequantizeOp, [stored], type_of(op.output)).value


def _viewed_element(op: Op, element: QuantizedType) -> QuantizedType | None:
    """The element type of a view of a constant of type `element`; `None` if no type describes it."""
    axis = element.axis
    if axis is None or not isinstance(op, hlo.SliceOp | hlo.ReverseOp):
        return moved_element(op, element)
    if isinstance(op, hlo.SliceOp):
        cut = slice(op.start_indices.data[axis], op.limit_indices.data[axis], op.strides.data[axis])
    else:
        cut = slice(None, None, -1 if axis in op.dimensions.data else 1)
    return element.replace(scales=element.scales[cut], zero_points=element.zero_points[cut])


class FoldElementwise(Pattern[Op, tuple[Array, Value | None]]):
    """Compute an elementwise op on the data behind the broadcasts, and broadcast the result."""

    root = hlo.ElementwiseOp

    def match(self, op: Op) -> tuple[Array, Value | None] | Declined:
        """Finds the result, and its shape at run time if its type is dynamic."""
        if not all(map(is_folded, op.inputs)):
            return _NOT_CONSTANT
        operands = [read_folded(operand) for operand in op.inputs]
        sizes = next((operand.sizes for operand in operands if operand.sizes is not None), None)
        if sizes is None and not _is_static(op.output):
            return _DYNAMIC
        widens_weight = isinstance(op, hlo.ConvertOp) and costs.widens_weight(op, operands[0].array)
        if widens_weight or costs.undoes_quantization(op):
            return _UNDOES_QUANTIZATION
        if not isinstance(op, hlo.UniformQuantizeOp) and any(map(costs.is_needed_at_run_time, operands)):
            return _DUPLICATES
        array = _evaluate_compact(op, [operand.array for operand in operands])
        return array if isinstance(array, Declined) else (array, sizes)

    def rewrite(self, op: Op, found: tuple[Array, Value | None], build: Builder) -> Value:
        array, sizes = found
        return build_constant(build, array, type_of(op.output), sizes)


class QuantizeWeight(Pattern[hlo.UniformQuantizeOp, Array]):
    """Quantize a constant behind views, converts or a dequantize.

    Those may be too costly to fold alone, but a quantize leaves less data than it finds.
    """

    root = hlo.UniformQuantizeOp

    def match(self, op: hlo.UniformQuantizeOp) -> Array | Declined:
        source = producer(op.operand)
        dequantize = source if isinstance(source, hlo.UniformDequantizeOp) else None
        array = constant_array(op.operand if dequantize is None else dequantize.operand)
        if array is None:
            return _NOT_CONSTANT
        if not _is_static(op.result):
            return _DYNAMIC
        real = array if dequantize is None else _evaluate_compact(dequantize, [array])
        return real if isinstance(real, Declined) else _evaluate_compact(op, [real])

    def rewrite(self, op: hlo.UniformQuantizeOp, found: Array, build: Builder) -> Value:
        return build_constant(build, found, type_of(op.result))


class FoldWholeArrays(Pattern[Op, Sequence[Array]]):
    """Compute any other op on constants that has one meaning on every back end and is sure to end."""

    root = (*_WHOLE_ARRAY_OPS, UnknownOp)

    def match(self, op: Op) -> Sequence[Array] | Declined:
        if not op.inputs or not all(map(is_folded, op.inputs)):
            return _NOT_CONSTANT
        if op.has_effects or not op.outputs or not all(map(_is_static, op.inputs + op.outputs)):
            return Declined("it has effects or dynamic shapes")
        if costs.undoes_quantization(op):
            return _UNDOES_QUANTIZATION
        operands = [read_folded(operand) for operand in op.inputs]
        held = sum(operand.array.size for operand in operands)
        read = sum(type_of(operand).size for operand in op.inputs)  # with the broadcasts written out
        written = sum(type_of(result).size for result in op.outputs)
        if written > max(held, SMALL) or read > max(2 * held, costs.LARGE):
            return _GROWS
        if any(costs.copies_weight(operand.source, operand.array.size, written) for operand in operands):
            return _DUPLICATES
        if not costs.has_simple_regions(op, read):
            return Declined("a region uses outside values, or would take long to run")
        shapes = map(shape_of, op.inputs)
        return _evaluate(op, [np.broadcast_to(x.array, shape) for x, shape in zip(operands, shapes, strict=True)])

    def rewrite(self, op: Op, found: Sequence[Array], build: Builder) -> list[Value]:
        return [build_constant(build, array, type_of(result)) for array, result in zip(found, op.outputs, strict=True)]


def _is_static(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.is_static


def _evaluate_compact(op: Op, arrays: Sequence[Array]) -> Array | Declined:
    """Run an elementwise op on compact arrays, through a copy of it that has their shape."""
    rank = type_of(op.output).rank
    elements = [element_of(value) for value in op.inputs + op.outputs]
    per_axis = [element for element in elements if isinstance(element, QuantizedType) and element.is_per_axis]
    # Scales along an axis vary as an operand does.
    shapes = [array.shape for array in arrays] + [element.parameters(rank)[0].shape for element in per_axis]
    try:
        shape = np.broadcast_shapes(*shapes, (1,) * rank)
    except ValueError:
        return Declined("the shapes disagree at run time")
    if prod(shape) > max(SMALL, *map(prod, shapes)):
        return _GROWS
    arrays = [np.broadcast_to(array, shape) if array.ndim else array for array in arrays]
    operand_types = [TensorType(array.shape, element) for array, element in zip(arrays, elements, strict=False)]
    copy = op.make(block_of(operand_types).args, [TensorType(shape, elements[-1])], op.properties)
    results = _evaluate(copy, arrays)
    return results if isinstance(results, Declined) else np.broadcast_to(results[0], shape)


def _evaluate(op: Op, arrays: Sequence[Array]) -> Sequence[Array] | Declined:
    """The results of `op`, or the interpreter's reason for giving none."""
    try:
        computed = evaluate_ops([op], dict(zip(op.inputs, arrays, strict=True)))
    except Error as error:
        return Declined(error.message)
    return [np.asarray(computed[result]) for result in op.outputs]


PATTERNS = (FoldView(), FoldViewOfWeight(), FoldElementwise(), QuantizeWeight(), FoldWholeArrays())
