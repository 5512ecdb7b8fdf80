"""`qdq-lower`: the whole route, in phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import walk
from qdq_passes.pipelines.group import Group
from qdq_passes.pipelines.legalize import fit_to_back_end, legalize
from qdq_passes.pipelines.targeted import TargetedPass
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.rewriting.patterns import AnyRule
from qdq_passes.transforms.cleanup import merge_equal_ops, remove_dead_ops
from qdq_passes.transforms.decompose_attention import DecomposeAttention
from qdq_passes.transforms.fold import Fold
from qdq_passes.transforms.importer import Import
from qdq_passes.transforms.inline import Inline
from qdq_passes.transforms.layout import keep_channels_last
from qdq_passes.transforms.quantized_io import move_quantization_out
from qdq_passes.transforms.sink import SinkDequantize
from qdq_passes.transforms.strip import Strip


@dataclass(frozen=True)
class Lower(TargetedPass):
    """From any quantized form to the best plain StableHLO."""

    name: ClassVar[str] = "qdq-lower"

    strip_bits: int | None = None
    quantized_io: bool = False
    patterns: Sequence[AnyRule] = ()
    """The caller's own, which are asked before ours of the same benefit."""

    def prepare(self, module: ModuleOp, journal: Journal | None = None) -> None:
        """Run the phases before legalization. They leave quantized ops and fused layers."""
        target = self.resolved_target
        # Inlining comes first, so that the importer sees weights that are passed to a call.
        phases: list[Pass] = [Inline(), Import(), DecomposeAttention()]
        if not target.has_float:  # otherwise composites stay, for back ends that have kernels for them
            phases.append(Inline(composites=True))
        if self.strip_bits is not None:
            phases.append(Strip(self.strip_bits))
        for phase in (*phases, Fold(), SinkDequantize(), Fold()):
            phase.run(module)  # the journal is of layers, and not of each fold
        if self.quantized_io:
            moved = move_quantization_out(module)
            if journal is not None:
                journal.moved_parameters += moved
        Group(target).run(module, journal)

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        target = self.resolved_target
        if journal is None and not target.has_float:
            journal = Journal()  # an error quotes the reasons that grouping records
        _remove_notes(module)
        self.prepare(module, journal)
        legalize(module, target, journal)
        if target.channels_last:
            keep_channels_last(module)
        merge_equal_ops(module)
        remove_dead_ops(module)
        fit_to_back_end(module, target)


def _remove_notes(module: ModuleOp) -> None:
    """The `qdq.*` attributes, in which the quantizer tells a report what it did, mean nothing to a back end."""
    for op in walk(module):
        if op.attributes:
            op.attributes = {name: value for name, value in op.attributes.items() if not name.startswith("qdq.")}
