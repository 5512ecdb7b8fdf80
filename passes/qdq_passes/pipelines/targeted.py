"""The options that the passes for a target share."""

from dataclasses import dataclass, field
from functools import cached_property

from qdq_passes.rewriting import Pass, Target
from qdq_passes.targets.names import PORTABLE, is_chip_file, target_names
from qdq_passes.targets.registry import TargetLike, resolve_target


@dataclass(frozen=True)
class TargetedPass(Pass):
    """A pass that takes a target, by name or as a value. It reads `resolved_target`, and never these options."""

    target: TargetLike = field(default=PORTABLE, metadata={"choices": target_names, "also": is_chip_file})
    integer_only: bool = False

    def __post_init__(self) -> None:
        _ = self.resolved_target  # a wrong option is an error at once

    @cached_property
    def resolved_target(self) -> Target:
        """The target with the options applied. A subclass may have the option `patterns` too."""
        return resolve_target(self.target, self.integer_only, getattr(self, "patterns", ()))
