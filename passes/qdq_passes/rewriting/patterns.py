"""What a pattern is, and how the one for an op is chosen."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from qdq_dialect.ir import Op, Value
from qdq_passes.rewriting.builder import Builder, ConversionBuilder
from qdq_passes.rewriting.expression import Expr
from qdq_passes.rewriting.journal import Reasons

Root = TypeVar("Root", bound=Op)
Subject = TypeVar("Subject")
"""What a rule is asked about: the op itself, or for a grouping rule the place where a layer may end."""
Build = TypeVar("Build")
Found = TypeVar("Found", default=Any)
"""What `match` gives and `rewrite` takes. It may be left out, as in `Lowering[hlo.SignOp]`."""
Replacement = Expr | Value | Sequence[Expr | Value]


class Benefit(IntEnum):
    FALLBACK = 0
    INTEGER = 10
    TARGET = 20


@dataclass(frozen=True, slots=True)
class Declined:
    reason: str


class Rule(ABC, Generic[Subject, Build, Found]):
    """Replaces an op of the class, or one of the classes, `root`. Higher benefits are asked first."""

    root: type[Op] | tuple[type[Op], ...]
    benefit: int = Benefit.INTEGER

    name: str
    """As `--explain` shows it. Unless a class sets it, `SignedSum` is `signed-sum`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    def match(self, op: Subject) -> Found | Declined:
        """`Declined` with the reason, or whatever `rewrite` needs to know. It only reads."""
        return cast(Found, None)

    @abstractmethod
    def rewrite(self, op: Subject, found: Found, build: Build) -> Replacement:
        """Build the values that replace the results of `op`. It cannot decline."""


class Pattern(Rule[Root, Builder, Found]):
    """A rule for `apply_patterns`: each replacement has the type of the result that it replaces."""


class Lowering(Rule[Root, ConversionBuilder, Found]):
    """A rule for `convert`: a quantized result is replaced by its stored integers, or by another quantized value."""

    form: str | None = "integer"
    """How the replacement computes (see `Decision.form`); `None` if it leaves that to the ops that it makes."""
    takes_qdq_form = False
    """Whether it is shown an elementwise op in QDQ form as the quantized op that this means, and never a float op."""


class Workaround(Pattern[Root, Found]):
    """Replaces valid StableHLO that one back end refuses or miscomputes by a form with the same values."""

    needed_by: str
    """The back end, and its latest version that is known to need this."""


# Rules of different roots and findings, side by side in one list.
AnyRule = Rule[Any, Any, Any]
AnyPattern = Pattern[Any, Any]
AnyLowering = Lowering[Any, Any]
AnyWorkaround = Workaround[Any, Any]
Kind = TypeVar("Kind", bound=AnyRule)


class RuleSet(Generic[Kind]):
    """Rules by root and falling benefit. Among equal benefits, the one listed first is asked first."""

    def __init__(self, rules: Iterable[Kind]) -> None:
        self._rules = sorted(rules, key=lambda rule: -rule.benefit)
        self._by_root: dict[type[Op], list[Kind]] = {}

    def for_root(self, root: type[Op]) -> list[Kind]:
        """The rules for ops of the class `root`, in the order in which they are asked."""
        rules = self._by_root.get(root)
        if rules is None:
            rules = self._by_root[root] = [rule for rule in self._rules if issubclass(root, rule.root)]
        return rules

    def choose(self, op: Op, subject: object = None) -> tuple[Kind | None, Any, Reasons]:
        """The first rule that matches, what it found, and why each one before it declined."""
        reasons: Reasons = ()
        for rule in self.for_root(type(op)):
            found = rule.match(op if subject is None else subject)
            if type(found) is not Declined:
                return rule, found, reasons
            reasons += ((rule.name, found.reason),)
        return None, None, reasons


def is_users(rule: object) -> bool:
    """Whether the class of a rule or a pass is from outside qdq, whichever target holds it."""
    return not type(rule).__module__.startswith("qdq_passes.")


def as_sequence(replacement: Replacement) -> Sequence[Expr | Value]:
    return replacement if isinstance(replacement, list | tuple) else (replacement,)


def build_replacement(pattern: AnyPattern, op: Op, found: object) -> tuple[list[Value], list[Op]]:
    """Run the rewrite of a pattern that matched. Returns the values for the results of `op`, and the new ops."""
    build = Builder(op)
    values = [build.value(new) for new in as_sequence(pattern.rewrite(op, found, build))]
    build.inherit_attributes(op, values)
    return values, build.created
