"""Which layers and embeddings the user keeps in float."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import UnitAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import Op, Value, producer, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.pipelines.notes import KEEP_FLOAT

_LETTER_OR_DIGIT = r"[^\W_]"
_READERS = (Contraction, hlo.GatherOp, hlo.DynamicGatherOp)


def named_layers(module: ModuleOp, patterns: Sequence[str]) -> list[Op]:
    """Each layer that a pattern names, or whose weights or bias it names."""
    if not patterns:
        return []
    layers: list[Op] = []
    names = {op: _names(op) for function in module.functions.values() for op in list(walk(function))[1:]}
    matched = {op for pattern in patterns for op in _matches(pattern, names)}
    constants: set[Value] = set()
    chosen: set[Value] = set()
    for op in names:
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


def mark_kept(ops: Iterable[Op]) -> None:
    """Mark ops with an attribute, which follows them through copying and folding. The output does not have it."""
    for op in ops:
        op.attributes[KEEP_FLOAT] = UnitAttr()


def is_kept(op: Op) -> bool:
    return KEEP_FLOAT in op.attributes


def _is_single_number(op: Op) -> bool:
    """Whether it is a scalar constant. Exporters share those among layers, under the name of the first."""
    return isinstance(op, hlo.ConstantOp) and op.output.type.rank == 0


def _names(op: Op) -> list[str]:
    """All that a pattern is held against: the op's name, its place, and the names and files in its `loc(...)`."""
    names = [op.name, op.location.place]
    if op.location.origin is not None:
        names += [node.name + node.position for node in op.location.origin.nodes() if node.kind in ("name", "file")]
    return names + [as_path(name) for name in names if "[" in name]


def as_path(name: str) -> str:
    """`params['a']['kernel']` and `params.a.kernel` are both `params/a/kernel`."""
    return "/".join(re.findall(r"[^\[\]'\"./]+", name))


def _matches(pattern: str, names: dict[Op, list[str]]) -> list[Op]:
    """The ops that a pattern names, by the first of its readings that names any."""
    for reading in _readings(pattern):
        found = [op for op, own in names.items() if any(map(reading.search, own))]
        if found:
            return found
    known = {name for op, own in names.items() if isinstance(op, (*_READERS, hlo.ConstantOp)) for name in own[2:]}
    known |= {op.mnemonic for op in names if isinstance(op, _READERS)}
    raise Error(f"--keep-float '{pattern}' matches no op name, location or parameter{suggestion(pattern, known)}")


def _readings(pattern: str) -> Iterator[re.Pattern[str]]:
    """A pattern as whole words, then as a part of a word, both with wildcards, and then as a regular expression.

    The narrowest comes first, so that `Dense_1` does not take `Dense_10` along.
    """
    if not pattern:
        return
    glob = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    yield re.compile(rf"(?<!{_LETTER_OR_DIGIT}){glob}(?!{_LETTER_OR_DIGIT})")
    yield re.compile(glob)
    with suppress(re.error):
        yield re.compile(pattern)
