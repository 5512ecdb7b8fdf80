"""Which attributes are an op's own, and their older spellings."""

from __future__ import annotations

import warnings
from functools import cache

from qdq_dialect.builtin.attributes import BoolArray, I64Array
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.location import Location
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import Attributes, Op


@cache
def declared_properties(kind: type[Op]) -> dict[str, type | None]:
    """The class of each property of an op, if it has just one."""
    return {name: getattr(slot.constr, "attr", None) for name, slot in kind.get_irdl_definition().properties.items()}


def drop_undeclared(kind: type[Op], properties: Attributes, location: Location) -> None:
    """MLIR ignores what an op does not declare between `<{` and `}>`. We also say so, as it may be misspelt."""
    declared = declared_properties(kind)
    if declared and not properties.keys() <= declared.keys():
        for name in [name for name in properties if name not in declared]:
            del properties[name]
            message = f"{kind.name} has no property '{name[:40]}', which is ignored{suggestion(name[:40], declared)}"
            warnings.warn(QdqWarning(message, location), stacklevel=1)


def move_to_properties(kind: type[Op], properties: Attributes, attributes: Attributes) -> None:
    """Move an op's own attributes from among the discardable ones to its properties."""
    declared = declared_properties(kind)
    for name in [name for name in attributes if name in declared]:
        properties[name] = attributes.pop(name)


def upgrade_arrays(kind: type[Op], properties: Attributes) -> None:
    """Turn each `dense<...>` that older StableHLO wrote into the `array<...>` that now stands there."""
    for name, value in properties.items():
        if type(value) is DenseAttr and value.type.rank <= 1 and value.type.size <= MAX_RANK:
            wanted, element = declared_properties(kind).get(name), value.type.stored
            if wanted is I64Array and element.is_integer:
                properties[name] = I64Array(value.array.ravel().tolist())
            elif wanted is BoolArray and element.is_bool:
                properties[name] = BoolArray(value.array.ravel().tolist())
