"""`qdq-lower`: the whole route, in phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import walk
from qdq_passes.pipelines.group import Group
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.rewriting import Lowering
from qdq_passes.rewriting.passes import Journal, Pass
from qdq_passes.targets.built_in import Target, check_target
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
class Lower(Pass):
    """From any quantized form to the best plain StableHLO."""

    name: ClassVar[str] = "qdq-lower"

    target: Target = "portable"
    integer_only: bool = False
    strip_bits: int | None = None
    quantized_io: bool = False
    patterns: Sequence[Lowering[Any]] = ()

    def __post_init__(self) -> None:
        check_target(self.target)

    def prepare(self, module: ModuleOp, journal: Journal | None = None) -> None:
        """The phases before legalization. They leave quantized ops and fused layers."""
        # Inlining comes first, so that the importer sees weights that are passed to a call.
        phases: list[Pass] = [Inline(), Import(), DecomposeAttention()]
        if self.integer_only:  # otherwise composites stay, for back ends that have kernels for them
            phases.append(Inline(composites=True))
        phases += [] if self.strip_bits is None else [Strip(self.strip_bits)]
        for phase in (*phases, Fold(), SinkDequantize(), Fold()):
            phase.run(module, journal)
        if self.quantized_io:
            moved = move_quantization_out(module)
            if journal is not None:
                journal.moved_parameters += moved
        Group(self.target, self.integer_only).run(module, journal)

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        if self.integer_only and journal is None:
            journal = Journal()  # an error quotes the reasons that grouping records
        _remove_notes(module)
        self.prepare(module, journal)
        LegalizeQuantToMath(self.target, self.integer_only, self.patterns).run(module, journal)
        keep_channels_last(module)
        merge_equal_ops(module)
        remove_dead_ops(module)


def _remove_notes(module: ModuleOp) -> None:
    """The `qdq.*` attributes, in which the quantizer tells a report what it did, mean nothing to a back end."""
    for op in walk(module):
        if op.attributes:
            op.attributes = {name: value for name, value in op.attributes.items() if not name.startswith("qdq.")}
