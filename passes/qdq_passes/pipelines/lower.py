"""`qdq-lower`: the whole route, in phases."""

from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect.builtin.module import ModuleOp
from qdq_passes.pipelines.group import Group
from qdq_passes.pipelines.legalize import fit_to_back_end, legalize, own_rules, translate
from qdq_passes.pipelines.notes import remove_own_attributes
from qdq_passes.rewriting.journal import Journal
from qdq_passes.transforms.cleanup import merge_equal_ops, remove_dead_ops
from qdq_passes.transforms.expand_newer_ops import ExpandNewerOps
from qdq_passes.transforms.importer.calls import refuse_leftover_calls
from qdq_passes.transforms.layout import keep_channels_last
from qdq_passes.transforms.overlapping_updates import separate_overlapping_updates


@dataclass(frozen=True)
class Lower(Group):
    """From any quantized form to the best plain StableHLO."""

    name: ClassVar[str] = "qdq-lower"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        target = self.resolved_target
        if journal is None and not target.has_float:
            journal = Journal()  # an error quotes the reasons that grouping records
        remove_own_attributes(module)
        own = own_rules(target)
        self.prepare(module, journal, own)
        legalize(module, target, journal, own)
        ExpandNewerOps().run(module)
        if target.channels_last:
            keep_channels_last(module)
        _clean_up(module)  # first, since a workaround may look at the users of an op
        refuse_leftover_calls(module)
        separate_overlapping_updates(module)
        if fit_to_back_end(module, target):
            _clean_up(module)
        translate(module, target)


def _clean_up(module: ModuleOp) -> None:
    """CSE, then remove what is dead."""
    merge_equal_ops(module)
    remove_dead_ops(module)
