"""Keeping to a chip: the types of its products, a bias that it can add, and static sizes."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from qdq.quantizer.algorithms.weight_rounding import ChannelWeights, StoredWeights
from qdq.quantizer.editing import set_constant
from qdq.quantizer.schemes import LayerPrecision
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction
from qdq_passes.rewriting import Chip
from qdq_passes.transforms.importer.calls import import_foreign_ops
from qdq_passes.transforms.specializing import specialize

_GREATEST_BIAS = 2.0**30
"""In units of the accumulator, which leaves the other half of i32 to the sum."""


def takes(chip: Chip | None, precision: LayerPrecision, op: Op | None = None) -> bool:
    """Whether the chip has the product of a layer, `op` if that is given, at `precision`."""
    weights, activations = precision
    if chip is None or (op is not None and not is_float_contraction(op)):
        return True
    if weights is None or activations is None or activations > chip.activation_bits:
        return False
    other = activations if op is not None and FloatContraction(op).weight_side is None else weights
    return any(first.bits >= activations and second.bits >= other for first, second in chip.operand_types)


def with_whole_bias(layer: FloatContraction, stored: StoredWeights, scale: float, chip: Chip) -> StoredWeights:
    """Round the bias to the accumulator's scale, and give weights at which it fits i32. `scale` is the activation's."""
    edge = layer.bias
    array = None if edge is None else constant_array(edge.value)
    bias = None if array is None else layer.along_weights(array)
    if edge is None or bias is None or not np.isfinite(bias).all() or not isinstance(stored, ChannelWeights):
        return stored
    stored = stored.no_finer_than(np.abs(bias, dtype=np.float64) / (scale * _GREATEST_BIAS), chip.power_of_two_scales)
    unit = stored.steps.astype(np.float64) * scale
    set_constant(edge, layer.along_result(np.rint(bias / unit) * unit))
    return stored


def fix_sizes(module: ModuleOp, samples: Iterable[Sequence[Array]], target: str) -> bool:
    """Give a program of dynamic sizes those of the first sample. Returns whether it changed."""
    if _is_static(module):
        return False
    first = next(iter(samples))
    import_foreign_ops(module)
    specialize(module, first)
    if _is_static(module):
        shapes = ", ".join(str(list(array.shape)) for array in first)
        message = f"{target} needs static sizes, so the arguments get those of the first sample: {shapes}"
        warnings.warn(QdqWarning(message, module.main.location), stacklevel=3)
    return _is_static(module)


def _is_static(module: ModuleOp) -> bool:
    return all(not isinstance(type, TensorType) or type.is_static for type in module.main.signature.inputs)
