"""MLIR's `arith` ops, on tensors and on scalars. A scalar is an array of rank 0.

An integer has no sign of its own, so each op reads its bits as signed or as unsigned.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qdq_dialect.builtin.arith import NAMES, element_in, predicate_of, why_unreadable
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.core.scalars import Array, ScalarType
from qdq_dialect.interpreter import elementwise
from qdq_dialect.interpreter.elements import convert, from_bits, to_bits, widen
from qdq_dialect.interpreter.elementwise import Function
from qdq_dialect.interpreter.kernels import Kernel, RegionRunner, register, structural
from qdq_dialect.ir import Op, Value


def _element(value: Value) -> ScalarType:
    element = element_in(value.type)
    assert isinstance(element, ScalarType)
    return element


def _unsigned(array: Array, bits: int) -> Array:
    return to_bits(array, bits).astype(np.uint64)


def _signed(array: Array, bits: int) -> Array:
    return np.asarray(_unsigned(array, bits).astype(np.int64) << (64 - bits) >> (64 - bits))


def _float(array: Array, bits: int) -> Array:
    return widen(array)


def _ignoring_nan(choose: Function) -> Function:
    return lambda a, b: np.where(np.isnan(a), b, np.where(np.isnan(b), a, choose(a, b)))


def _ceil_divide(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


def _same(a: Array) -> Array:
    return a


_FUNCTIONS: dict[Callable[[Array, int], Array], dict[str, Function]] = {
    _float: {
        "addf": np.add,
        "subf": np.subtract,
        "mulf": np.multiply,
        "divf": np.divide,
        "remf": np.fmod,
        "negf": np.negative,
        "maximumf": elementwise.maximum,
        "minimumf": elementwise.minimum,
        "maxnumf maximumnumf": _ignoring_nan(elementwise.maximum),
        "minnumf minimumnumf": _ignoring_nan(elementwise.minimum),
        "extf truncf convertf": _same,
        "fptosi": lambda a: convert(a, ScalarType.integer(64)),
        "fptoui": lambda a: convert(a, ScalarType.integer(64, unsigned=True)),
    },
    _signed: {
        "divsi": elementwise.divide,
        "remsi": elementwise.remainder,
        "floordivsi": np.floor_divide,
        "ceildivsi": _ceil_divide,
        "maxsi": np.maximum,
        "minsi": np.minimum,
        "shrsi": np.right_shift,
        "extsi index_cast sitofp": _same,
    },
    _unsigned: {
        "addi": np.add,
        "subi": np.subtract,
        "muli": np.multiply,
        "andi": np.bitwise_and,
        "ori": np.bitwise_or,
        "xori": np.bitwise_xor,
        "shli": np.left_shift,
        "shrui": np.right_shift,
        "divui": elementwise.divide,
        "remui": elementwise.remainder,
        "ceildivui": _ceil_divide,
        "maxui": np.maximum,
        "minui": np.minimum,
        "extui trunci index_castui uitofp": _same,
    },
}
_SIMPLE = {
    name: (read, function)
    for read, functions in _FUNCTIONS.items()
    for names, function in functions.items()
    for name in names.split()
}
_EXTENDED = {
    "addui_extended": (_unsigned, operator.add),
    "subui_extended": (_unsigned, operator.sub),
    "mului_extended": (_unsigned, operator.mul),
    "mulsi_extended": (_signed, operator.mul),
}


def _results(op: Op, operands: Sequence[Array], bits: int) -> list[Any]:
    """The results as floats, or as integers of 64 bits."""
    if op.mnemonic in _SIMPLE:
        read, function = _SIMPLE[op.mnemonic]
        return [function(*(read(x, bits) for x in operands))]
    if op.mnemonic in _EXTENDED:
        read, function = _EXTENDED[op.mnemonic]
        whole = function(*(read(x, bits).astype(object) for x in operands))  # Python's integers do not wrap
        return [np.asarray(half % 2**bits, np.uint64) for half in (whole, whole >> bits)]
    predicate = predicate_of(op) or ""
    if op.mnemonic == "cmpi":
        read = _signed if predicate[0] == "s" else _unsigned
        return [getattr(operator, predicate[-2:])(*(read(x, bits) for x in operands))]
    a, b = map(widen, operands)
    is_unordered = np.isnan(a) | np.isnan(b)
    fixed = {"false": (False, False), "true": (True, True), "uno": (True, False), "ord": (False, True)}
    with_nan, without = fixed.get(predicate) or (predicate[0] == "u", getattr(operator, predicate[1:])(a, b))
    return [np.where(is_unordered, with_nan, without)]


def _run(scope: RegionRunner, op: Op, operands: Sequence[Array]) -> list[Array]:
    if op.mnemonic == "select":
        return [np.where(*operands)]
    bits = _element(op.inputs[0]).bits
    if op.mnemonic == "bitcast":
        return [from_bits(to_bits(operands[0], bits), _element(op.output))]
    results = zip(_results(op, operands, bits), map(_element, op.outputs), strict=True)
    return [convert(np.asarray(x & 1 if element.is_bool else x), element) for x, element in results]


for _name in NAMES:
    register(_name, Kernel(_run, is_elementwise=not _name.endswith("_extended"), refusal=why_unreadable))


def _why_no_constant(op: Op) -> str | None:
    value = op.get_attr_or_prop("value")
    if len(op.outputs) == 1 and isinstance(op.output.type, ScalarType):
        return None if isinstance(op.get("value"), int | float) else "its value is no number"
    if not isinstance(value, DenseAttr):
        return "its data is not in the file"
    return None if [result.type for result in op.outputs] == [value.type] else "its value is of another type"


@structural("arith.constant", _why_no_constant)
def constant(scope: RegionRunner, op: Op, operands: Sequence[Array]) -> list[Array]:
    value: Any = op.get_attr_or_prop("value")
    return [value.array if isinstance(value, DenseAttr) else convert(np.asarray(value.data), _element(op.output))]
