"""Short names for the layers of a model, by which a person finds each in the model's source."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.location import Origin
from qdq_dialect.ir import Op, Value, type_of, walk

_MOST_NODES = 400
"""How much of a `loc(...)` is read. Inlining makes it as long as the chain of calls, which has no limit."""
_ARGUMENT = re.compile(r"arg\d+")
_NO_MODULE = re.compile(r"\w+\(.*\)|.*->.*|while|body|cond|branch_\d+_fun|closed_call|checkpoint|rematted_computation|")
"""What JAX puts among the names of modules: transformations such as `jit(f)`, an einsum's formula, control flow."""
_LIBRARY = re.compile(r"(site|dist)-packages")


class _Frame(NamedTuple):
    file: str
    line: str = ""
    column: str = ""


_Stack = tuple[_Frame, ...]


def labels_of(ops: Iterable[Op]) -> dict[Op, str]:
    """A label for each op, such as `encoder/query/kernel, model.py:31`. No two ops of one name get the same.

    It has the op's parameter path or else its module, and the line that tells it from the others. Ops that are still
    alike are counted in the order given: `model.py:31 #2`. So give all layers, and not only those to be shown.
    """
    by_name: defaultdict[str, list[Op]] = defaultdict(list)
    labels = dict.fromkeys(ops, "")
    for op in labels:
        by_name[op.name].append(op)
    for alike in by_name.values():
        stacks = [_stack_of(op) for op in alike]
        lines = _telling_lines(set(stacks))
        paths = [_parameter_of(op) or _module_of(op) for op in alike]
        counts = Counter(paths)
        # A place in the program's own text is worth its length only if the path is not enough.
        parts = (
            (path, lines[stack] if (stack and stack[0].line) or not path or counts[path] > 1 else "")
            for path, stack in zip(paths, stacks, strict=True)
        )
        labels.update(zip(alike, numbered([", ".join(filter(None, pair)) for pair in parts]), strict=True))
    return labels


def note_parameters(module: ModuleOp) -> None:
    """Add the path of each bound parameter to the location of the ops that apply it to data, where folding keeps it."""
    constants: set[Value] = set()
    sources: dict[Value, Op] = {}
    for op in walk(module):
        data = data_inputs(op)
        if isinstance(op, hlo.ConstantOp):
            source: Op | None = op if _parameter_of(op) else None
        else:  # of weights and their factors, the weights
            source = max((sources[v] for v in data if v in sources), key=lambda c: type_of(c.output).size, default=None)
        if constants.issuperset(data):
            constants.update(op.outputs)
            sources.update((value, source) for value in op.outputs if source)
        elif source and op.outputs and not op.regions and not _parameter_of(op):
            origins = tuple(filter(None, (op.location.origin, source.location.origin)))
            op.location = replace(op.location, origin=Origin("fused", children=origins))


def data_inputs(op: Op) -> Sequence[Value]:
    """The operands without the indices of a slice and the sizes of a broadcast, which leave weights what they are."""
    return op.inputs[:1] if isinstance(op, hlo.DynamicSliceOp | hlo.DynamicBroadcastInDimOp) else op.inputs


def _nodes(op: Op) -> Iterator[Origin]:
    return islice(op.location.origin.nodes() if op.location.origin else (), _MOST_NODES)


def _is_parameter(node: Origin) -> bool:
    """Whether it is the name that binding gives a constant: its path, around the argument that it was."""
    return node.kind == "name" and any(_ARGUMENT.fullmatch(child.name) for child in node.children)


def _parameter_of(op: Op) -> str:
    return next((node.name for node in _nodes(op) if _is_parameter(node) and not _ARGUMENT.fullmatch(node.name)), "")


def _module_of(op: Op) -> str:
    """`Encoder/Dense_0` of `jit(f)/Encoder/Dense_0/dot_general`. A call that was inlined has the start of the path."""
    path: list[str] = []
    is_jax = any(node.name.startswith("jit(") for node in _nodes(op))
    for node in _nodes(op):
        if node.kind != "name" or _is_parameter(node) or _ARGUMENT.fullmatch(node.name):
            continue
        scopes = node.name.split("/")
        if is_jax or scopes[-1] == op.mnemonic or _is_in_a_stack(node, op):
            scopes.pop()
        path[:0] = [scope for scope in scopes if not _NO_MODULE.fullmatch(scope)]
    return "/".join(path)


def _is_in_a_stack(name: Origin, op: Op) -> bool:
    """Whether the name is the function of a frame, or the primitive at the top of such frames."""
    return any(name is not op.location.origin or child.kind in ("name", "callsite") for child in name.children)


def _stack_of(op: Op) -> _Stack:
    """The user's frames and then those of libraries, each from the callee on; failing that, the place in the file."""
    frames = [
        _Frame(n.name, *re.findall(r":\d+", n.position.partition(" ")[0])) for n in _nodes(op) if n.kind == "file"
    ]
    if not frames and op.location.source:
        return (_Frame(op.location.place),)
    return tuple(sorted(frames, key=lambda frame: bool(_LIBRARY.search(frame.file))))


def _telling_lines(stacks: set[_Stack]) -> dict[_Stack, str]:
    """For each stack, the last frames at which it parts from others: as few as no other stack ends with."""
    forks = _forks(stacks)
    endings = Counter(frames[start:] for frames in forks.values() for start in range(len(frames)))
    telling = {}
    for stack, frames in forks.items():
        unique = (frames[start:] for start in reversed(range(len(frames))) if endings[frames[start:]] == 1)
        telling[stack] = next(unique, frames or stack[:1])
    spellings = _spellings({frame for frames in telling.values() for frame in frames})
    return {stack: " from ".join(spellings[frame] for frame in frames) for stack, frames in telling.items()}


def _forks(stacks: set[_Stack]) -> dict[_Stack, _Stack]:
    """The frames of each stack where another stack, the same until then, has another frame or ends."""
    tree: list[dict[_Frame | None, int]] = [{}]
    passed: defaultdict[_Stack, list[int]] = defaultdict(list)
    for stack in stacks:
        node = 0
        for frame in (*stack, None):
            passed[stack].append(node)
            node = tree[node].setdefault(frame, len(tree))
            if node == len(tree):
                tree.append({})
    return {s: tuple(frame for frame, node in zip(s, passed[s], strict=False) if len(tree[node]) > 1) for s in stacks}


def _spellings(frames: set[_Frame]) -> dict[_Frame, str]:
    """`model.py:31`, with the column or the folders only where another frame would read the same."""
    names = {frame: re.split(r"[/\\]", frame.file)[-1] for frame in frames}
    files = Counter(name for name, _ in {(name, frame.file) for frame, name in names.items()})
    columns = Counter((frame.file, frame.line) for frame in frames)
    return {
        frame: (name if files[name] == 1 else frame.file)
        + frame.line
        + (frame.column if columns[frame.file, frame.line] > 1 else "")
        for frame, name in names.items()
    }


def numbered(labels: Sequence[str]) -> Iterator[str]:
    totals, seen = Counter(labels), Counter[str]()
    for label in labels:
        seen[label] += 1
        yield label if label and totals[label] == 1 else f"{label} #{seen[label]}".lstrip()
