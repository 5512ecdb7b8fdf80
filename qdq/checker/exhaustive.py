"""Every input of an elementwise function, many runs at a time along an extra leading axis."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from qdq.checker.inputs import Domain
from qdq.checker.op_kinds import is_pointwise
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import compact
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import FusedOp
from qdq_dialect.interpreter import evaluate, tosa
from qdq_dialect.interpreter.elements import convert, from_bits
from qdq_dialect.interpreter.movement import broadcast_to_dimensions
from qdq_dialect.ir import Op, Value, ops_of, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.attributes import GatherDimensionsAttr

MOST_BITS = 16
_MOST_CASES, _CASES_AT_ONCE = 1 << 26, 1 << 18


def acts_pointwise(owner: FuncOp | FusedOp, varying: Sequence[Value]) -> bool:
    """Whether each element of the results depends on the `varying` arguments only at that place."""
    reached = set(varying)
    for op in ops_of(owner.regions[0].block)[:-1]:
        if reached.isdisjoint(op.inputs) or isinstance(op, hlo.GetDimensionSizeOp):
            continue
        if isinstance(op, FusedOp):
            inner = [
                argument for argument, value in zip(op.body.block.args, op.inputs, strict=True) if value in reached
            ]
            if not acts_pointwise(op, inner):
                return False
        elif not is_pointwise(op) or isinstance(op, hlo.BitcastConvertOp):
            return False
        reached.update(op.outputs)
    return True


def _every_value(domain: Domain) -> Array:
    element = domain.type.element
    if isinstance(element, QuantizedType):
        return convert(np.arange(element.storage_min, element.storage_max + 1), element.storage)
    return from_bits(np.arange(1 << element.bits), element)


def input_batches(domains: Sequence[Domain], results: Sequence[Array]) -> tuple[int, Iterator[list[Array]]] | None:
    """The count of inputs, and batches that put each of them at each place where the function may differ.

    `results` are for arguments that are broadcasts, so they repeat along each dimension where it does not.
    """
    varying = [domain for domain in domains if not domain.is_fixed]
    if sum(domain.type.stored.bits for domain in varying) > MOST_BITS:
        return None
    tables, shape = list(map(_every_value, varying)), results[0].shape
    count = prod(map(len, tables))
    distinct = np.broadcast_shapes(*(compact(result).shape for result in results))
    repeats = tuple(size if kept == 1 else 1 for size, kept in zip(shape, distinct, strict=True))
    if count * prod(distinct) > _MOST_CASES or not prod(shape) or len(shape) == MAX_RANK:  # no axis left for runs
        return None

    def batches() -> Iterator[list[Array]]:
        runs, at_once = -(-count // prod(repeats)), max(1, _CASES_AT_ONCE // prod(shape))
        for start in range(0, runs, at_once):
            cases = np.arange(start * prod(repeats), min(start + at_once, runs) * prod(repeats)) % count
            digits = np.unravel_index(cases.reshape(-1, *repeats), tuple(map(len, tables)))
            chosen = (
                np.broadcast_to(table[digit], (len(digit), *shape)) for table, digit in zip(tables, digits, strict=True)
            )
            yield [domain.example if domain.is_fixed else next(chosen) for domain in domains]

    return count, batches()


def run_batched(function: FuncOp, arguments: Sequence[Array]) -> list[Array]:
    """Run a function without calls on arguments of which some have a leading axis of runs."""
    given = zip(function.block.args, arguments, strict=True)
    values: dict[Value, Array] = {value: convert(x, type_of(value).stored) for value, x in given}
    *ops, end = ops_of(function.block)
    for op in ops:
        operands = [values[value] for value in op.inputs]
        is_batched = [x.ndim > getattr(value.type, "rank", 1) for x, value in zip(operands, op.inputs, strict=True)]
        results = _batched(op, operands, is_batched) if any(is_batched) else evaluate(op, operands)
        values.update(zip(op.outputs, results, strict=True))
    return [values[value] for value in end.inputs]


def _batched(op: Op, operands: Sequence[Array], is_batched: Sequence[bool]) -> list[Array]:
    runs = len(operands[is_batched.index(True)])

    def one_run(index: int) -> list[Array]:
        return evaluate(op, [x[index, ...] if batched else x for x, batched in zip(operands, is_batched, strict=True)])

    if op.name in tosa.POINTWISE:
        return evaluate(op, operands)
    if is_pointwise(op):
        rank = 1 + type_of(op.output).rank
        return evaluate(
            op, [_of_rank(x, rank) if batched else x for x, batched in zip(operands, is_batched, strict=True)]
        )
    if isinstance(op, hlo.GetDimensionSizeOp):
        return one_run(0)
    if isinstance(op, hlo.GatherOp) and not is_batched[0]:
        numbers = op.dimension_numbers.data
        moved = numbers._replace(
            offset_dims=_after_runs(numbers.offset_dims),
            start_indices_batching_dims=_after_runs(numbers.start_indices_batching_dims),
            index_vector_dim=numbers.index_vector_dim + 1,
        )
        properties = op.properties | {"dimension_numbers": GatherDimensionsAttr(moved)}
        return evaluate(op.make(op.inputs, [op.output.type], properties), operands)
    if not any(is_batched[1:]) and not op.outputs[0].type.has_quantized:
        if isinstance(op, hlo.ReshapeOp | hlo.DynamicReshapeOp) or op.name == "tosa.reshape":
            return [operands[0].reshape(runs, *one_run(0)[0].shape)]
        if isinstance(op, hlo.BroadcastInDimOp | hlo.DynamicBroadcastInDimOp):
            dimensions = (0, *_after_runs(op.broadcast_dimensions.data))
            return [broadcast_to_dimensions(operands[0], (runs, *one_run(0)[0].shape), dimensions)]
    return [np.stack(column) for column in zip(*map(one_run, range(runs)), strict=True)]


def _of_rank(array: Array, rank: int) -> Array:
    return array.reshape(array.shape + (1,) * (rank - array.ndim))


def _after_runs(dimensions: Shape) -> Shape:
    return tuple(dimension + 1 for dimension in dimensions)
