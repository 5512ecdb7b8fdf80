"""The rounded weights of a model's layers. Equal weights get the same integers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import partial

from qdq.io.spool import Spool
from qdq.quantizer.algorithms.gptq import InputRows, WindowCovariance, has_small_window, is_dense
from qdq.quantizer.algorithms.table_rounding import as_layer_weights
from qdq.quantizer.algorithms.weight_rounding import GROUP_SIZE, StoredWeights, round_weights
from qdq.quantizer.calibration import Watcher
from qdq.quantizer.equal_weights import weights_key
from qdq_dialect.ir import Op, Value, users
from qdq_dialect.quant.blocks import PACKED_BITS
from qdq_dialect.stablehlo.attributes import Dims
from qdq_passes.layers.contractions import FloatContraction


class Rounder:
    """It keeps what is slow to find: weights in groups, and those that were rounded on samples."""

    def __init__(self, group_size: int = GROUP_SIZE, powers_of_two: bool = False) -> None:
        self.group_size, self.powers_of_two = group_size, powers_of_two
        self.tied: dict[Op, Op] = {}
        """For each layer that is stored with a table, an op that reads that table."""
        self._kept: dict[tuple[Hashable, int], StoredWeights] = {}

    def is_tied(self, reader: Op) -> bool:
        """Whether a layer is stored with the table that `reader` picks from."""
        return any(other.inputs[0] is reader.inputs[0] for other in self.tied.values())

    def weights_of(self, op: Op, bits: int) -> StoredWeights:
        layer = FloatContraction(op)
        if op in self.tied and bits > PACKED_BITS:
            return as_layer_weights(self.tied[op], bits)
        if bits != PACKED_BITS and not layer.is_convolution:
            return self._nearest(layer, bits)
        key = weights_key(op), bits
        if key not in self._kept and bits == PACKED_BITS:
            self._kept[key] = self._nearest(layer, bits)
        return self._kept.get(key) or self._nearest(layer, bits)

    def keep(self, layer: FloatContraction, bits: int, weights: StoredWeights) -> None:
        self._kept[weights_key(layer.op), bits] = weights

    def _nearest(self, layer: FloatContraction, bits: int) -> StoredWeights:
        return round_weights(layer.weights, tuple(layer.channels), bits, self.group_size, self.powers_of_two)


class Gptq:
    """One pass of GPTQ: for weights of four bits, and for the kernels of convolutions with quantized activations."""

    def __init__(self, bits: Mapping[Op, int]) -> None:
        """`bits` has the layers that may gain by it. A kernel that is shared is rounded plainly."""
        layers = [layer for layer in map(FloatContraction, bits) if layer.weight_side is not None]
        self._bits = bits
        self._windows = {
            layer: WindowCovariance(layer)
            for layer in layers
            if has_small_window(layer) and len(users(layer.weight_edge.value)) == 1
        }
        readers: defaultdict[Hashable, list[FloatContraction]] = defaultdict(list)
        for layer in layers:
            if bits[layer.op] == PACKED_BITS and is_dense(layer):
                readers[weights_key(layer.op)].append(layer)
        self._dense: defaultdict[tuple[tuple[Value, Dims], ...], list[FloatContraction]] = defaultdict(list)
        """One layer for each matrix, by the values that the matrix meets and their summed dimensions."""
        for same in readers.values():
            inputs = ((edge.value, layer.contracted(edge.side)) for layer in same for edge in layer.activations)
            self._dense[tuple(dict.fromkeys(inputs))].append(same[0])
        spool = Spool()
        self._rows = {inputs: InputRows(spool) for inputs in self._dense}

    def watchers(self) -> Iterator[tuple[Value, Watcher]]:
        for layer, covariance in self._windows.items():
            yield layer.op.inputs[0], covariance.add
        for inputs, rows in self._rows.items():
            for value, dims in inputs:
                yield value, partial(rows.add, dims)

    def round(self, rounder: Rounder, reached: set[Value]) -> None:
        for layer, covariance in self._windows.items():
            if layer.op.output in reached:
                bits = self._bits[layer.op]
                rounder.keep(layer, bits, covariance.rounded(rounder.weights_of(layer.op, bits)))
        for inputs, layers in self._dense.items():
            nearest = [rounder.weights_of(layer.op, PACKED_BITS) for layer in layers]
            for layer, weights in zip(layers, self._rows[inputs].rounded(layers, nearest), strict=True):
                rounder.keep(layer, PACKED_BITS, weights)
