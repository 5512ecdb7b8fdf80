"""Follows the statistics of rows through the broadcasts and reshapes that line them up with the data again."""

from __future__ import annotations

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.ir import Op, Value, shape_of
from qdq_dialect.stablehlo.views import BROADCASTS, RESHAPES, broadcast_dimensions

Places = tuple[int | None, ...]
"""For each dimension of a value, the dimension of the data that it lies along; `None` where its size is one."""


def own_places(value: Value) -> Places:
    return tuple(None if size == 1 else dim for dim, size in enumerate(shape_of(value)))


def reduced_places(op: hlo.ReduceOp) -> Places:
    """Those of the result of a reduction of the data."""
    return tuple(place for dim, place in enumerate(own_places(op.inputs[0])) if dim not in op.dimensions.data)


def places_before(op: Op, places: Places) -> Places | None:
    """Those of the operand, if `op` is a broadcast, or a reshape that only adds or drops dimensions of size one."""
    if not isinstance(op, (*BROADCASTS, *RESHAPES)):
        return None
    old, new = shape_of(op.inputs[0]), shape_of(op.output)
    if isinstance(op, BROADCASTS):
        return tuple(
            None if size == 1 else places[dim] for size, dim in zip(old, broadcast_dimensions(op), strict=True)
        )
    if [size for size in old if size != 1] != [size for size in new if size != 1] or old.count(DYNAMIC) > 1:
        return None
    kept = iter(place for place, size in zip(places, new, strict=True) if size != 1)
    return tuple(None if size == 1 else next(kept) for size in old)
