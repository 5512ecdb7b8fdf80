"""Each op of integer StableHLO in TOSA's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import without_repeats
from qdq_dialect.core.scalars import ScalarType, i1, i32
from qdq_dialect.ir import Op, shape_of, type_of
from qdq_passes.analysis.movement import is_lookup, reducer_of
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.targets.tosa import elementwise, movement, patterns, products, reductions
from qdq_passes.targets.tosa.elementwise import PROPAGATE, add, apply, as_tensor, converted, multiply
from qdq_passes.targets.tosa.graph import Graph
from qdq_passes.targets.tosa.tensors import Operand, Tensor, bounds_of, inverse

_ON_INTEGERS: dict[type[Op], str] = {
    hlo.SubtractOp: "sub",
    hlo.DivideOp: "intdiv",
    hlo.AbsOp: "abs",
    hlo.CountLeadingZerosOp: "clz",
    hlo.AndOp: "bitwise_and",
    hlo.OrOp: "bitwise_or",
    hlo.XorOp: "bitwise_xor",
    hlo.NotOp: "bitwise_not",
    hlo.MaximumOp: "maximum",
    hlo.MinimumOp: "minimum",
    hlo.ShiftLeftOp: "logical_left_shift",
    hlo.ShiftRightLogicalOp: "logical_right_shift",
    hlo.ShiftRightArithmeticOp: "arithmetic_right_shift",
}
_ON_BOOLEANS: dict[type[Op], str] = {
    **dict.fromkeys((hlo.AndOp, hlo.MinimumOp, hlo.MultiplyOp), "logical_and"),
    **dict.fromkeys((hlo.OrOp, hlo.MaximumOp, hlo.AddOp), "logical_or"),
    hlo.XorOp: "logical_xor",
    hlo.NotOp: "logical_not",
}
_PROPERTIES: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("maximum", "minimum"), {"nan_mode": PROPAGATE}),  # noqa: RUF024
    "arithmetic_right_shift": {"round": False},
}
_COMPARISONS = {
    "EQ": "equal",
    "NE": "equal",
    "GT": "greater",
    "LT": "greater",
    "GE": "greater_equal",
    "LE": "greater_equal",
}


def translated(graph: Graph, op: Op, operands: list[Operand]) -> Tensor:
    """The one result of `op`, in a type that may be wider than its own."""
    if type(op) in _RULES:
        return _RULES[type(op)](graph, op, *operands)
    if isinstance(op, hlo.ElementwiseOp):
        return _arithmetic(graph, type(op), operands, type_of(op.output).stored)
    raise Unfit("TOSA has no such op")


def _number(x: Operand) -> int | None:
    return None if isinstance(x, Tensor) or without_repeats(x).size != 1 else int(x.flat[0])


def _known(x: Operand, what: str) -> int:
    if (number := _number(x)) is None:
        raise Unfit(f"TOSA needs a constant for {what}")
    return number


def _arithmetic(graph: Graph, kind: type[Op], operands: list[Operand], element: ScalarType) -> Tensor:
    if element is i1 and kind in _ON_BOOLEANS:
        return apply(graph, _ON_BOOLEANS[kind], operands, i1)
    a, b = operands[0], operands[-1]
    if kind in (hlo.MaximumOp, hlo.MinimumOp):
        x, number = (a, _number(b)) if isinstance(a, Tensor) else (as_tensor(graph, b), _number(a))
        if number is not None:
            return x.clamped(*((number, max(number, x.bounds[1])) if kind is hlo.MaximumOp else (x.bounds[0], number)))
    if kind is hlo.SubtractOp and (number := _number(b)) is not None:
        return as_tensor(graph, a).plus(-number)
    if kind in _COMPOSED:
        return _COMPOSED[kind](graph, *operands)
    name = _ON_INTEGERS.get(kind)
    extends_otherwise = name == ("arithmetic_right_shift" if element.is_unsigned else "logical_right_shift")
    reads_sign_bit = name == "clz" or extends_otherwise
    if name is None or (reads_sign_bit and element is not i32):
        raise Unfit(f"TOSA has no such op on {element}")
    if "shift" in name and not isinstance(b, Tensor) and not (bounds_of(b)[0] >= 0 and bounds_of(b)[1] < 32):
        raise Unfit("TOSA shifts by 0 to 31 bits")
    return apply(graph, name, operands, **_PROPERTIES.get(name, {}))


def _remainder(graph: Graph, a: Operand, b: Operand) -> Tensor:
    return apply(graph, "sub", [a, multiply(graph, apply(graph, "intdiv", [a, b]), b)])


_COMPOSED: dict[type[Op], Callable[..., Tensor]] = {
    hlo.AddOp: add,
    hlo.MultiplyOp: multiply,
    hlo.RemainderOp: _remainder,
    hlo.NegateOp: lambda graph, x: apply(graph, "sub", [np.broadcast_to(0, x.shape), x]),
    hlo.SignOp: lambda graph, x: x.clamped(-1, 1),
}


def _repeated(x: Operand, op: Op) -> Operand:
    """An operand that may be a scalar, in the shape of the result."""
    shape = shape_of(op.output)
    return x if x.shape == shape else x.broadcast(shape, ()) if isinstance(x, Tensor) else np.broadcast_to(x, shape)


def _clamp(graph: Graph, op: Op, low: Operand, x: Operand, high: Operand) -> Tensor:
    element = type_of(op.output).stored
    raised = _arithmetic(graph, hlo.MaximumOp, [x, _repeated(low, op)], element)
    return _arithmetic(graph, hlo.MinimumOp, [raised, _repeated(high, op)], element)


def _compare(graph: Graph, op: hlo.CompareOp, a: Operand, b: Operand) -> Tensor:
    direction = op.comparison_direction.data
    result = apply(graph, _COMPARISONS[direction], [b, a] if direction.startswith("L") else [a, b], result=i1)
    return apply(graph, "logical_not", [result], i1) if direction == "NE" else result


def _select(graph: Graph, op: Op, condition: Operand, *choices: Operand) -> Tensor:
    stored, storage, offset = elementwise.in_one_type(graph, choices, type_of(op.output).stored)
    return apply(graph, "select", [_repeated(condition, op), *stored], storage).plus(offset)


def _convert(graph: Graph, op: Op, x: Tensor) -> Tensor:
    return elementwise.settled(x, i1) if type_of(op.output).stored is i1 else x


def _bitcast(graph: Graph, op: Op, x: Tensor) -> Tensor:
    if type_of(op.inputs[0]).stored.bits != type_of(op.output).stored.bits:
        raise Unfit("TOSA cannot regroup bits")
    return x


def _instruction(graph: Graph, op: hlo.CustomCallOp, *operands: Any) -> Tensor:
    name = op.call_target_name.data
    if name in (patterns.RESCALE, patterns.RESCALE_TWICE):
        x, multiplier, shift = operands
        return elementwise.rescale(as_tensor(graph, x), multiplier, shift, name == patterns.RESCALE_TWICE)
    if name == patterns.HIGH_PRODUCT:
        return multiply(graph, operands[0], operands[1], 30)
    if name == patterns.TABLE:
        return elementwise.interpolate(as_tensor(graph, operands[0]), operands[1])
    raise Unfit(f"TOSA has no @{name}")


def _gather(graph: Graph, op: hlo.GatherOp, table: Operand, indices: Operand) -> Tensor:
    if is_lookup(op) and isinstance(indices, Tensor) and not isinstance(table, Tensor):
        found = elementwise.look_up(indices, table, type_of(op.output).stored)
        if found is not None:
            return found
    return movement.gather(graph, op, as_tensor(graph, table), as_tensor(graph, indices))


def _pad(graph: Graph, op: hlo.PadOp, x: Operand, fill: Operand) -> Tensor:
    edges = op.edge_padding_low.data, op.edge_padding_high.data, op.interior_padding.data
    return movement.pad(as_tensor(graph, x), _known(fill, "its padding"), *edges)


def _starts(op: Op, starts: tuple[Operand, ...], sizes: tuple[int, ...]) -> list[int]:
    places = zip(starts, shape_of(op.inputs[0]), sizes, strict=True)
    return [min(max(_known(start, "where a slice starts"), 0), whole - size) for start, whole, size in places]


def _dynamic_slice(graph: Graph, op: Op, x: Operand, *starts: Operand) -> Tensor:
    first = _starts(op, starts, shape_of(op.output))
    return movement.cut(as_tensor(graph, x), first, np.add(first, shape_of(op.output)).tolist())


def _update(graph: Graph, op: Op, x: Operand, update: Operand, *starts: Operand) -> Tensor:
    low = _starts(op, starts, update.shape)
    high, new = (np.subtract(x.shape, update.shape) - low).tolist(), as_tensor(graph, update)
    is_new = np.pad(np.ones(update.shape, bool), list(zip(low, high, strict=True))) if low else np.ones((), bool)
    return _select(graph, op, is_new, movement.pad(new, new.filler, low, high), x)


def _convolution(graph: Graph, op: hlo.ConvolutionOp, lhs: Operand, rhs: Operand) -> Tensor:
    if op.batch_group_count.data > 1:
        raise Unfit("TOSA has no groups of the batch")
    batch, feature, spatial, kernel_in, kernel_out, taps = op.dimension_numbers.data[:6]
    kernel = rhs.transpose([kernel_out, *taps, kernel_in])
    flipped = [dim for dim, is_reversed in enumerate(op.window.reversal, 1) if is_reversed]
    kernel = movement.reverse(kernel, flipped) if isinstance(kernel, Tensor) else np.flip(kernel, tuple(flipped))
    image = as_tensor(graph, lhs).transpose([batch, *spatial, feature])
    total = products.convolve(image, kernel, op.window, op.feature_group_count.data)
    batch, feature, spatial = op.dimension_numbers.data[6:]
    return total.transpose(inverse([batch, *spatial, feature]))


def _dot(graph: Graph, op: hlo.DotGeneralOp | hlo.DotOp, lhs: Operand, rhs: Operand) -> Tensor:
    return products.dot(graph, lhs, rhs, op.dimensions)


def _reduce(graph: Graph, op: hlo.ReduceOp | hlo.ReduceWindowOp, data: Operand, initial: Operand) -> Tensor:
    kind, element = reducer_of(op), type_of(op.output).stored
    if kind is None:
        raise Unfit("its body is more than one of TOSA's reductions")
    x = converted(as_tensor(graph, data), element)
    if isinstance(op, hlo.ReduceOp):
        x = reductions.reduce_along(x, kind, op.dimensions.data)
    else:
        first = _known(initial, "its initial value")
        x = reductions.pool(x, op, kind, first, lambda a, b: _arithmetic(graph, kind, [a, b], element))
    is_neutral = element is i1 and _number(initial) == (_ON_BOOLEANS.get(kind) == "logical_and")
    return x if is_neutral else _arithmetic(graph, kind, [x, _repeated(initial, op)], element)


def _slice(graph: Graph, op: hlo.SliceOp, x: Tensor) -> Tensor:
    return movement.cut(x, op.start_indices.data, op.limit_indices.data, op.strides.data)


def _concatenate(graph: Graph, op: hlo.ConcatenateOp, *parts: Operand) -> Tensor:
    return movement.concatenate(graph, parts, op.dimension.data, type_of(op.output).stored)


_RULES: dict[type[Op], Callable[..., Tensor]] = {
    hlo.BitcastConvertOp: _bitcast,
    hlo.BroadcastInDimOp: lambda graph, op, x: x.broadcast(shape_of(op.output), op.broadcast_dimensions.data),
    hlo.ClampOp: _clamp,
    hlo.CompareOp: _compare,
    hlo.ConcatenateOp: _concatenate,
    hlo.ConvertOp: _convert,
    hlo.ConvolutionOp: _convolution,
    hlo.CustomCallOp: _instruction,
    hlo.DotGeneralOp: _dot,
    hlo.DotOp: _dot,
    hlo.DynamicSliceOp: _dynamic_slice,
    hlo.DynamicUpdateSliceOp: _update,
    hlo.GatherOp: _gather,
    hlo.PadOp: _pad,
    hlo.ReduceOp: _reduce,
    hlo.ReduceWindowOp: _reduce,
    hlo.ReshapeOp: lambda graph, op, x: x.reshape(shape_of(op.output)),
    hlo.ReverseOp: lambda graph, op, x: movement.reverse(x, op.dimensions.data),
    hlo.SelectOp: _select,
    hlo.SliceOp: _slice,
    hlo.TransposeOp: lambda graph, op, x: x.transpose(op.permutation.data),
}
