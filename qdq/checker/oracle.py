"""The numerical contract as code: the least and the greatest right answer for each element of a function's results.

Each op is computed in `f64` on real values, and then again with its operands and its result moved by a few units in
the last place. No lowering takes part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import partial
from math import prod

import numpy as np
from xdsl.ir import Block

from qdq.checker import chips, op_kinds
from qdq.checker.bounds import Bounds, corners_of
from qdq.checker.stepwise import fold_bounds
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_real
from qdq_dialect.core.scalars import Array, ScalarType, f32, f64
from qdq_dialect.fused import BlockDequantizeOp, BlockQuantizeOp, FusedOp
from qdq_dialect.interpreter import evaluate
from qdq_dialect.interpreter.blocks import rounded_steps, steps_of
from qdq_dialect.interpreter.custom_calls import has_reference
from qdq_dialect.interpreter.elements import convert, load, store
from qdq_dialect.ir import Op, Value, blocks_of, clone, element_of, ops_of, producer, set_type, type_of, walk
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.traits import Contraction, SumsProducts
from qdq_passes.rewriting import Chip

_SLACK_OF_F32 = 2.0**-21
_SLACK = {"f16": 2.0**-9, "bf16": 2.0**-6, "f32": _SLACK_OF_F32, "f64": _SLACK_OF_F32}
_ROUNDING_OF_F32 = 2.0**-24
"""What each term may add to the error of a sum that is made in floats."""
_SLACK_OF_F8 = 2.0**-1
_GENERAL_TERMS = 8
"""An op whose terms are not known may be off by this many times the slack of its greatest result."""


class Leeway(Enum):
    """What a lowering of several ops may do with the quantized values between them."""

    NONE = auto()
    FEWER_ROUNDINGS = auto()
    """Keep one unrounded, as a layer that rounds once does. It still saturates, since that is how a ReLU is spelled."""
    NO_SATURATION = auto()
    """Keep it unsaturated too. That is wrong, and serves only to name the fault."""


class Oracle:
    """For a function without calls. If `lenient`, an op need only be as accurate as its expressed type."""

    def __init__(
        self, function: FuncOp, lenient: bool = False, leeway: Leeway = Leeway.NONE, chip: Chip | None = None
    ) -> None:
        self._block, self._lenient, self._leeway, self._chip = function.block, lenient, leeway, chip
        self._is_dyadic = leeway is Leeway.NONE and op_kinds.is_dyadic(function)
        self._scales_up = chip is not None and chips.may_scale_up(function)
        self._copies_in_f64: dict[Op, Op] = {}
        self._on_constants = _ops_on_constants(function)
        self._constants: dict[Op, list[Bounds]] = {}

    def __call__(self, arguments: Sequence[Array]) -> list[Bounds]:
        """The bounds of a quantized result are stored integers."""
        given = [Bounds.at(_real(x, value)) for x, value in zip(arguments, self._block.args, strict=True)]
        with np.errstate(all="ignore"):
            results = self._run(self._block, {}, given)
            types = map(type_of, ops_of(self._block)[-1].inputs)
            return [
                Bounds(*(np.rint(_steps(x, type)) for x in bounds)) if type.has_quantized else bounds
                for bounds, type in zip(results, types, strict=True)
            ]

    def _run(self, block: Block, values: dict[Value, Bounds], arguments: Sequence[Bounds] = ()) -> list[Bounds]:
        values.update(zip(block.args, arguments, strict=False))
        *ops, end = ops_of(block)
        for op in ops:
            if op.outputs:
                values.update(zip(op.outputs, self._results(op, values), strict=True))
        return [values[value] for value in end.inputs]

    def _results(self, op: Op, values: dict[Value, Bounds]) -> list[Bounds]:
        operands = [values[value] for value in op.inputs]
        if isinstance(op, FusedOp):
            return self._run(op.body.block, {}, operands)
        if op.name in op_kinds.BRANCHES:
            selector = int(operands[0].exact)
            index = selector if op.mnemonic == "case" else 1 - selector  # the first region of an `if` is for true
            return self._run(op.regions[index if 0 <= index < len(op.regions) else -1].block, values)
        if op.name == "stablehlo.while":
            while self._run(op.regions[0].block, values, operands)[0].exact:
                operands = self._run(op.regions[1].block, values, operands)
            return operands
        if op.name == "stablehlo.compare":
            operands = _as_compared(op, operands)
        if op.name == "stablehlo.get_dimension_size" and operands[0].exact.ndim > type_of(op.inputs[0]).rank:
            operands = [Bounds.at(operands[0].exact[0, ...])]  # the leading axis is of runs, and no dimension
        if op not in self._on_constants:
            return self._bounds(op, operands)
        if op not in self._constants:
            self._constants[op] = self._bounds(op, operands)
        return self._constants[op]

    def _bounds(self, op: Op, operands: list[Bounds]) -> list[Bounds]:
        if not operands:
            return self._as_specified(op, ())
        if op.name == "stablehlo.bitcast_convert" or has_reference(op) or not any(map(is_real, op.inputs + op.outputs)):
            specified = self._as_specified(op, [x.exact for x in operands])
            ends = [self._as_specified(op, [x[end] for x in operands]) for end in (1, 2) if not _are_points(operands)]
            return [
                Bounds.around(x.exact, (end[i].exact for end in ends)) if ends else x for i, x in enumerate(specified)
            ]
        slack = 0 if op_kinds.is_exact(op) else self._slack(op)
        if isinstance(op, BlockQuantizeOp):
            return [_quantized_in_blocks(op, operands, slack)]
        if isinstance(op, BlockDequantizeOp):
            return [self._rounded(_within_corners(partial(self._compute, op), operands), type_of(op.output), slack)]
        if not slack:
            return self._unrounded(op, operands, slack)
        if op_kinds.combined_operands(op):
            return self._combined(op, operands, slack)
        results = self._unrounded(op, operands, slack)
        return [self._rounded(x, type_of(v), slack) for x, v in zip(results, op.outputs, strict=True)]

    def _combined(self, op: Op, operands: list[Bounds], slack: float) -> list[Bounds]:
        """The results of an op that combines elements with a body. They pass through the types of the body."""
        body_types, converted = op_kinds.body_types(op), list(operands)
        for position, index in op_kinds.combined_operands(op).items():
            converted[position] = self._recast(
                operands[position], type_of(op.inputs[position]), body_types[index], slack
            )
        if op_kinds.rounds_each_step(op):
            results = fold_bounds(op, converted, partial(self._run, op.regions[-1].block, {}))
        else:
            unrounded = zip(self._unrounded(op, converted, slack, before_conversion=operands), body_types, strict=True)
            results = [self._rounded(x, type, slack) for x, type in unrounded]
        return [
            self._recast(x, type, type_of(result), slack)
            for x, type, result in zip(results, body_types, op.outputs, strict=True)
        ]

    def _recast(self, bounds: Bounds, source: TensorType, destination: TensorType, slack: float) -> Bounds:
        if source.element is destination.element:
            return bounds
        if not (destination.has_quantized or destination.stored.is_float):
            return Bounds(*(store(x, destination) for x in bounds))
        return self._rounded(bounds, destination, slack)

    def _slack(self, op: Op) -> float:
        """How far, as a part of their size, the operands and the results of `op` may be moved."""
        values = (*op.inputs, *op.outputs, *(argument for block in blocks_of(op) for argument in block.args))
        elements = [element_of(value) for value in values if is_real(value)]
        floats = [getattr(e, "expressed", e) for e in elements if self._lenient or not e.has_quantized]
        slack = max((_SLACK.get(str(element), _SLACK_OF_F8) for element in floats), default=_SLACK_OF_F32)
        return slack if self._chip is None else slack + chips.multiplier_error(self._chip)

    def _as_specified(self, op: Op, reals: Sequence[Array]) -> list[Bounds]:
        results = evaluate(op, [store(x, type_of(value)) for x, value in zip(reals, op.inputs, strict=True)])
        return [Bounds.at(_real(x, value)) for x, value in zip(results, op.outputs, strict=True)]

    def _compute(self, op: Op, operands: Iterable[Array]) -> list[Array]:
        if op not in self._copies_in_f64:
            self._copies_in_f64[op] = _copy_in_f64(op)
        return evaluate(self._copies_in_f64[op], list(operands))

    def _unrounded(
        self, op: Op, operands: list[Bounds], slack: float, before_conversion: list[Bounds] | None = None
    ) -> list[Bounds]:
        """The bounds of the results before they are rounded to their types."""
        exact = self._compute(op, (x.exact for x in operands))
        if not slack and _are_points(operands):
            return list(map(Bounds.at, exact))
        if isinstance(op, SumsProducts) or op_kinds.is_sum(op):
            return [self._sum(op, exact[0], operands, slack)]
        # The result of a conversion is moved, and that covers its operand.
        is_conversion = op.name in op_kinds.CONVERSIONS and is_real(op.output)
        moved = operands if is_conversion else [x.widened(slack) for x in operands]
        if op_kinds.leaps(op) and self._leeway is Leeway.NONE:
            pairs = zip(operands, op.inputs, strict=True)
            moved = [_on_exact_steps(x, value) or x.widened(slack) for x, value in pairs]
        if op_kinds.is_increasing(op):
            ends = [self._compute(op, (x[end] for x in moved)) for end in (1, 2)]
            return [Bounds(x, low, high) for x, low, high in zip(exact, *ends, strict=True)]
        if op_kinds.is_pointwise(op):
            return [Bounds.around(exact[0], self._corners(op, moved))]
        samples = [
            self._compute(op, (x[end if x is chosen else 0] for x in moved)) for chosen in moved for end in (1, 2)
        ]
        samples += [self._compute(op, (x[end] for x in moved)) for end in (1, 2)]
        # Ops inside a region may each round.
        samples.append([x.exact for x in self._as_specified(op, [x.exact for x in before_conversion or operands])])
        results = [Bounds.around(x, (sample[i] for sample in samples)) for i, x in enumerate(exact)]
        return [_within(x, _GENERAL_TERMS * slack * np.abs(x.exact).max(initial=0)) for x in results]

    def _corners(self, op: Op, operands: Sequence[Bounds]) -> Iterable[Array]:
        """The results of an elementwise op wherever they can be extreme, within the bounds of its operands."""
        for corner in corners_of(operands):
            yield self._compute(op, corner)[0]
        # Functions turn or leap at zero, and a remainder wherever it comes back to zero.
        crossing = [(x.low < 0) & (x.high > 0) if x.exact.dtype.kind == "f" else np.False_ for x in operands]
        for zero in (0.0, -0.0) if any(mask.any() for mask in crossing) else ():
            at_zero = [np.where(mask, zero, x.exact) for mask, x in zip(crossing, operands, strict=True)]
            yield self._compute(op, at_zero)[0]
        if op.name == "stablehlo.compare":
            lhs, rhs = operands
            can_be_equal = (lhs.low <= rhs.high) & (rhs.low <= lhs.high)
            yield self._compute(op, (np.where(can_be_equal, rhs.exact, lhs.exact), rhs.exact))[0]
        if op.name == "stablehlo.remainder":
            lhs, rhs = operands
            quotients = [np.trunc(a / b) for a in lhs[1:] for b in rhs[1:]]
            wraps, exact = np.ptp(np.broadcast_arrays(*quotients), axis=0) > 0, np.fmod(lhs.exact, rhs.exact)
            yield from (np.where(wraps, end, exact) for end in (0, np.copysign(rhs.exact, lhs.exact)))

    def _sum(self, op: Op, exact: Array, operands: Sequence[Bounds], slack: float) -> Bounds:
        """The bounds of a sum, whose error is relative to the magnitudes of its terms."""
        pairs = list(zip(operands, map(is_real, op.inputs), strict=True))
        (size,) = self._compute(op, (np.abs(x.exact) if real else x.exact for x, real in pairs))
        greatest = size
        if not _are_points(operands):
            magnitudes = (
                np.abs(x.exact) + np.maximum(x.high - x.exact, x.exact - x.low) if real else x.exact
                for x, real in pairs
            )
            (greatest,) = self._compute(op, magnitudes)
        if isinstance(op, Contraction) and any(isinstance(producer(x), BlockDequantizeOp) for x in op.inputs):
            terms = prod(operands[1].exact.shape[dim] for dim in op.geometry.rhs.summed)
            slack += terms * _ROUNDING_OF_F32
        return _within(Bounds.at(exact), greatest * (1 + slack) - size)

    def _rounded(self, bounds: Bounds, type: TensorType, slack: float) -> Bounds:
        """The bounds once they are moved by `slack` and rounded to `type`."""
        element = type.element
        if not isinstance(element, QuantizedType):
            if not element.is_float:
                return bounds
            # The type may hold nothing nearer than zero, a subnormal or an infinity.
            _, low, high = bounds.widened(slack)
            nearest = [store(x, type).astype(np.float64) for x in (low, high)]
            return Bounds(
                bounds.exact, np.asarray(np.minimum(low, nearest[0])), np.asarray(np.maximum(high, nearest[1]))
            )
        # In place, since a layer has millions of elements.
        scales, zero_points = element.parameters(type.rank)
        exact, low, high = (np.asarray(x / scales) for x in bounds)
        for steps, side in ((exact, 0), (low, -slack), (high, slack)):
            if side:
                steps *= 1 + side * np.sign(steps)
            steps += zero_points + side * np.abs(zero_points)
        is_tie = (exact % 1 == 0.5) & (high - low < 0.5) if self._is_dyadic else None
        if self._chip is not None:
            low -= chips.error_before_rounding(self._chip)
            high += chips.error_before_rounding(self._chip)
        if is_tie is not None:
            least, greatest = (
                (exact, exact)
                if self._chip is None
                else chips.tie_results(exact, zero_points, self._chip, self._scales_up)
            )
            low, high = np.where(is_tie, least, low), np.where(is_tie, greatest, high)
        for steps in (exact, low, high):
            np.rint(np.clip(steps, element.storage_min, element.storage_max, out=steps), out=steps)
            steps -= zero_points
            steps *= scales
        if self._leeway is Leeway.NONE:
            return Bounds(exact, low, high)
        unrounded = list(bounds.widened(slack)[1:])
        if self._leeway is Leeway.FEWER_ROUNDINGS:
            ends = [(end - zero_points) * scales for end in (element.storage_min, element.storage_max)]
            unrounded = [np.clip(x, *ends) for x in unrounded]
        return Bounds.around(exact, (low, high, *unrounded))


def _within_corners(function: Callable[[Iterable[Array]], Sequence[Array]], operands: Sequence[Bounds]) -> Bounds:
    """The bounds of a function of one result that is monotonic in each operand."""
    (exact,) = function(x.exact for x in operands)
    if _are_points(operands):
        return Bounds.at(exact)
    return Bounds.around(exact, (function(corner)[0] for corner in corners_of(operands)))


def _quantized_in_blocks(op: BlockQuantizeOp, operands: Sequence[Bounds], slack: float) -> Bounds:
    def steps(arrays: Iterable[Array]) -> list[Array]:
        real, *parameters = arrays
        return [steps_of(real, op.block_shape.data, *parameters)]

    unrounded = _within_corners(steps, [x.widened(slack) for x in operands]).widened(slack)
    return Bounds(*(store(rounded_steps(x, op.limits.data), type_of(op.output)) for x in unrounded))


def _as_compared(op: Op, operands: list[Bounds]) -> list[Bounds]:
    """The operands of a comparison, with no slack on a dequantized value that is held against an exact one.

    A mask that was quantized is compared with 1, and there a last place decides the whole answer.
    """
    compared = list(operands)
    for side, value in enumerate(op.inputs):
        source = op_kinds.dequantized_from(value)
        if source is not None and not source.is_per_axis and operands[1 - side].is_point:
            steps = [np.rint(x / source.scale) for x in operands[side]]
            floats = [x for each in steps for x in _dequantized(each, source.scale, type_of(value))]
            compared[side] = Bounds.around(floats[0], floats)
    return compared


def _on_exact_steps(bounds: Bounds, value: Value) -> Bounds | None:
    """`bounds` without any slack; `None` unless `value` is integers times a power of two."""
    scale = op_kinds.exact_scale(value)
    return None if scale is None else Bounds(*(np.asarray(np.rint(x / scale) * scale) for x in bounds))


def _dequantized(steps: Array, scale: float, type: TensorType) -> list[Array]:
    """What `steps * scale` can be in `type`: with the scale as it is written, in `f32`, or in `type` itself."""

    def rounded(x: Array | float, element: ScalarType) -> Array:
        return convert(np.asarray(x), element).astype(np.float64)

    elements = [f64] if type.stored is f64 else [f64, f32, type.stored]
    products = (rounded(rounded(steps, e) * rounded(scale, e), e) for e in elements)
    return [rounded(product, type.stored) for product in products]


def _ops_on_constants(function: FuncOp) -> set[Op]:
    """The ops whose results do not depend on the arguments."""
    found: set[Op] = set()
    constants: set[Value] = set()
    for op in walk(function):
        if isinstance(op, FusedOp):
            constants.update(inner for inner, x in zip(op.body.block.args, op.inputs, strict=True) if x in constants)
        elif not op.regions and constants.issuperset(op.inputs):
            found.add(op)
            constants.update(op.outputs)
    return found


def _are_points(operands: Sequence[Bounds]) -> bool:
    return all(x.is_point for x in operands)


def _within(bounds: Bounds, error: Array | float) -> Bounds:
    if bounds.exact.dtype.kind != "f":
        return bounds
    return Bounds(bounds.exact, np.asarray(bounds.low - error), np.asarray(bounds.high + error))


def _real(stored: Array, value: Value) -> Array:
    """What the elements of `value` stand for, in `f64` if they are real numbers."""
    if not is_real(value):
        return stored
    return store(load(stored, type_of(value)), type_of(value).with_element(f64))


def _steps(real: Array, type: TensorType) -> Array:
    assert isinstance(type.element, QuantizedType)
    scales, zero_points = type.element.parameters(type.rank)
    return np.asarray(real / scales + zero_points)


def _copy_in_f64(op: Op) -> Op:
    """A copy with `f64` for every real type."""
    operands = Block(arg_types=[value.type for value in op.inputs]).args
    copy = clone(op, dict(zip(op.inputs, operands, strict=True)))
    for inner in walk(copy):
        if inner.name == "stablehlo.constant" and is_real(inner.output):
            inner.properties["value"] = DenseAttr.of(_real(evaluate(inner, ())[0], inner.output))
        defined = (*inner.outputs, *(argument for block in blocks_of(inner) for argument in block.args))
        for value in filter(is_real, (*defined, *(operands if inner is copy else ()))):
            set_type(value, type_of(value).with_element(f64))
    return copy
