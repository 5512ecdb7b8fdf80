"""Softmax and log-softmax, with the scale and the masks of their scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf, isfinite
from typing import Any, ClassVar, NamedTuple

from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr, FloatAttr, I64Array, IntAttr, UnitAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.core.scalars import Array, f64
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.fused.epilogue import are_close, is_f64_data
from qdq_dialect.ir import Op, Value, type_of
from qdq_dialect.stablehlo.constant_values import real_number

_MOST_FACTORS = 64  # of one operand in one value; each add may double their number


class Condition(NamedTuple):
    """Holds for the elements at which the boolean operands `where` are all true, and `unless` all false."""

    where: tuple[int, ...] = ()
    unless: tuple[int, ...] = ()

    @staticmethod
    def read(entries: Mapping[str, Any]) -> Condition:
        return Condition(*(entries[name].data if name in entries else () for name in Condition._fields))

    @property
    def entries(self) -> dict[str, Any]:
        return {name: I64Array(indices) for name, indices in self._asdict().items() if indices}


class Mask(NamedTuple):
    """Adds `value` to the logits wherever `condition` holds; times an operand, if it names one."""

    value: Array
    """A scalar, or without an operand any array that broadcasts. It may be infinite."""
    operand: int | None = None
    condition: Condition = Condition()

    @property
    def attribute(self) -> DictAttr:
        entries = {"value": DenseAttr.of(self.value, f64), **self.condition.entries}
        return DictAttr(entries if self.operand is None else entries | {"operand": IntAttr(self.operand)})


@irdl_op_definition
class SoftmaxOp(FusedOp):
    """The logits are `scale` times the first operand wherever `where` and `unless` keep it, plus each of the `masks`.

    So `select(keep, scores, fill)` is `where = [keep]`, and a mask of `fill` with `unless = [keep]`.
    The operands that masks name are booleans, integers or quantized biases, in the shape of the result.
    """

    name = "qdq.softmax"
    SLACK_STEPS: ClassVar[int] = 1

    dimensions = prop_def(I64Array)
    scale = prop_def(FloatAttr)
    where = opt_prop_def(I64Array)
    unless = opt_prop_def(I64Array)
    mask_attributes = opt_prop_def(ArrayAttr, prop_name="masks")
    # The result is the logarithm of the softmax.
    log = opt_prop_def(UnitAttr)
    # A row whose logits are all minus infinity gives zeros, as PyTorch's attention has it, and not NaN.
    zeroes_masked_rows = opt_prop_def(UnitAttr)

    @property
    def condition(self) -> Condition:
        """Where the scores count."""
        return Condition.read(self.properties)

    @property
    def masks(self) -> list[Mask]:
        entries = [mask.data for mask in self.get("masks", ())]
        return [
            Mask(e["value"].array, e["operand"].data if "operand" in e else None, Condition.read(e)) for e in entries
        ]

    def _check_layer(self) -> None:
        self._check_quantized("the scores", self.inputs[0], per_tensor=True)
        self._check_quantized("the result", self.output)
        self._check_result_shape("the first operand", self.inputs[0])
        self._check_row_dimensions(self.dimensions.data)
        if not isfinite(self.scale.data):
            raise self.fault("", "the scale must be finite")
        self._check_condition(self.condition)
        if not all(map(_is_mask, self.get("masks", ()))):
            raise self.fault("", "a mask has a dense f64 value, and may have an operand, where and unless")
        for mask in self.masks:
            self._check_mask(mask)
        self._check_against_region()

    def _check_mask(self, mask: Mask) -> None:
        self._check_broadcasts("the value of a mask", mask.value)
        self._check_condition(mask.condition)
        if mask.operand is None:
            return
        if not 0 <= mask.operand < len(self.inputs) or mask.value.ndim or not isfinite(mask.value):
            raise self.fault("", f"a mask with operand {mask.operand} needs such an operand, and a finite scalar value")
        operand = self.inputs[mask.operand]
        self._check_result_shape(f"operand {mask.operand}", operand)
        if not is_discrete(operand):
            self._check_quantized(f"operand {mask.operand}", operand, per_tensor=True)

    def _check_condition(self, condition: Condition) -> None:
        for index in condition.where + condition.unless:
            if not 0 <= index < len(self.inputs) or not type_of(self.inputs[index]).stored.is_bool:
                raise self.fault("", f"a condition needs a boolean operand {index}")
            if type_of(self.inputs[index]).rank:
                self._check_result_shape(f"operand {index}", self.inputs[index])

    def _check_against_region(self) -> None:
        ops = self.source_ops
        summed = {tuple(sorted(op.dimensions.data)) for op in ops if isinstance(op, hlo.ReduceOp)}
        if summed != {tuple(sorted(self.dimensions.data))}:
            raise self.fault("", f"its region must reduce along {list(self.dimensions.data)} alone")
        if any(isinstance(op, hlo.LogOp) for op in ops) != (self.log is not None):
            raise self.fault("", "log must be set exactly if its region takes a logarithm")
        tests_rows = any(isinstance(op, hlo.ReduceOp) and is_discrete(op.output) for op in ops)
        if tests_rows != (self.zeroes_masked_rows is not None):
            raise self.fault("", "zeroes_masked_rows must be set exactly if its region tests for such rows")
        exponentials = [op for op in ops if isinstance(op, hlo.ExponentialOp)]
        if len(exponentials) != 1:
            raise self.fault("", "its region must hold one exponential")
        self._check_factors(exponentials[0].operand)

    def _check_factors(self, exponent: Value) -> None:
        """That the scores, and each operand of a mask, come into `exponent` with the factors that are stated."""
        stated = {0: {self.scale.data}}
        for mask in self.masks:
            if mask.operand is not None:
                stated.setdefault(mask.operand, set()).add(float(mask.value))
        for index, factors in stated.items():
            found = _factors_of(self.body.block.args[index], self.source_ops).get(exponent, set())
            if not (_are_among(factors, found) and _are_among(found, factors)):
                what = f"operand {index}" if index else "the scores"
                raise self.fault("", f"its region scales {what} by {sorted(found)}, not by {sorted(factors)}")


def _factors_of(source: Value, ops: Sequence[Op]) -> dict[Value, set[float]]:
    """For each result of `ops`, the factors with which `source` is one of its terms, anywhere."""
    factors = {source: {1.0}}
    for op in ops:
        terms = [(x, weight) for x, weight in _weighted_operands(op) if x in factors]
        found = {weight * factor for x, weight in terms for factor in factors[x]}
        factors[op.output] = set(sorted(found)[:_MOST_FACTORS])
    return factors


def _weighted_operands(op: Op) -> list[tuple[Value, float]]:
    """The operands of a linear op, each with its factor. A product with a mask of zeros and ones has factor one."""
    match op:
        case hlo.AddOp() | hlo.ConvertOp() | hlo.UniformDequantizeOp() | hlo.ReshapeOp():
            return [(x, 1) for x in op.inputs]
        case hlo.SelectOp():
            return [(op.on_true, 1), (op.on_false, 1)]
        case hlo.SubtractOp():
            return [(op.lhs, 1), (op.rhs, -1)]
        case hlo.NegateOp():
            return [(op.operand, -1)]
        case hlo.MultiplyOp():
            return [(op.lhs, real_number(op.rhs) or 1), (op.rhs, real_number(op.lhs) or 1)]
        case hlo.DivideOp():
            return [(op.lhs, 1 / (real_number(op.rhs) or inf))]
    return []


def _are_among(numbers: set[float], others: set[float]) -> bool:
    return all(any(are_close(number, other) for other in others) for number in numbers)


def _is_mask(attribute: object) -> bool:
    if not isinstance(attribute, DictAttr) or not is_f64_data(attribute.data.get("value")):
        return False
    kinds = {"value": DenseAttr, "operand": IntAttr, "where": I64Array, "unless": I64Array}
    return all(isinstance(entry, kinds.get(name, ())) for name, entry in attribute.data.items())
