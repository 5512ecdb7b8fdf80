"""Finding what to quantize in a prepared model: layers, and embeddings, which are weights that are read by index."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np

from qdq.quantizer.equal_weights import function_of
from qdq.quantizer.fills import fills_among_zeros
from qdq.quantizer.keep_float import is_kept
from qdq.quantizer.schemes import LayerPrecision
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.ir import Op, Value, parent_of, producer, shape_of, type_of, walk
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.analysis.shapes import ShapeAnalysis
from qdq_passes.analysis.values import is_quantizable_float
from qdq_passes.layers.contractions import FloatContraction, before_rearranging, is_float_contraction
from qdq_passes.layers.masks import Masks, find_masks

EMBEDDING = LayerPrecision(8, None)
_GATHERS = (hlo.GatherOp, hlo.DynamicGatherOp)
_PICKS = (*_GATHERS, hlo.DynamicSliceOp, hlo.RealDynamicSliceOp)


def find_candidates(module: ModuleOp, scheme_of: Callable[[Op], LayerPrecision]) -> dict[Op, LayerPrecision]:
    """Each op to quantize, in order, with its precision."""
    ops = [op for op in _data_ops(module) if not is_kept(op)]
    tables = set(_tables_among(ops, module))
    candidates = {}
    for op in ops:
        if is_float_contraction(op) and _is_quantizable(FloatContraction(op), scheme_of(op)):
            candidates[op] = scheme_of(op)
        elif op in tables:
            candidates[op] = EMBEDDING
    return candidates


def find_tables(module: ModuleOp) -> list[Op]:
    """The ops that read an embedding, those that are kept in float too."""
    return _tables_among(_data_ops(module), module)


def _data_ops(module: ModuleOp) -> list[Op]:
    shapes = ShapeAnalysis(module)
    return [op for op in walk(module) if not shapes.is_shape_op(op)]


def _tables_among(ops: list[Op], module: ModuleOp) -> list[Op]:
    layers = [FloatContraction(op) for op in ops if is_float_contraction(op)]
    # Weights that are picked at run time, such as those of an expert, are stored as an embedding is.
    operands = {before_rearranging(edge.value) for layer in layers for edge in layer.activations}
    last_layers = {function_of(layer.op): layer.op for layer in layers}
    readers = [
        op
        for op in ops
        if _is_lookup(op) or (isinstance(op, _PICKS) and op.output in operands) or _picks_a_token(op, last_layers)
    ]
    if not readers:
        return []
    masks = find_masks(module)
    return [op for op in readers if _reads_embedding(op, masks)]


def _is_quantizable(layer: FloatContraction, scheme: LayerPrecision) -> bool:
    """Whether the scheme applies to the layer. It warns of weights that are not finite."""
    op = layer.op
    if works_on_indices(layer):
        return False
    if layer.weight_side is None:
        return scheme.activations is not None
    if not np.isfinite(layer.weights).all():
        message = f"the weights of this {op.mnemonic} are not all finite, so it stays float"
        warnings.warn(QdqWarning(message, op.location), stacklevel=2)
        return False
    return True


def works_on_indices(layer: FloatContraction) -> bool:
    """Whether it counts masks or scales indices, which eight bits would spoil."""
    return all(map(_holds_mask_or_indices, layer.op.inputs)) or _scales_indices(layer)


def _scales_indices(layer: FloatContraction) -> bool:
    """Whether it is an outer product with indices, such as positions by frequencies, which sums nothing."""
    if layer.is_convolution or any(shape_of(layer.op.inputs[0])[dim] != 1 for dim in layer.contracted(0)):
        return False
    return any(_holds_mask_or_indices(edge.value) for edge in layer.activations)


def _holds_mask_or_indices(value: Value) -> bool:
    """Whether it is a constant of zeros and ones, an iota, or converted from integers or booleans."""
    constant = constant_array(value)
    if constant is not None:
        return bool(np.isin(constant.flat[:64], (0, 1)).all() and np.isin(constant, (0, 1)).all())
    op = producer(before_rearranging(value))
    if isinstance(op, hlo.ConvertOp):
        return not type_of(op.operand).stored.is_float
    return isinstance(op, hlo.IotaOp | hlo.DynamicIotaOp)


def _is_lookup(op: Op) -> bool:
    """Whether it picks rows by index. A gather of one slice does not: so JAX cuts a constant to a dynamic size."""
    if isinstance(op, _GATHERS):
        numbers = op.dimension_numbers.data
        return bool(numbers.collapsed_slice_dims) or len(numbers.offset_dims) < type_of(op.output).rank
    return isinstance(op, hlo.TorchIndexSelectOp)


def _picks_a_token(op: Op, last_layers: Mapping[Op | None, Op]) -> bool:
    """Whether it slices one row from a matrix that has one for each output of its function's last layer."""
    last = last_layers.get(parent_of(op)) if isinstance(op, hlo.DynamicSliceOp) else None
    if last is None or len(shape := shape_of(op.inputs[0])) != 2:
        return False
    return shape_of(op.output) == (1, shape[1]) and shape_of(last.output)[-1:] == shape[:1]


def _reads_embedding(op: Op, masks: Masks) -> bool:
    """Whether it picks from a constant that can be quantized. One that holds masks stays float."""
    value = op.inputs[0]
    table = constant_array(value) if is_quantizable_float(value) else None
    if table is None or table.ndim < 2 or table.shape != type_of(value).shape or not np.isfinite(table).all():
        return False
    return value not in masks.added or value in masks.before_layers or fills_among_zeros(table) is None
