"""Keeping masks and fill values out of the statistics."""

import numpy as np

from qdq.quantizer.contractions import Layer, is_layer, is_quantizable_float
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Value, producer, users, walk
from qdq_dialect.stablehlo.attributes import Dims
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.stablehlo.traits import Contraction

LEAST_FILL = 9984.0
"""BERT's 10000, as bf16 rounds it."""
_REMAINS = 1 / 16
"""What is computed from a fill value is taken for one while it keeps this share of its size."""
_FILLING = (hlo.SelectOp, hlo.PadOp, hlo.DynamicPadOp, hlo.ConcatenateOp, hlo.DynamicUpdateSliceOp, hlo.ScatterOp)


class MaskTracker:
    """Follows huge fill values through one run at a time.

    A fill is a huge number that an op selects or pads with, or the one value other than zero of a tensor that is added
    or of a constant that is selected.
    """

    def __init__(self, module: ModuleOp) -> None:
        self._fills: set[Value] = set()
        self._addends: set[Value] = set()
        self._limits: dict[Value, float] = {}
        self.cleaned: set[Value] = set()
        """The values in which `clean` has found something."""
        computed: set[Value] = set()
        for op in walk(module):
            operands = list(filter(is_quantizable_float, op.inputs))
            if isinstance(op, Contraction) or not computed.isdisjoint(operands):
                computed.update(op.outputs)
            if isinstance(op, _FILLING):
                self._fills.update(v for v in operands if abs(constant_number(v) or 0) >= LEAST_FILL)
                self._addends.update(v for v in operands if constant_array(v) is not None)
            elif isinstance(op, hlo.AddOp | hlo.SubtractOp):
                self._addends.update(v for v in operands if v not in computed and not _is_bias(v, op))

    def reset(self) -> None:
        self._limits.clear()

    def observe(self, value: Value, array: Array) -> None:
        limit = self._inherited(value) if self._limits else np.inf
        if value in self._fills or value in self._addends:
            limit = min(limit, _REMAINS * _fill_of(compact(array), needs_zeros=value not in self._fills))
        if limit < np.inf and is_quantizable_float(value) and (np.abs(compact(array)) >= limit).any():
            self._limits[value] = limit

    def clean(self, value: Value, array: Array) -> Array:
        """`array` with zeros, which every range holds, in place of fills and of whatever is not finite."""
        is_data = np.abs(array) < self._limits.get(value, np.inf)
        if is_data.all():
            return array
        self.cleaned.add(value)
        # A row with a fill in it has been through a layer, perhaps, and then its small elements are no data either.
        rows = is_data.all(_last_dim(array), keepdims=True)
        is_after_layer = value in self._limits and np.unique(array[~is_data]).size > 1 and rows.any()
        return np.where(rows if is_after_layer else is_data, array, 0)

    def _inherited(self, value: Value) -> float:
        op = producer(value)
        if op is None or isinstance(op, hlo.WhileOp | hlo.IfOp | hlo.CaseOp):
            return min(self._limits.values())
        return min((self._limits.get(operand, np.inf) for operand in op.inputs), default=np.inf)


def holds_fill(array: Array) -> bool:
    return not np.isfinite(array).all() or _fill_of(array, needs_zeros=True) < np.inf


def _last_dim(array: Array) -> Dims:
    return (-1,) if array.ndim else ()


def _is_bias(value: Value, op: hlo.AddOp | hlo.SubtractOp) -> bool:
    """A mask is negative. Nor does it hide a channel of one layer from the next, which sums over them all."""
    if (constant := constant_array(value)) is None or not isinstance(op, hlo.AddOp):
        return False
    if constant.min(initial=0) > -LEAST_FILL:
        return True
    layers = [Layer(source) for source in map(producer, op.inputs) if source is not None and is_layer(source)]
    by_channel = any(x.weight_side is not None and x.along_weights(constant) is not None for x in layers)
    return by_channel and bool(constant.max() >= LEAST_FILL or any(map(is_layer, users(op.output))))


def _fill_of(array: Array, needs_zeros: bool) -> float:
    """The size of the fill value of a mask; infinity for anything else."""
    sizes = np.abs(array[np.isfinite(array)])
    fills = sizes[sizes >= LEAST_FILL]
    if not fills.size or fills.max() > 4 * float(fills.min()):
        return np.inf
    # A position bias may share the tensor with the mask, so "zero" is anything far smaller.
    others = sizes[sizes < LEAST_FILL]
    is_mask = not needs_zeros or (others.size > 0 and others.max() < fills.min() * _REMAINS**2)
    return float(fills.min()) if is_mask else np.inf
