"""The constants of a module that are written apart from their ops."""

from __future__ import annotations

from collections import Counter

from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.literals import MOST_LISTED, has_portable_bytes
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.limits import MAX_ALIAS_GROWTH
from qdq_dialect.ir import Op, walk

CONSTANT_OPS = ("stablehlo.constant", "arith.constant")


def constant_values(root: Op) -> list[object]:
    return [op.get_attr_or_prop("value") for op in walk(root) if op.name in CONSTANT_OPS]


def large_constants(root: Op) -> list[DenseAttr]:
    """The value of each constant that would be printed as its bytes."""
    dense = (value for value in constant_values(root) if isinstance(value, DenseAttr) and not value.is_splat)
    return [value for value in dense if value.type.size > MOST_LISTED and has_portable_bytes(value.type.stored)]


def shared_weights(module: ModuleOp) -> list[list[DenseAttr]]:
    """For each alias to write, the equal constants of several public functions that it stands for."""
    functions = [op for op in module.functions.values() if op.is_public]
    constants = [large_constants(function) for function in functions] if len(functions) > 1 else []
    holders = Counter(value for values in constants for value in set(values))
    uses: dict[DenseAttr, list[DenseAttr]] = {}
    for value in (value for values in constants for value in values if holders[value] > 1):
        uses.setdefault(value, []).append(value)
    return [
        same[start : start + MAX_ALIAS_GROWTH]
        for same in uses.values()
        for start in range(0, len(same), MAX_ALIAS_GROWTH)
    ]
