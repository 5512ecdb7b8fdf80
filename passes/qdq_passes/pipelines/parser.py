"""The text of a pipeline: `inline,qdq-lower{target=xla-cpu integer-only}`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from qdq_dialect.core.errors import Error
from qdq_dialect.core.location import Location, Source
from qdq_dialect.core.suggestions import suggestion
from qdq_passes.pipelines.registry import Option, UnknownPassError, options_of, pass_class

if TYPE_CHECKING:  # `qdq-opt --help` loads neither NumPy nor xDSL
    from xdsl.passes import ModulePass

# Upstream names the op that a pass runs on. Ours all run on the module, so the nesting is only read.
_ANCHORS = ("builtin.module", "func.func", "any")
_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|[^\s,(){}="']+|\S|\Z)""")
_NEXT_ITEM = re.compile(r",[^\s,{}=]++(?!=)")  # a comma may also stand between two options
_PUNCTUATION = frozenset(",(){}=\"'") | {""}


class PipelineError(Error):
    """The text does not name passes and their options."""


def parse_pipeline(text: str) -> list[ModulePass]:
    return _PipelineParser(text).parse()


def spell_pass(step: ModulePass) -> str:
    """A pass with the values of its options, as a pipeline has it."""
    values = {key: getattr(step, option.field) for key, option in options_of(type(step)).items()}
    options = " ".join(f"{key}={spell_value(value)}" for key, value in values.items() if value not in (None, ()))
    return f"{step.name}{{{options}}}" if options else step.name


def spell_value(value: object) -> str:
    """The value of an option. One that has a name, as a target does, is spelled by it."""
    if isinstance(value, tuple):
        return ",".join(map(spell_value, value))
    text = str(value).lower() if isinstance(value, bool) else str(getattr(value, "name", value))
    if text and not any(character in _PUNCTUATION or character.isspace() for character in text):
        return text
    return f"'{text}'" if '"' in text else f'"{text}"'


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
        if self.token != token:
            return False
        self.advance()
        return True

    def error(self, message: str, offset: int | None = None) -> PipelineError:
        return PipelineError(message, Location(self.source, self.start if offset is None else offset))

    def word(self, expected: str) -> tuple[str, int]:
        """The next name or value, without its quotes, and where it starts."""
        token, start = self.token, self.start
        if token in _PUNCTUATION:
            raise self.error(f"expected {expected}")
        self.advance()
        return token[1:-1] if token[0] in "\"'" else token, start

    def parse(self) -> list[ModulePass]:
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

    def parse_pass(self) -> ModulePass:
        name, start = self.word("the name of a pass")
        try:
            cls, values = pass_class(name), {}
        except UnknownPassError as error:
            raise self.error(error.message, start) from None
        if self.accept("{"):
            while not self.accept("}"):
                field, value = self.parse_option(name, cls)
                values[field] = value
                self.accept(",")
        missing = cls.required_fields().difference(values)
        if missing:
            raise self.error(f"{name} needs the option '{min(missing).replace('_', '-')}'", start)
        try:
            return cls(**values)
        except Error as error:
            raise self.error(error.message, start) from None

    def parse_option(self, pass_name: str, cls: type[ModulePass]) -> tuple[str, object]:
        options = options_of(cls)
        key, start = self.word("an option or '}'")
        option = options.get(key.replace("_", "-"))
        if option is None:
            is_dataclass = "__dataclass_fields__" in vars(cls)
            is_field = not is_dataclass and key.replace("-", "_") in vars(cls).get("__annotations__", ())
            hint = "; its class lacks @dataclass(frozen=True)" if is_field else suggestion(key, options)
            raise self.error(f"{pass_name} has no option '{key}'{hint}", start)
        if not self.accept("="):
            if option.type is not bool:
                raise self.error(f"expected '=' and a value for '{key}'")
            return option.field, True
        return option.field, self.parse_list(key, option) if option.is_list else self.parse_value(key, option)

    def parse_list(self, key: str, option: Option) -> tuple[object, ...]:
        """`a,b` or `{a, b}`."""
        values = []
        if self.accept("{"):
            while not self.accept("}"):
                values.append(self.parse_value(key, option))
                self.accept(",")
            return tuple(values)
        values.append(self.parse_value(key, option))
        while _NEXT_ITEM.match(self.source.text, self.start):
            self.advance()
            values.append(self.parse_value(key, option))
        return tuple(values)

    def parse_value(self, key: str, option: Option) -> object:
        text, start = self.word(f"a value for '{key}'")
        try:
            return option.read(text)
        except ValueError as hint:
            raise self.error(f"'{text}' is not a value of '{key}'{hint}", start) from None
