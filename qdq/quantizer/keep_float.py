"""Which layers and embeddings the user keeps in float."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from qdq.quantizer.patterns import NameIndex, Names, anywhere, layers_behind, names_in, names_to_suggest
from qdq_dialect.builtin.attributes import UnitAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import Op
from qdq_passes.pipelines.notes import KEEP_FLOAT


def named_layers(module: ModuleOp, patterns: Sequence[str]) -> list[Op]:
    """Each layer that a pattern names, or whose weights or bias it names."""
    if not patterns:
        return []
    names = names_in(module)
    index = NameIndex(names)
    matches = {op: {pattern} for pattern in dict.fromkeys(patterns) for op in _matches(pattern, names, index)}
    return list(layers_behind(matches, names))


def mark_kept(ops: Iterable[Op]) -> None:
    """Mark ops with an attribute, which follows them through copying and folding. The output does not have it."""
    for op in ops:
        op.attributes[KEEP_FLOAT] = UnitAttr()


def is_kept(op: Op) -> bool:
    return KEEP_FLOAT in op.attributes


def _matches(pattern: str, names: Names, index: NameIndex[Op]) -> set[Op]:
    """The ops that a pattern names, by the first of its readings that names any."""
    for found in _readings(pattern, names, index):
        if found:
            return found
    hint = suggestion(pattern, names_to_suggest(names))
    raise Error(f"--keep-float '{pattern}' matches no op name, location or parameter{hint}")


def _readings(pattern: str, names: Names, index: NameIndex[Op]) -> Iterator[set[Op]]:
    """What a pattern names as whole words, as a part of a word, both with wildcards, and as a regular expression."""

    def search(expression: re.Pattern[str]) -> set[Op]:
        return {op for op, own in names.items() if any(map(expression.search, own))}

    if not pattern:
        return
    yield index.find(pattern)
    yield search(anywhere(pattern))
    with suppress(re.error, OverflowError, RecursionError):  # the last two: a huge count, and deep nesting
        yield search(re.compile(pattern))
