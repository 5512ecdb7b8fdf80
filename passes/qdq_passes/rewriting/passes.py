"""What a pass is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from qdq_dialect.core.location import Location
from qdq_dialect.ir import Op
from qdq_dialect.quant import QuantizedType

if TYPE_CHECKING:
    from qdq_dialect.builtin.module import ModuleOp


@dataclass(frozen=True, slots=True)
class Decision:
    """What became of one op, and why."""

    op: str
    location: Location
    pattern: str | None
    """The pattern that won; `None` where the op was left as it is."""
    declined: tuple[tuple[str, str], ...] = ()
    """Each pattern that was asked before it, with its reason."""
    form: str = "integer"
    """How the op computes now: integer, table, weight-only, fallback or float."""
    macs: int = 0
    """The multiply-accumulates of a dot or convolution, a dynamic size counting as one."""


@dataclass
class Journal:
    """The decisions of a run, for `--explain` and for the summary of `qdq lower`."""

    decisions: list[Decision] = field(default_factory=list)
    float_ops: list[str] = field(default_factory=list)
    """The name of each op that computes in float and is part of no layer, dots and convolutions apart."""
    grouping_reasons: dict[Op, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    """For a float op that grouping left, or a fused op that it made less than integer: each rule that declined."""
    moved_parameters: list[tuple[str, QuantizedType]] = field(default_factory=list)
    """The arguments and results, such as `arg0` and `result0`, that `quantized_io` turned into integers."""


@dataclass(frozen=True)
class Pass(ABC):
    """A frozen dataclass whose fields are its options: `integer_only` is `{integer-only=true}` in a pipeline."""

    name: ClassVar[str]

    @abstractmethod
    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        """Change `module` in place."""
