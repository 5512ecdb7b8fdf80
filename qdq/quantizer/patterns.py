"""The names that a user's pattern is held against, and the layers that it then names."""

import re
from collections.abc import Container, Iterable

from qdq.io.arguments import as_path
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, producer, walk
from qdq_dialect.stablehlo.traits import Contraction

_LETTER_OR_DIGIT = r"[^\W_]"
_NOT_INSIDE_A_WORD = rf"(?:(?<!{_LETTER_OR_DIGIT})|(?!{_LETTER_OR_DIGIT}))"
_READERS = (Contraction, hlo.GatherOp, hlo.DynamicGatherOp)

Names = dict[Op, list[str]]


def names_in(module: ModuleOp) -> Names:
    """Those of each op, in order."""
    return {op: names_of(op) for function in module.functions.values() for op in list(walk(function))[1:]}


def names_of(op: Op) -> list[str]:
    """All that a pattern is held against: the op's name, its place, and the names and files in its `loc(...)`."""
    names = [op.name, op.location.place]
    if op.location.origin is not None:
        names += [node.name + node.position for node in op.location.origin.nodes() if node.kind in ("name", "file")]
    return names + [as_path(name) for name in names if "[" in name]


def names_to_suggest(names: Names) -> set[str]:
    known = {name for op, own in names.items() if isinstance(op, (*_READERS, hlo.ConstantOp)) for name in own[2:]}
    return known | {op.mnemonic for op in names if isinstance(op, _READERS)}


def anywhere(pattern: str) -> re.Pattern[str]:
    """Finds the text, in which `*` and `?` are wildcards.

    A piece between two stars is taken where it first fits, which leaves the most for the rest. An atomic group keeps
    it there: trying its other places too would take time exponential in the number of stars.
    """
    first, *others = (".".join(map(re.escape, piece.split("?"))) for piece in re.split(r"\*+", pattern))
    if not others:
        return re.compile(first)
    *middle, last = others
    return re.compile(first + "".join(f"(?>.*?{piece})" for piece in middle) + f".*{last}")


def whole_words(pattern: str) -> re.Pattern[str]:
    """As `anywhere`, but `Dense_1` does not take `Dense_10` along."""
    return re.compile(_NOT_INSIDE_A_WORD + anywhere(pattern).pattern + _NOT_INSIDE_A_WORD)


def layers_behind(matched: Container[Op], ops: Iterable[Op]) -> list[Op]:
    """Each layer among `ops` that is matched, or whose weights or bias are."""
    layers: list[Op] = []
    constants: set[Value] = set()
    chosen: set[Value] = set()
    for op in ops:
        data = op.inputs[:1] if isinstance(op, hlo.DynamicSliceOp | hlo.DynamicBroadcastInDimOp) else op.inputs
        is_named = op in matched or not chosen.isdisjoint(data)
        if is_named and isinstance(op, _READERS):
            layers.append(op)
        elif constants.issuperset(data):
            constants.update(op.outputs)
            if is_named and not _is_single_number(op):
                chosen.update(op.outputs)
        elif isinstance(op, hlo.AddOp) and not chosen.isdisjoint(data):
            layers += [source for source in map(producer, data) if isinstance(source, Contraction)]
    return list(dict.fromkeys(layers))


def _is_single_number(op: Op) -> bool:
    """Whether it is a scalar constant. Exporters share those among layers, under the name of the first."""
    return isinstance(op, hlo.ConstantOp) and op.output.type.rank == 0
