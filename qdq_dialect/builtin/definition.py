"""Whether an op is as its IRDL definition declares: the counts and kinds of operands, results and properties.

xDSL's own check does the same many times slower, and its messages spell out whole constraints.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl.ir import Attribute
from xdsl.irdl import BaseAttr, OptionalDef, RangeLengthConstraint, RangeOf, VariadicDef

from qdq_dialect.builtin.constraints import Kind
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.ir import Op, types_of


class _Layout(NamedTuple):
    values: list[tuple[str, Kind[Any]]]
    """Each operand, and then each result."""
    properties: dict[str, Kind[Any]]
    required: frozenset[str]


def check_definition(op: Op) -> None:
    try:
        layout = _layout(type(op), len(op.inputs), len(op.results), len(op.regions))
    except VerifyError as error:
        raise op.fault("", error.message) from None
    for (name, kind), actual in zip(layout.values, types_of((*op.inputs, *op.results)), strict=True):
        if not kind.accepts(actual):
            raise op.fault("", f"{name} must be {kind.description}, not {actual}")
    if not op.properties.keys() >= layout.required:
        raise op.fault("", f"the attribute {min(layout.required - op.properties.keys())} is missing")
    for name, attr in op.properties.items():
        if name not in layout.properties:
            raise op.fault("", f"there is no property {name}")
        if not layout.properties[name].accepts(attr):
            raise op.fault("", f"{name} must be {layout.properties[name].description}, not {attr}")


@lru_cache(maxsize=1024)
def _layout(op_class: type[Op], operands: int, results: int, regions: int) -> _Layout:
    definition = op_class.get_irdl_definition()
    values = _spread("operands", operands, definition.operands) + _spread("results", results, definition.results)
    _spread("regions", regions, definition.regions)
    return _Layout(
        [(name, kind_of(field.constr)) for name, field in values],
        {name: kind_of(field.constr) for name, field in definition.properties.items()},
        frozenset(name for name, field in definition.properties.items() if not isinstance(field, OptionalDef)),
    )


def _spread(noun: str, count: int, fields: Sequence[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """The field of each of `count` items. Variadic fields share equally what the others leave."""
    variadic = sum(isinstance(field, VariadicDef) for _, field in fields)
    fixed = len(fields) - variadic
    each, left_over = divmod(count - fixed, variadic) if variadic else (0, count - fixed)
    if left_over or each < 0:
        more = {0: "", 1: " or more"}.get(variadic, f" plus a multiple of {variadic}")
        raise VerifyError(f"the number of {noun} is {count}, not {fixed}{more}")
    return [(name, field) for name, field in fields for _ in range(each if isinstance(field, VariadicDef) else 1)]


def kind_of(constraint: Any) -> Kind[Any]:
    """What an IRDL constraint asks of one operand, result or property."""
    if isinstance(constraint, RangeLengthConstraint):
        constraint = constraint.constraint
    if isinstance(constraint, RangeOf):
        constraint = constraint.constr
    if isinstance(constraint, Kind):
        return constraint
    base = constraint.attr if isinstance(constraint, BaseAttr) else Attribute
    return Kind(base, f"of the class {base.__name__}", lambda _: True)
