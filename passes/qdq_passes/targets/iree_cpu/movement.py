"""Forms of data movement that IREE refuses, or runs slowly."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import ScalarType, i1, i8
from qdq_dialect.ir import Op, Value, producer, shape_of, type_of, users
from qdq_passes.rewriting import Benefit, Builder, Declined, Expr
from qdq_passes.rewriting.patterns import Workaround
from qdq_passes.targets.iree_cpu.base import IREE_3_14, goes_into_barrier, rebuilt

_RESHAPING = (hlo.BroadcastInDimOp, hlo.ReshapeOp, hlo.TransposeOp)


class ReverseAsSigned(Workaround[hlo.ReverseOp, None]):
    """IREE refuses to reverse unsigned integers, so their bits are reversed as signed ones."""

    root = hlo.ReverseOp
    benefit = Benefit.INTEGER - 1  # those of fewer than 8 bits become signed bytes
    needed_by = IREE_3_14

    def match(self, op: hlo.ReverseOp) -> Declined | None:
        return None if type_of(op.output).stored.is_unsigned else Declined("the elements are not unsigned")

    def rewrite(self, op: hlo.ReverseOp, found: None, build: Builder) -> Expr:
        unsigned = type_of(op.output).stored
        signed = build.expr(op.operand).apply(hlo.BitcastConvertOp, element=ScalarType.integer(unsigned.bits))
        return signed.reverse(op.dimensions.data).apply(hlo.BitcastConvertOp, element=unsigned)


class ExplicitIndexVector(Workaround[hlo.GatherOp, None]):
    """IREE vectorizes a lookup in a table only if the indices have a dimension for the index vector."""

    root = hlo.GatherOp
    needed_by = IREE_3_14

    def match(self, op: hlo.GatherOp) -> Declined | None:
        indices = type_of(op.start_indices)
        if type_of(op.operand).rank != 1 or op.dimension_numbers.data.index_vector_dim != indices.rank:
            return Declined("it is not a lookup with an implicit index vector")
        if not indices.is_static or indices.rank == MAX_RANK:
            return Declined("the indices are dynamic, or cannot have another dimension")
        return None

    def rewrite(self, op: hlo.GatherOp, found: None, build: Builder) -> Expr:
        vectors = build.expr(op.start_indices).reshape([*shape_of(op.start_indices), 1])
        return rebuilt(op, [op.operand, vectors], build)


class IsolateSharedReshape(Workaround[Op, None]):
    """IREE fails on a reshape whose several users it merges into one.

    It moves unary ops above broadcasts, and its CSE then merges the equal ones. That leaves the reshape with one
    unary user, and IREE swaps the two in the middle of a dialect conversion, which breaks the types of later ops.
    It makes such reshapes itself, of a gather and of a broadcast that repeats nothing.
    """

    root = (*_RESHAPING, hlo.GatherOp)
    benefit = Benefit.INTEGER - 2  # after the rewrites that change the op
    needed_by = IREE_3_14

    def match(self, op: Op) -> Declined | None:
        if isinstance(op, hlo.BroadcastInDimOp) and type_of(op.operand).size != type_of(op.output).size:
            return Declined("it repeats elements")
        readers = users(op.output)
        while len(readers) == 1 and (_is_unary(readers[0]) or isinstance(readers[0], _RESHAPING)):
            readers = users(readers[0].output)
        readers = _past_reshaping(readers)
        kinds = {(type(reader), type_of(reader.output).stored) if _is_unary(reader) else None for reader in readers}
        if len(readers) < 2 or len(kinds) > 1 or None in kinds:
            return Declined("its users are not one unary op several times")
        return None

    def rewrite(self, op: Op, found: None, build: Builder) -> Expr:
        return rebuilt(op, op.inputs, build).barrier()


def _is_unary(op: Op) -> bool:
    return isinstance(op, hlo.ElementwiseOp) and len(op.inputs) == 1


def _past_reshaping(ops: list[Op]) -> list[Op]:
    """`ops`, with each broadcast, reshape or transpose replaced by the ops that read its elements."""
    found, pending = [], list(ops)
    while pending:
        op = pending.pop()
        if isinstance(op, _RESHAPING):
            pending += users(op.output)
        else:
            found.append(op)
    return found


class MaskInBytes(Workaround[hlo.ElementwiseOp, None]):
    """IREE cannot pack booleans, which it tries for a mask that the kernel of a dot has to load.

    So a mask is stored as bytes, and compared with zero where it is used.
    """

    root = hlo.ElementwiseOp
    needed_by = IREE_3_14

    def match(self, op: hlo.ElementwiseOp) -> Declined | None:
        if not any(map(_is_loaded_mask, op.inputs)):
            return Declined("it loads no mask")
        return Declined("it is what stores the mask as bytes") if _stores_bytes(op) else None

    def rewrite(self, op: hlo.ElementwiseOp, found: None, build: Builder) -> Expr:
        operands = [_in_bytes(x, build).compare("NE", 0) if _is_loaded_mask(x) else x for x in op.inputs]
        return rebuilt(op, operands, build)


def _is_loaded_mask(value: Value) -> bool:
    """Whether `value` is several booleans that are not computed in place by an elementwise op."""
    type, source = type_of(value), producer(value)
    is_splat = isinstance(source, hlo.ConstantOp) and source.value.is_splat
    is_mask = type.element is i1 and type.is_static and type.size > 1
    return is_mask and not is_splat and not isinstance(source, hlo.ElementwiseOp)


def _stores_bytes(op: Op) -> bool:
    return isinstance(op, hlo.ConvertOp) and goes_into_barrier(op.output)


def _in_bytes(mask: Value, build: Builder) -> Expr:
    """The mask as bytes, converted before it is broadcast, so that no more is stored than was."""
    moves = []
    move = producer(mask)
    while isinstance(move, _RESHAPING):
        moves.append(move)
        mask = move.inputs[0]
        move = producer(mask)
    stored = build.expr(mask).to(i8).barrier()
    for move in reversed(moves):
        stored = build.expr(build.like(move, [stored], [type_of(move.output).with_element(i8)]).output)
    return stored
