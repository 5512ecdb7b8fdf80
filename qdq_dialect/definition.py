"""Whether an op is as its IRDL definition declares: the counts and kinds of operands, results and properties.

xDSL's own check does the same many times slower, and its messages spell out whole constraints.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from xdsl.irdl import BaseAttr, OptionalDef, RangeLengthConstraint, RangeOf, VariadicDef

from qdq_dialect.ir import Op, Value
from qdq_dialect.kind import Kind


class _Field(NamedTuple):
    name: str
    kind: Kind[Any] | None
    is_variadic: bool
    is_optional: bool


def _fields(definitions: Any) -> list[_Field]:
    fields = []
    for name, definition in definitions:
        kind = getattr(definition, "constr", None)
        kind = kind.constraint if isinstance(kind, RangeLengthConstraint) else kind
        kind = kind.constr if isinstance(kind, RangeOf) else kind
        if isinstance(kind, BaseAttr) and not isinstance(kind, Kind):
            kind = Kind(kind.attr, f"of the class {kind.attr.__name__}", lambda _: True)
        is_variadic, is_optional = isinstance(definition, VariadicDef), isinstance(definition, OptionalDef)
        fields.append(_Field(name, kind if isinstance(kind, Kind) else None, is_variadic, is_optional))
    return fields


@cache
def _declared(op_class: type[Op]) -> tuple[list[_Field], ...]:
    definition = op_class.get_irdl_definition()
    parts = definition.operands, definition.results, definition.regions, definition.properties.items()
    return tuple(map(_fields, parts))


def check_definition(op: Op) -> None:
    operands, results, regions, properties = _declared(type(op))
    _check_values(op, "operands", op.inputs, operands)
    _check_values(op, "results", op.outputs, results)
    _spread(op, "regions", len(op.regions), regions)
    for field in properties:
        if field.name in op.properties:
            _check_kind(op, field, op.properties[field.name])
        elif not field.is_optional:
            raise op.fault("", f"the attribute {field.name} is missing")
    if unknown := op.properties.keys() - {field.name for field in properties}:
        raise op.fault("", f"there is no property {min(unknown)}")


def _spread(op: Op, noun: str, count: int, fields: list[_Field]) -> list[_Field]:
    """The field of each of `count` items. Variadic fields share equally what the others leave."""
    variadic = sum(field.is_variadic for field in fields)
    fixed = len(fields) - variadic
    each, left_over = divmod(count - fixed, variadic) if variadic else (0, count - fixed)
    if left_over or each < 0:
        expected = (
            f"{fixed} and a multiple of {variadic}" if variadic > 1 else f"at least {fixed}" if variadic else fixed
        )
        raise op.fault("", f"the number of {noun} is {count}, not {expected}")
    return [field for field in fields for _ in range(each if field.is_variadic else 1)]


def _check_values(op: Op, noun: str, values: Sequence[Value], fields: list[_Field]) -> None:
    for field, value in zip(_spread(op, noun, len(values), fields), values, strict=True):
        _check_kind(op, field, value.type)


def _check_kind(op: Op, field: _Field, attr: object) -> None:
    if field.kind is not None and not field.kind.accepts(attr):
        raise op.fault("", f"{field.name} must be {field.kind.description}, not {attr}")
