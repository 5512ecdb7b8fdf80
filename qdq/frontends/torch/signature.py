"""How the arguments of a module's `forward`, which are trees, map to those of `@main`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import Parameter
from typing import Any, NamedTuple

import sympy
import torch
from torch.utils import _pytree as pytree

from qdq.io.program import Numbering
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array


class Leaf(NamedTuple):
    parameter: str
    keys: tuple[Any, ...]
    """The way to it inside that argument."""
    value: Any
    """A tensor without data, or the Python value that the export has built in."""

    @property
    def name(self) -> str:
        return f"{self.parameter}{pytree.keystr(self.keys)}"

    def taken_from(self, call: Mapping[str, Any]) -> Any:
        found = call[self.parameter]
        for key in self.keys:
            if hasattr(found, "shape"):  # indexing would give a row of it
                raise LookupError(key)
            found = key.get(found)
        return found


@dataclass(frozen=True)
class TorchSignature:
    """The weights are constants, and `@main` takes each tensor among the arguments."""

    parameters: tuple[str, ...]
    """Those that a sample may give by their position."""
    tensors: tuple[Leaf, ...]
    constants: tuple[Leaf, ...]
    results: tuple[Any, ...]
    positions: tuple[str, ...]
    """The parameters in the order of a call, with those that the samples skipped."""
    ignored: frozenset[str]
    """The keywords that tracing was given, and that the model does not read."""
    platform_index: int = 0

    @staticmethod
    def of(
        exported: Any,
        arguments: list[Any],
        results: list[Any],
        forward: Mapping[str, Parameter] | None,
        unread: Collection[int],
    ) -> TorchSignature:
        """`arguments` and `results` have the traced value of each leaf. `unread` numbers keywords to leave out."""
        args, kwargs = pytree.tree_unflatten(range(len(arguments)), exported.call_spec.in_spec)
        ignored = frozenset(key for key, x in kwargs.items() if isinstance(x, int) and x in unread)
        kwargs = {key: x for key, x in kwargs.items() if key not in ignored}
        names = exported.module_call_graph[0].signature.forward_arg_names or [f"arg{i}" for i in range(len(args))]
        call = dict(zip(names[: len(args)], args, strict=True)) | kwargs
        paths, _ = pytree.tree_flatten_with_path(call)
        leaves = [Leaf(path[0].key, path[1:], arguments[number]) for path, number in paths]
        tensors = tuple(leaf for leaf in leaves if isinstance(leaf.value, torch.Tensor))
        constants = tuple(leaf for leaf in leaves if not isinstance(leaf.value, torch.Tensor))
        constants += tuple(Leaf(name, (), own.default) for name, own in (forward or {}).items() if name not in call)
        # An export has its keywords in the order of the example, which a tokenizer does not take from `forward`.
        is_ordered = forward is not None or len({leaf.parameter for leaf in tensors} & kwargs.keys()) < 2
        parameters = positions = tuple(call)[: None if is_ordered else len(args)]
        if forward is not None and all(own.kind is not own.VAR_POSITIONAL for own in forward.values()):
            positions = tuple(name for name, own in forward.items() if own.kind <= own.POSITIONAL_OR_KEYWORD)
        return TorchSignature(parameters, tensors, constants, tuple(results), positions, ignored)

    @property
    def keywords(self) -> set[str]:
        """All that a call may name."""
        named = (leaf for leaf in (*self.tensors, *self.constants) if leaf.value is not Parameter.empty)
        return {leaf.parameter for leaf in named} | self.ignored

    @property
    def paths(self) -> list[str]:
        return [leaf.name for leaf in self.tensors]

    @property
    def numberings(self) -> list[Numbering]:
        return []

    def flatten(self, sample: object) -> list[Any]:
        """A sample is the only argument, a tuple of the first ones, or a dictionary. What is left over is a label."""
        for call in self._readings(sample):
            with suppress(LookupError, TypeError, AttributeError):
                arrays = [leaf.taken_from(call) for leaf in self.tensors]
                if all(hasattr(array, "shape") or isinstance(array, int | float) for array in arrays):
                    self._require_constants(call)
                    return arrays
        given = f"holds {', '.join(map(str, sample))}" if isinstance(sample, Mapping) else "does not hold them"
        if not isinstance(sample, Mapping) and any(leaf.parameter not in self.parameters for leaf in self.tensors):
            given = "is no dictionary, and they were exported as keywords"
        raise Error(f"the model takes the tensors {', '.join(self.paths)}, but the sample {given}")

    def matches(self, params: object) -> list[dict[int, Array]]:
        return []

    def without(self, places: Collection[int]) -> TorchSignature:
        tensors = tuple(leaf for place, leaf in enumerate(self.tensors) if place not in places)
        gone = {leaf.parameter for leaf in self.tensors} - {leaf.parameter for leaf in tensors}
        return replace(self, tensors=tensors, parameters=tuple(p for p in self.parameters if p not in gone))

    def symbolic_shapes(self) -> tuple[list[str], list[str]]:
        return [_spelled(leaf.value) for leaf in self.tensors], list(map(_spelled, self.results))

    def _readings(self, sample: Any) -> Iterator[Mapping[str, Any]]:
        if isinstance(sample, Mapping):
            yield sample
        if isinstance(sample, tuple | list):
            yield dict(zip(self.parameters, sample, strict=False))
        yield dict(zip(self.parameters, [sample], strict=False))
        if isinstance(sample, tuple | list) and sample and isinstance(sample[0], Mapping):
            yield sample[0]

    def _require_constants(self, call: Mapping[str, Any]) -> None:
        for leaf in self.constants:
            with suppress(LookupError):
                given = leaf.taken_from(call)
                if hasattr(given, "shape") or given != leaf.value:
                    message = f"the model was exported with {leaf.name}={leaf.value!r}, and the sample differs"
                    raise Error(f"{message}; only tensors may differ between samples")


_JAX_NAMES = {
    "FloorDiv": "floordiv",
    "CleanDiv": "floordiv",
    "Mod": "mod",
    "PythonMod": "mod",
    "Max": "max",
    "Min": "min",
}


def _spelled(tensor: Any) -> str:
    def renamed(part: Any) -> Any:
        return sympy.Function(_JAX_NAMES[type(part).__name__])(*part.args)

    sizes = (sympy.sympify(size.node.expr if isinstance(size, torch.SymInt) else size) for size in tensor.shape)
    spelled = (str(size.replace(lambda part: type(part).__name__ in _JAX_NAMES, renamed)) for size in sizes)
    return ", ".join(spelled).replace("**", "^")
