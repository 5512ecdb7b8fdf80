"""What a target is: all that lowering needs to know of a back end, as one value."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.ir import Op
from qdq_passes.rewriting.chip import Chip
from qdq_passes.rewriting.patterns import AnyLowering, AnyRule, AnyWorkaround, Lowering, Pattern, Rule, Workaround


@dataclass(frozen=True)
class Target:
    """A back end's own rules, and what it can run. The rules that all targets share are added by the passes."""

    name: str
    patterns: tuple[AnyLowering, ...] = ()
    """Asked before the shared patterns of the same benefit."""
    grouping_rules: tuple[AnyRule, ...] = ()
    has_float: bool = True
    """Without floats, only the quantize of an argument and the dequantize of a result may use them."""
    channels_last: bool = True
    """Lower each convolution with its channels last, and keep that layout between layers. If not, keep the source's."""
    workarounds: tuple[AnyWorkaround, ...] = ()
    """Applied to the plain StableHLO that legalization leaves."""
    why_illegal: Callable[[Op], str | None] | None = None
    """Gives the reason for each plain op that the back end cannot run. Such an op in the output is an error."""
    chip: Chip | None = None
    """The integer arithmetic to keep to. A target that has one has no floats."""
    translate: Callable[[ModuleOp], None] | None = None
    """Turns the plain StableHLO into another dialect, last of all. Its `@main` takes and gives stored integers."""

    def __post_init__(self) -> None:
        if self.chip is not None:
            object.__setattr__(self, "has_float", False)

    def without_floats(self) -> Self:
        """The integer-only form of this target."""
        return replace(self, has_float=False)

    def with_rules(self, rules: Iterable[AnyRule]) -> Self:
        """This target with more lowering patterns, grouping rules and workarounds, each before its own of that kind."""
        patterns: list[AnyLowering] = []
        workarounds: list[AnyWorkaround] = []
        grouping_rules: list[AnyRule] = []
        for rule in rules:
            if isinstance(rule, Rule):
                _check_root(rule)
            if isinstance(rule, Workaround):
                workarounds.append(rule)
            elif isinstance(rule, Lowering):
                patterns.append(rule)
            elif isinstance(rule, Rule) and not isinstance(rule, Pattern):
                grouping_rules.append(rule)
            else:
                raise Error(f"{rule!r} is not an instance of a lowering pattern, a grouping rule or a workaround")
        return replace(
            self,
            patterns=(*patterns, *self.patterns),
            grouping_rules=(*grouping_rules, *self.grouping_rules),
            workarounds=(*workarounds, *self.workarounds),
        )

    @property
    def rules(self) -> list[AnyRule]:
        """The rules of every kind, as `with_rules` takes them."""
        return [*self.patterns, *self.grouping_rules, *self.workarounds]


def _check_root(rule: AnyRule) -> None:
    root = getattr(rule, "root", None)
    try:
        issubclass(Op, root)  # type: ignore[arg-type]
    except TypeError:
        has = "no `root`" if root is None else f"the `root` {root!r}"
        raise Error(f"{rule.name} has {has}; set it to the class of the op that it replaces") from None
