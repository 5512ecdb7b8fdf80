"""Passes by name, and the text of a pipeline: `inline,qdq-lower{target=xla-cpu integer-only}`."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, fields
from enum import Enum
from importlib import import_module
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Location, Source
from qdq_dialect.core.suggestions import suggestion
from qdq_passes.rewriting.passes import Pass

# Where each pass lives. A run imports only those that it names.
PASSES = {
    "inline": "transforms.inline.Inline",
    "qdq-decompose-attention": "transforms.decompose_attention.DecomposeAttention",
    "qdq-expand-tan": "transforms.expand_tan.ExpandTan",
    "qdq-fold": "transforms.fold.Fold",
    "qdq-import": "transforms.importer.Import",
    "qdq-lower": "pipelines.lower.Lower",
    "qdq-mark-shape-subgraphs": "transforms.mark_shapes.MarkShapeSubgraphs",
    "qdq-sink-dequantize": "transforms.sink.SinkDequantize",
    "qdq-strip": "transforms.strip.Strip",
    "stablehlo-legalize-qdq-to-quantized-op": "transforms.qdq_to_quantized_op.LegalizeQdqToQuantizedOp",
    "stablehlo-legalize-quant-to-math": "pipelines.legalize.LegalizeQuantToMath",
    "stablehlo-legalize-quantized-op-to-qdq": "lowering.fallback.LegalizeQuantizedOpToQdq",
}

# Upstream names the op that a pass runs on. Ours all run on the module, so the nesting is only read.
_ANCHORS = ("builtin.module", "func.func", "any")
_API_ONLY_FIELDS = ("patterns",)
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|[^\s,(){}="']+|\S|\Z)""")
_PUNCTUATION = frozenset(",(){}=\"'") | {""}


class PipelineError(Error):
    """The text does not name passes and their options."""


@dataclass(frozen=True)
class Option:
    field: str
    type: Any
    default: Any

    @property
    def choices(self) -> dict[str, Any]:
        """The values by their spelling, where there are only a few."""
        if self.type is bool:
            return _BOOLEANS
        if get_origin(self.type) is Literal:
            return {str(value): value for value in get_args(self.type)}
        if isinstance(self.type, type) and issubclass(self.type, Enum):
            return {str(member.value): member for member in self.type}
        return {}

    def read(self, text: str) -> Any:
        """Raises `ValueError` with the end of a message."""
        if choices := self.choices:
            if text.lower() not in choices:
                raise ValueError(suggestion(text, ["true", "false"] if self.type is bool else choices))
            return choices[text.lower()]
        try:
            return self.type(text)
        except ValueError:
            raise ValueError(f"; expected {'an integer' if self.type is int else 'a number'}") from None


def pass_class(name: str) -> type[Pass]:
    module, _, class_name = PASSES[name].rpartition(".")
    found: type[Pass] = getattr(import_module(f"qdq_passes.{module}"), class_name)
    return found


def options_of(cls: type[Pass]) -> dict[str, Option]:
    """The options that a pipeline can set, by their spelling there."""
    settable = [field for field in fields(cls) if field.init and field.name not in _API_ONLY_FIELDS]
    annotated = SimpleNamespace(__annotations__={field.name: field.type for field in settable})
    types = get_type_hints(annotated, vars(sys.modules[cls.__module__]))
    return {f.name.replace("_", "-"): Option(f.name, _without_none(types[f.name]), f.default) for f in settable}


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        return next(member for member in get_args(annotation) if member is not NoneType)
    return annotation


def parse_pipeline(text: str) -> list[Pass]:
    return _PipelineParser(text).parse()


class _PipelineParser:
    def __init__(self, text: str) -> None:
        self.source = Source(text, "<pipeline>")
        self.token, self.start, self.end = "", 0, 0
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.source.text, self.end)
        assert match
        self.token, (self.start, self.end) = match[1], match.span(1)

    def accept(self, token: str) -> bool:
        if found := self.token == token:
            self.advance()
        return found

    def error(self, message: str, offset: int | None = None) -> PipelineError:
        return PipelineError(message, Location(self.source, self.start if offset is None else offset))

    def word(self, expected: str) -> tuple[str, int]:
        """The next name or value, without its quotes, and where it starts."""
        token, start = self.token, self.start
        if token in _PUNCTUATION:
            raise self.error(f"expected {expected}")
        self.advance()
        return token[1:-1] if token[0] in "\"'" else token, start

    def parse(self) -> list[Pass]:
        passes, depth = [], 0
        while self.token:
            if self.token in _ANCHORS:
                self.advance()
                if not self.accept("("):
                    raise self.error("expected '('")
                depth += 1
                if self.token != ")":
                    continue
            else:
                passes.append(self.parse_pass())
            while depth and self.accept(")"):
                depth -= 1
            if self.token and not self.accept(","):
                raise self.error("expected ',' between passes")
        if depth:
            raise self.error("expected ')'")
        return passes

    def parse_pass(self) -> Pass:
        name, start = self.word("the name of a pass")
        if name not in PASSES:
            raise self.error(f"unknown pass '{name}'{suggestion(name, PASSES)}", start)
        cls, values = pass_class(name), {}
        if self.accept("{"):
            while not self.accept("}"):
                field, value = self.parse_option(name, options_of(cls))
                values[field] = value
                self.accept(",")
        try:
            return cls(**values)
        except Error as error:
            raise self.error(error.message, start) from None

    def parse_option(self, pass_name: str, options: dict[str, Option]) -> tuple[str, Any]:
        key, start = self.word("an option or '}'")
        option = options.get(key.replace("_", "-"))
        if option is None:
            raise self.error(f"{pass_name} has no option '{key}'{suggestion(key, options)}", start)
        if not self.accept("="):
            if option.type is not bool:
                raise self.error(f"expected '=' and a value for '{key}'")
            return option.field, True
        text, start = self.word(f"a value for '{key}'")
        try:
            return option.field, option.read(text)
        except ValueError as hint:
            raise self.error(f"'{text}' is not a value of '{key}'{hint}", start) from None
