"""What each op of MLIR's `shape` and `tensor` dialects computes, in StableHLO.

A size is an i64 of rank 0, and a shape a vector of them. A constraint is an assertion, so its witness is just true.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_, mul
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import i1, i64
from qdq_dialect.ir import Op
from qdq_passes.rewriting import Builder, Expr


class Spelling(NamedTuple):
    operands: str
    """A regular expression over a letter for each: `b`oolean, `s`ize, shape `v`ector, or any other `t`ensor."""
    make: Callable[..., Expr | None]
    """From the builder, the op and its operands. It gives `None` for an op that makes no sense."""


def _witness(build: Builder, holds: Expr, message: str) -> Expr:
    build.assert_that(holds, message)
    return build.constant(True, i1)


def _shape_of(build: Builder, x: Expr) -> Expr:
    return build.expr(build.sizes(x)).to(i64) if x.rank else build.constant([], i64)


def _vector(build: Builder, parts: Sequence[Expr]) -> Expr:
    """Scalars and vectors, one after another."""
    vectors = [part.reshape([part.type.size]) for part in parts if part.type.size]
    return build.concatenate(vectors, 0) if vectors else build.constant([], i64)


def _elements(vector: Expr) -> list[Expr]:
    """One by one: XLA works out a shape from slices, and not from a reduction."""
    return [vector.slice([index], [index + 1]).reshape([]) for index in range(vector.type.size)]


def _all(build: Builder, conditions: Sequence[Expr]) -> Expr:
    parts = [part for vector in conditions for part in _elements(vector)]
    return reduce(and_, parts) if parts else build.constant(True, i1)


def _extract(build: Builder, x: Expr, *indices: Expr) -> Expr | None:
    if len(indices) != x.rank or 0 in x.shape:
        return None
    if all(index.known is not None for index in indices) and x.type.is_static:
        start = [index.bounds[0] for index in indices]
        is_inside = all(0 <= index < size for index, size in zip(start, x.shape, strict=True))
        return x.slice(start, [index + 1 for index in start]).reshape([]) if is_inside else None
    ones = (1,) * x.rank
    operands = [x, *(index.to(i64) for index in indices)]
    return build.make(hlo.DynamicSliceOp, operands, x.type.with_shape(ones), slice_sizes=ones).reshape([])


def _aligned(build: Builder, shapes: Sequence[Expr]) -> list[Expr]:
    """The shapes, with ones in front up to the greatest rank."""
    rank = max(shape.type.size for shape in shapes)
    return [_vector(build, [build.constant(1, i64, (rank - x.type.size,)), x.to(i64)]) for x in shapes]


def _broadcast(build: Builder, *shapes: Expr) -> Expr:
    """Not the maximum, since 1 and 0 give 0."""
    return reduce(lambda a, b: build.select(a.compare("EQ", 1), b, a), _aligned(build, shapes))


def _is_broadcastable(build: Builder, *shapes: Expr) -> Expr:
    result = _broadcast(build, *shapes)
    return _all(build, [x.compare("EQ", result) | x.compare("EQ", 1) for x in _aligned(build, shapes)])


def _are_equal(build: Builder, first: Expr, *others: Expr) -> Expr:
    if any(other.shape != first.shape for other in others):
        return build.constant(False, i1)
    return _all(build, [other.to(i64).compare("EQ", first.to(i64)) for other in others])


def _declared(op: Op) -> TensorType | None:
    type = op.outputs[0].type if op.outputs else None
    return type if isinstance(type, TensorType) else None


def _from_elements(build: Builder, op: Op, *elements: Expr) -> Expr | None:
    type = _declared(op)
    if type is None or type.size != len(elements) or any(x.type is not elements[0].type or x.rank for x in elements):
        return None
    return elements[0].reshape(type.shape) if len(elements) == 1 else _vector(build, elements).reshape(type.shape)


def _splat(build: Builder, op: Op, fill: Expr, *dynamic: Expr) -> Expr | None:
    type = _declared(op)
    if type is None or fill.rank or type.shape.count(DYNAMIC) != len(dynamic):
        return None
    if type.is_static:
        return fill.broadcast(type.shape, [])
    given = iter(dynamic)
    shape = _vector(build, [next(given).to(i64) if n == DYNAMIC else build.constant(n, i64) for n in type.shape])
    result = type.with_element(fill.element)
    return build.make(hlo.DynamicBroadcastInDimOp, [fill, shape], result, broadcast_dimensions=())


def _empty(build: Builder, op: Op, *dynamic: Expr) -> Expr | None:
    type = _declared(op)
    return None if type is None else _splat(build, op, build.constant(0, type.stored), *dynamic)


def _reshape(build: Builder, op: Op, x: Expr, shape: Expr) -> Expr | None:
    type = _declared(op)
    if type is None or type.rank != shape.type.size:
        return None
    return build.make(hlo.DynamicReshapeOp, [x, shape], type.with_element(x.type.element))


def _number(build: Builder, number: object) -> Expr | None:
    return build.constant(number, i64) if isinstance(number, int) else None


def _const_shape(build: Builder, op: Op) -> Expr | None:
    shape = op.get_attr_or_prop("shape")
    return build.constant(shape.array, i64) if isinstance(shape, DenseAttr) and shape.type.rank == 1 else None


def _assert(build: Builder, op: Op, holds: Expr) -> Expr:
    return _witness(build, holds, str(op.get("msg", "an assertion failed")))


def _plain(operands: str, make: Callable[..., Expr | None]) -> Spelling:
    """For an op of which only the operands matter."""
    return Spelling(operands, lambda build, op, *values: make(build, *values))


def _on_sizes(kind: type[Op]) -> Spelling:
    return _plain("ss", lambda build, a, b: a.to(i64).apply(kind, b.to(i64)))


_FAMILIES = {
    "shape.shape_of": _plain(".", _shape_of),
    "shape.const_shape": Spelling("", _const_shape),
    "shape.const_size": Spelling("", lambda build, op: _number(build, op.get("value"))),
    "shape.dim tensor.dim": _plain(".s", lambda build, x, dim: _extract(build, _shape_of(build, x), dim)),
    "shape.get_extent": _plain("vs", _extract),
    "shape.rank": _plain("v", lambda build, shape: _number(build, shape.type.size)),
    "shape.num_elements": _plain("v", lambda build, x: reduce(mul, _elements(x.to(i64)), build.constant(1, i64))),
    "shape.broadcast": _plain("v+", _broadcast),
    "shape.any": _plain("v+", lambda build, first, *others: first),
    "shape.concat shape.from_extents": _plain("[sv]*", lambda build, *xs: _vector(build, [x.to(i64) for x in xs])),
    "shape.add": _on_sizes(hlo.AddOp),
    "shape.mul": _on_sizes(hlo.MultiplyOp),
    "shape.div": _on_sizes(hlo.DivideOp),
    "shape.max": _on_sizes(hlo.MaximumOp),
    "shape.min": _on_sizes(hlo.MinimumOp),
    "shape.index_to_size shape.size_to_index": _plain("s", lambda build, size: size),
    "shape.to_extent_tensor shape.from_extent_tensor": _plain("v", lambda build, shape: shape.to(i64)),
    "shape.is_broadcastable": _plain("v+", _is_broadcastable),
    "shape.shape_eq": _plain("v+", _are_equal),
    "shape.cstr_broadcastable": _plain(
        "v+", lambda build, *xs: _witness(build, _is_broadcastable(build, *xs), "the shapes do not broadcast together")
    ),
    "shape.cstr_eq": _plain("v+", lambda build, *xs: _witness(build, _are_equal(build, *xs), "the shapes differ")),
    "shape.cstr_require cf.assert": Spelling("b", _assert),
    "shape.const_witness": Spelling("", lambda b, op: _assert(b, op, b.constant(bool(op.get("passing")), i1))),
    "shape.assuming_all": _plain("b*", lambda build, *witnesses: build.constant(True, i1)),
    "tensor.rank": _plain(".", lambda build, x: _number(build, x.rank)),
    "tensor.extract": _plain(".s*", _extract),
    "tensor.from_elements": Spelling(".*", _from_elements),
    "tensor.splat": Spelling(".s*", _splat),
    "tensor.empty": Spelling("s*", _empty),
    "tensor.reshape": Spelling(".v", _reshape),
    "tensor.cast": _plain(".", lambda build, x: x),
}
SPELLINGS = {name: spelling for names, spelling in _FAMILIES.items() for name in names.split()}


def letter_of(operand: Expr) -> str:
    """Its letter in `Spelling.operands`."""
    type = operand.type
    if not type.is_static or type.has_quantized:
        return "t"
    if operand.element.is_bool:
        return "t" if type.rank else "b"
    return "sv"[type.rank] if operand.element.is_integer and type.rank < 2 else "t"
