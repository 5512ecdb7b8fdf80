"""A pattern's replacement, the op that holds it through grouping, and the step that puts it in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Region
from xdsl.irdl import irdl_op_definition

from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import (
    Op,
    Value,
    clone_region,
    types_of,
)
from qdq_passes.lowering.integer_only import REPLACED
from qdq_passes.rewriting import ConversionBuilder, Expr, Lowering
from qdq_passes.rewriting.arithmetic_notes import Note
from qdq_passes.rewriting.builder import inline_block
from qdq_passes.rewriting.journal import Reasons
from qdq_passes.rewriting.patterns import AnyLowering


@dataclass(eq=False)
class Match:
    """What one pattern made of one op."""

    root: Op
    pattern: AnyLowering
    reads: list[Value]
    """The values of the program that the replacement uses."""
    body: Region
    """The replacement. It has an argument for each of `reads`: the value itself, or its stored integers."""
    results: list[Expr]
    notes: list[Note]
    form: str | None
    declined: Reasons = ()
    covered: list[Op] = field(default_factory=list)
    """The other ops that nothing needs any more."""

    @property
    def source_ops(self) -> list[Op]:
        """The ops of the source that are covered, also by way of an earlier match."""
        ops = []
        for op in self.covered:
            ops += [op.match.root, *op.match.source_ops] if isinstance(op, ReplacedOp) else [op]
        return ops

    def as_op(self, operands: Sequence[Value]) -> ReplacedOp:
        """An op to stand in the place of the root. `operands` stand for `reads`."""
        root, regions = self.root, [clone_region(self.body, {})]
        types, attributes = types_of(root.outputs), dict(root.attributes)
        return ReplacedOp.make(operands, types, {"match": self}, regions, root.location, attributes)


@irdl_op_definition
class ReplacedOp(FusedOp):
    """Keeps other rules away from a replacement. It lives inside one pass, and is never printed or verified."""

    name = REPLACED

    @property
    def match(self) -> Match:
        found: Match = self.properties["match"]
        return found

    @property
    def has_effects(self) -> bool:
        return self.match.root.has_effects


class PutInPlace(Lowering[ReplacedOp, None]):
    """Copies a replacement out of its region, under the name of the pattern that made it."""

    def __init__(self, match: Match) -> None:
        self.name, self.form = match.pattern.name, match.form

    def rewrite(self, op: ReplacedOp, found: None, build: ConversionBuilder) -> list[Expr]:
        block = op.body.block
        arguments = [
            operand if argument.type is operand.type else build.stored(operand).value
            for argument, operand in zip(block.args, op.inputs, strict=True)
        ]
        values = inline_block(block, build, arguments)
        if build.notes is not None:
            build.notes += op.match.notes
        results = zip(op.match.results, values, strict=True)
        return [Expr(build, old.type, new, old.known).within_union([old]) for old, new in results]
