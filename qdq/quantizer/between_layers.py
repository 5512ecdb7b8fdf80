"""Without floats: the types of the values that pass between layers."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence

from qdq.quantizer.algorithms.ranges import ChannelPeaks, RangeHistogram, RangeRule
from qdq.quantizer.calibration import Watcher
from qdq.quantizer.candidates import works_on_indices
from qdq.quantizer.exact_values import exact_groups
from qdq.quantizer.integer_only import BitRange, edges_between_layers, layers_of
from qdq.quantizer.placement import Reads, SharedType
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Value, parent_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.analysis.values import Edge, uses_of
from qdq_passes.layers.contractions import FloatContraction, before_rearranging, is_float_contraction
from qdq_passes.layers.kinds import LayerKind
from qdq_passes.layers.partition import Layer


class BetweenLayers:
    """The operands of all layers but contractions. Each reads the type of one value, which is the site to widen."""

    def __init__(self, module: ModuleOp, rule: RangeRule, most_bits: int) -> None:
        self._rule = rule
        layers = layers_of(module)
        self._bits = _bit_ranges(layers, most_bits)
        self.quotients = {op.output for op, side in self._bits if isinstance(op, hlo.DivideOp) and side == 1}
        """They need a type without a zero point. Rounding takes the epsilon out of a divisor, so a row of zeros gives
        0 / 0, which is stored as the integer 0."""
        values = {edge: _calibrated_value(edge) for edge in self._bits}
        self._watched = {value: value for value in values.values()}
        """The site whose histogram each value goes into."""
        self._exact: dict[Value, float] = {}
        """The sites that hold a number and its multiples exactly."""
        self._join_exact_values(layers)
        self._sites = {edge: self._watched[value] for edge, value in values.items()}
        self._most_bits: dict[Value, int] = {}
        for edge, site in self._sites.items():
            self._most_bits[site] = max(self._most_bits.get(site, 0), self._bits[edge].most)
        self.histograms = {site: RangeHistogram() for site in self._sites.values()}
        summed = {op for layer in layers if layer.kind is LayerKind.SUM for op in layer.ops}
        self._channels: dict[Value, ChannelPeaks] = {
            site: ChannelPeaks(type_of(site).shape)
            for site in module.main.block.args
            if site in self.histograms and site not in self._exact and all(e.op in summed for e in uses_of(site))
        }

    def _join_exact_values(self, layers: Sequence[Layer]) -> None:
        """Give the values of each exact group one site: the first of them."""
        ops = (op for layer in layers if layer.kind not in (LayerKind.SOFTMAX, LayerKind.NORM) for op in layer.ops)
        for group in exact_groups(ops):
            if members := [value for value in self._watched if value in group.values]:
                self._watched |= dict.fromkeys(members, members[0])
                self._exact[members[0]] = group.number

    def watchers(self) -> Iterator[tuple[Value, Watcher]]:
        yield from ((value, self.histograms[site].add) for value, site in self._watched.items())
        yield from ((site, channels.add) for site, channels in self._channels.items())

    def first_bits(self, reached: Container[Value]) -> dict[Value, int]:
        """The bits that each site needs for its own sake, before its effect is known."""
        bits = {site: self._rule.bits_for(self.histograms[site]) for site in self.histograms if site in reached}
        bits |= dict.fromkeys(self._exact.keys() & bits.keys(), 16)
        least: dict[Value, int] = {}
        for edge, site in self._sites.items():
            least[site] = min(least.get(site, 32), self._bits[edge].least)
        return {site: min(max(own, least[site]), self._most_bits[site]) for site, own in bits.items()}

    def wider_bits(self, site: Value, bits: int) -> list[int]:
        return [wider for wider in (16, 32) if bits < wider <= self._most_bits[site]]

    def reads(self, bits: Mapping[Value, int]) -> Reads:
        """Each operand gets the bits of its site, as far as its layer takes them."""
        return {
            edge: SharedType(site, self._bits[edge].nearest(bits[site]))
            for edge, site in self._sites.items()
            if site in bits
        }

    def inexact(self, reads: Reads) -> list[Edge]:
        """The operands that are whole numbers and must stay so, but whose type has no step for each."""
        return [
            edge
            for edge, shared in reads.items()
            if edge in self._sites
            and shared.value in self._exact
            and self.histograms[shared.value].is_whole
            and (type := self.special_type(shared)) is not None
            and type.scale > 1
        ]

    def special_type(self, shared: SharedType) -> QuantizedType | None:
        """The type, unless it follows from the histogram of the value alone."""
        site, expressed = shared.value, type_of(shared.value).stored
        if site in self._exact and shared.bits > 8:
            return self._rule.exact_type(self.histograms[site], shared.bits, self._exact[site], expressed)
        return self._channels[site].widest_type(expressed) if site in self._channels and shared.bits == 32 else None


def _bit_ranges(layers: Sequence[Layer], most_bits: int) -> dict[Edge, BitRange]:
    """Of each operand whose bits do not come from the precision of a contraction."""
    ranges = {}
    for edge, bits in edges_between_layers(layers).items():
        if not is_float_contraction(edge.op):
            ranges[edge] = bits._replace(most=min(bits.most, most_bits))
        elif works_on_indices(FloatContraction(edge.op)):
            ranges[edge] = BitRange(16, min(16, most_bits))
    return ranges


def _calibrated_value(edge: Edge) -> Value:
    """The value whose range the operand gets. For all that control flow carries in one place, it is the receiver."""
    owner = parent_of(edge.op) if edge.op.IS_TERMINATOR else edge.op
    if isinstance(owner, hlo.WhileOp):
        return owner.regions[0].block.args[edge.side]
    return owner.outputs[edge.side] if isinstance(owner, CONTROL_FLOW) else before_rearranging(edge.value)
