"""Runs the rewrite of a user's pattern in a region of its own, so that the program stays as it is."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error, VerifyError
from qdq_dialect.ir import (
    Op,
    Value,
    clone_region,
    erase,
    ops_of,
    producer,
    region_of,
    set_operand,
    type_of,
    walk,
)
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_dialect.verifier import verify_op
from qdq_passes.lowering.operands import stored_data
from qdq_passes.lowering.own.explaining import completed_notes, form_of
from qdq_passes.lowering.own.replacements import Match
from qdq_passes.rewriting import Chip, ConversionBuilder, Expr
from qdq_passes.rewriting.conversion import results_of, storage_type
from qdq_passes.rewriting.expression import AnyOp, Cursor
from qdq_passes.rewriting.patterns import AnyLowering
from qdq_passes.transforms.cleanup import remove_dead_ops


class AsideBuilder(ConversionBuilder):
    """Builds in a region of its own, and leaves the program as it is."""

    def __init__(self, root: Op, integer_only: bool, channels_last: bool, chip: Chip | None) -> None:
        super().__init__(root, integer_only, channels_last, chip)
        self.body = region_of()
        self.cursor = Cursor(self.body.block, None, root.location)
        self.notes = []
        self._sources: dict[Value, Value] = {}
        """For each argument of the region, the value that it stands for."""

    def stored(self, value: Value) -> Expr:
        if not value.type.has_quantized:  # a constant is `known`, so that a bias can be read at compile time
            is_static = isinstance(value.type, TensorType) and value.type.is_static
            return Expr(self, type_of(value), value, constant_array(value) if is_static else None)
        if value not in self._stored:
            if self.body.is_ancestor(value.owner):
                message = "an op that the pattern has just made has no stored integers yet; return its result instead"
                raise Error(message, self.cursor.location)
            self.bind(value, self._constant(value) or self.expr(self._argument(value, storage_type(value.type))))
        return super().stored(value)

    def like(
        self,
        op: AnyOp,
        operands: Sequence[Expr | Value],
        result_types: Sequence[Type],
        regions: Sequence[Region] | None = None,
    ) -> AnyOp:
        """As `Builder.like`, but `op` keeps its regions, and the new op gets copies."""
        copies = [clone_region(region, {}) for region in op.regions] if regions is None else regions
        return super().like(op, operands, result_types, copies)

    def close(self, results: Sequence[Expr]) -> list[Value]:
        """End the region, and give it one argument for each value of the program that it uses. Returns those values."""
        self.op(hlo.ReturnOp, results, ())
        holder = Op.make((), (), regions=[self.body])
        remove_dead_ops(holder)
        arguments: dict[Value, Value] = {}
        for op in walk(holder):
            for index, value in enumerate(op.inputs):
                if value not in arguments and not self.body.is_ancestor(value.owner):
                    arguments[value] = self._argument(value, value.type)
                if value in arguments:
                    set_operand(op, index, arguments[value])
        block = self.body.block
        for unused in [argument for argument in block.args if argument.first_use is None]:
            block.erase_arg(unused)
        return [self._sources[argument] for argument in block.args]

    def discard(self) -> None:
        """Erase all that was built, so that the program's values lose those users."""
        for op in reversed(ops_of(self.body.block)):
            erase(op)

    def _argument(self, source: Value, type: Type) -> Value:
        argument = self.body.block.insert_arg(type, len(self.body.block.args))
        self._sources[argument] = source
        return argument

    def _constant(self, value: Value) -> Expr | None:
        type, source = value.type, producer(value)
        if not (isinstance(type, TensorType) and type.is_static):
            return None
        if isinstance(source, hlo.ConstantOp):
            return self.dense(stored_data(source))
        array = constant_array(value)
        return None if array is None else self.constant(array, type.stored, type.shape)


def rewrite_aside(root: Op, op: Op, pattern: AnyLowering, found: object, build: AsideBuilder) -> Match:
    """Run the rewrite of `op`, which is `root` or stands for it, and check the types of its results."""
    spare_regions = [clone_region(region, {}) for region in op.regions]
    try:
        results = results_of(op, pattern, found, build)
    finally:
        _restore_regions(op, spare_regions)
    reads = build.close(results)
    made = ops_of(build.body.block)[:-1]
    verify_made(pattern, op, made)
    notes = completed_notes(build.notes or (), made)
    return Match(root, pattern, reads, build.body, results, notes, form_of(pattern, root, reads, made))


def verify_made(pattern: AnyLowering, op: Op, made: Sequence[Op]) -> None:
    """Raise if `pattern` made an invalid op. One with regions is left out, since their types have yet to be lowered."""
    try:
        for new in made:
            if not new.regions:
                verify_op(new)
    except VerifyError as error:
        raise Error(f"pattern {pattern.name} made an invalid op: {error.message}", op.location) from None


def _restore_regions(op: Op, spares: Sequence[Region]) -> None:
    """A rewrite may move the regions of its op to a new one. The op then gets the spare copies."""
    if len(op.regions) == len(spares) and all(region.parent is op for region in op.regions):
        for region in spares:
            region.drop_all_references()
    else:
        op.regions = tuple(spares)
        for region in spares:
            region.parent = op
