"""The passes by name, and the options that a pipeline can set on each."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, Field, dataclass, fields
from enum import Enum, EnumType
from importlib import import_module
from types import NoneType, SimpleNamespace, UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from qdq_dialect.core import plugins
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion

if TYPE_CHECKING:  # `qdq-opt --help` loads neither NumPy nor xDSL
    from xdsl.passes import ModulePass

# Where each pass lives. A run imports only those that it names.
PASSES = {
    "canonicalize": "transforms.canonicalize.CanonicalizerPass",
    "cse": "transforms.cse.CSEPass",
    "inline": "transforms.inline.Inline",
    "qdq-decompose-attention": "transforms.decompose_attention.DecomposeAttention",
    "qdq-expand-newer-ops": "transforms.expand_newer_ops.ExpandNewerOps",
    "qdq-expand-tan": "transforms.expand_tan.ExpandTan",
    "qdq-fold": "transforms.fold.Fold",
    "qdq-group": "pipelines.group.Group",
    "qdq-import": "transforms.importer.Import",
    "qdq-lower": "pipelines.lower.Lower",
    "qdq-mark-shape-subgraphs": "transforms.mark_shapes.MarkShapeSubgraphs",
    "qdq-sink-dequantize": "transforms.sink.SinkDequantize",
    "qdq-strip": "transforms.strip.Strip",
    "stablehlo-legalize-qdq-to-quantized-op": "transforms.qdq_to_quantized_op.LegalizeQdqToQuantizedOp",
    "stablehlo-legalize-quant-to-math": "pipelines.legalize.LegalizeQuantToMath",
    "stablehlo-legalize-quantized-op-to-qdq": "transforms.quantized_op_to_qdq.LegalizeQuantizedOpToQdq",
    "symbol-dce": "transforms.symbol_dce.SymbolDCEPass",
}

_API_ONLY_FIELDS = ("patterns",)
BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class UnknownPassError(Error, KeyError):
    """No pass has the name."""


@dataclass(frozen=True)
class Option:
    field: str
    type: type
    default: object
    choices: Mapping[str, object]
    """The values by their spelling, where there are only a few."""
    is_list: bool = False
    """It takes a tuple of such values, with commas between them."""
    also: Callable[[str], bool] | None = None
    """Tells a spelling that stands for itself, beside the choices."""

    def read(self, text: str) -> object:
        """The value that `text` spells. Raises `ValueError` with the end of a message."""
        if self.choices and not (self.also and self.also(text)):
            key = text if text in self.choices else text.lower()
            if key not in self.choices:
                raise ValueError(suggestion(text, ["true", "false"] if self.type is bool else self.choices))
            return self.choices[key]
        if not _is_read_from_text(self.type):
            raise ValueError("; a pipeline can set a bool, a number, a str, a Literal, an Enum, or a tuple of those")
        try:
            return self.type(text)
        except ValueError:
            raise ValueError(f"; expected {'an integer' if self.type is int else 'a number'}") from None


def _is_read_from_text(kind: object) -> bool:
    """Whether calling it on a spelling gives the value. A list would take the characters for its items."""
    is_class = isinstance(kind, type) and kind not in (Any, object)
    return is_class and (issubclass(cast(type, kind), str) or not issubclass(cast(type, kind), Collection))


def pass_names() -> list[str]:
    """Ours, and then those of plugins."""
    return list(dict.fromkeys([*PASSES, *plugins.names(plugins.PASSES)]))


def pass_class(name: str) -> type[ModulePass]:
    """Import the pass of that name: ours, or else a plugin's, or else one that `xdsl-opt` has."""
    if name in PASSES:
        module, _, class_name = PASSES[name].rpartition(".")
        found = getattr(import_module(f"qdq_passes.{module}"), class_name)
    else:
        found = plugins.find(plugins.PASSES, name) or _xdsl_pass(name)
    from xdsl.passes import ModulePass

    if not (isinstance(found, type) and issubclass(found, ModulePass)):
        raise Error(f"{plugins.entry(plugins.PASSES, name)} is not the class of a pass")
    if found.__abstractmethods__:
        raise Error(f"the pass '{name}' lacks the method {' and '.join(sorted(found.__abstractmethods__))}")
    return found


def _xdsl_pass(name: str) -> object:
    from xdsl.universe import Universe

    try:
        factory = Universe.get_multiverse().all_passes.get(name)
    except Exception as error:
        raise plugins.failure(f"cannot look for the pass '{name}' among the plugins of xDSL", error) from error
    if factory is None:
        raise UnknownPassError(f"unknown pass '{name}'{suggestion(name, pass_names())}")
    return factory()


def options_of(cls: type[ModulePass]) -> dict[str, Option]:
    """The options that a pipeline can set, by their spelling there."""
    settable = [field for field in fields(cls) if field.init and field.name not in _API_ONLY_FIELDS]
    annotated = SimpleNamespace(__annotations__={field.name: field.type for field in settable})
    annotations = get_type_hints(annotated, vars(sys.modules[cls.__module__]))
    return {field.name.replace("_", "-"): _option(field, annotations[field.name]) for field in settable}


def _option(field: Field[Any], annotation: Any) -> Option:
    """Of a union, such as `int | None` or `str | Target`, a pipeline spells the first member."""
    if get_origin(annotation) in (Union, UnionType):
        annotation = next(member for member in get_args(annotation) if member is not NoneType)
    is_list = get_origin(annotation) is tuple
    if is_list:
        annotation = get_args(annotation)[0]
    default = None if field.default is MISSING else field.default
    return Option(field.name, annotation, default, _choices(field, annotation), is_list, field.metadata.get("also"))


def _choices(field: Field[Any], annotation: Any) -> Mapping[str, object]:
    if annotation is bool:
        return BOOLEANS
    if get_origin(annotation) is Literal:
        return {str(value): value for value in get_args(annotation)}
    if isinstance(annotation, EnumType):
        members: list[Enum] = list(annotation)
        return {member.value if isinstance(member.value, str) else member.name.lower(): member for member in members}
    choices = field.metadata.get("choices", ())
    return {name: name for name in (choices() if callable(choices) else choices)}
