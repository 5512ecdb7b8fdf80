"""The names that a user's pattern is held against, and the layers that it then names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from qdq.io.arguments import as_path
from qdq.quantizer.labels import data_inputs
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, Value, producer, walk
from qdq_dialect.stablehlo.traits import Contraction

_LETTER_OR_DIGIT = r"[^\W_]"
_NOT_INSIDE_A_WORD = rf"(?:(?<!{_LETTER_OR_DIGIT})|(?!{_LETTER_OR_DIGIT}))"
_WORD = re.compile(rf"{_LETTER_OR_DIGIT}+")
_WORD_WITH_WILDCARDS = re.compile(rf"(?:{_LETTER_OR_DIGIT}|[*?])+")
_READERS = (Contraction, hlo.GatherOp, hlo.DynamicGatherOp)

Names = dict[Op, list[str]]
Named = TypeVar("Named")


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
        return re.compile(first, re.DOTALL)
    *middle, last = others
    start = first or r"\A"  # what a leading star does not find from the start, it finds nowhere
    return re.compile(start + "".join(f"(?>.*?{piece})" for piece in middle) + f".*{last}", re.DOTALL)


def whole_words(pattern: str) -> re.Pattern[str]:
    """As `anywhere`, but `Dense_1` does not take `Dense_10` along."""
    return re.compile(_NOT_INSIDE_A_WORD + anywhere(pattern).pattern + _NOT_INSIDE_A_WORD, re.DOTALL)


class NameIndex(Generic[Named]):
    """Names by their words, so that a pattern is held only against those that have its rarest word."""

    def __init__(self, names: Mapping[Named, Iterable[str]]) -> None:
        self._owners: defaultdict[str, list[Named]] = defaultdict(list)
        for owner, own in names.items():
            for name in own:
                self._owners[name].append(owner)
        self._by_word: defaultdict[str, list[str]] = defaultdict(list)
        for name in self._owners:
            for word in set(_WORD.findall(name)):
                self._by_word[word].append(name)

    def find(self, pattern: str) -> set[Named]:
        """All that has a name in which `whole_words` finds the pattern."""
        words = filter(_WORD.fullmatch, _WORD_WITH_WILDCARDS.findall(pattern))
        candidates = min((self._by_word[word] for word in words), key=len, default=self._owners)
        return {owner for name in filter(whole_words(pattern).search, candidates) for owner in self._owners[name]}


def layers_behind(matches: Mapping[Op, set[str]], ops: Iterable[Op]) -> dict[Op, set[str]]:
    """For each layer among `ops`, the patterns that match it, its weights or its bias. `matches` has each op's own."""
    layers: defaultdict[Op, set[str]] = defaultdict(set)
    constants: dict[Value, set[str]] = {}
    for op in ops:
        data = data_inputs(op)
        inherited = {pattern for value in data for pattern in constants.get(value, ())}
        patterns = inherited.union(matches.get(op, ()))
        if patterns and isinstance(op, _READERS):
            layers[op] |= patterns
            if not isinstance(op, Contraction):  # rows of a table, such as those of positions, are no layer's bias
                continue
        if all(value in constants for value in data):
            is_passed_on = not isinstance(op, Contraction) and not _is_single_number(op)
            constants |= dict.fromkeys(op.outputs, patterns if is_passed_on else set())
        elif inherited and isinstance(op, hlo.AddOp):
            for source in map(producer, data):
                if isinstance(source, Contraction):
                    layers[source] |= inherited
    return layers


def _is_single_number(op: Op) -> bool:
    """Whether it is a scalar constant. Exporters share those among layers, under the name of the first."""
    return isinstance(op, hlo.ConstantOp) and op.output.type.rank == 0
