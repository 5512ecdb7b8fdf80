"""Aliases of types and attributes, and the text of other dialects, in which they are spelled out."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from qdq_dialect.attribute import Attr
from qdq_dialect.limits import MAX_ALIAS_CHARACTERS
from qdq_dialect.location import Source
from qdq_dialect.syntax.scanner import SPACE, STRING, SUFFIX, Scanner, token

SIGIL_NAME = token(f"([#!]{SUFFIX})")
_OPAQUE_MARK = re.compile(
    rf'{STRING}|->|>=(?=\s*\d)|[][<>(){{}}"]|[#!]{SUFFIX}(?!<)|(?<![ \t\r])[ \t\r]*+(?=\n|//){SPACE}', re.ASCII
)
_CLOSING = {"<": ">", "(": ")", "[": "]", "{": "}"}


class _Alias(NamedTuple):
    value: Attr[Any]
    characters: int
    """About the length of its text, with the aliases inside it spelled out."""
    depth: int


class AliasScanner(Scanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._aliases: dict[str, _Alias] = {}
        self.aliased_characters = 0

    def define_alias(self, name: str, start: int, read: Callable[[], Attr[Any]]) -> None:
        if name in self._aliases:
            self.fail(f"redefinition of alias '{name}'", start)
        self.aliased_characters = self.deepest = 0
        value = read()
        if self.aliased_characters > MAX_ALIAS_CHARACTERS:
            self.fail(f"alias '{name}' stands for more than {MAX_ALIAS_CHARACTERS} characters", start)
        self._aliases[name] = _Alias(value, self.aliased_characters + self.position - start, self.deepest)

    def _resolve(self, name: str, start: int) -> Attr[Any]:
        if (alias := self._aliases.get(name)) is None:
            self.fail(f"undefined alias '{name}'; it must be defined before it is used", start)
        self.aliased_characters += alias.characters
        self.descend(alias.depth)
        self.depth -= alias.depth
        return alias.value

    def alias_or_name(self) -> Attr[Any] | str:
        """After `#` or `!`: what an alias stands for, or else the name of a dialect's type or attribute."""
        start = self.position
        found = self.require(SIGIL_NAME, "a name")
        name = found[1]
        return name if "." in name or self.text.startswith("<", found.end(1)) else self._resolve(name, start)

    def opaque(self, name: str) -> str:
        """`name`, which was just read, with the `<...>` that may follow it."""
        return name + self.bracketed() if self.at("<") else name

    def bracketed(self) -> str:
        """The text from here to the matching bracket, on one line and without aliases."""
        start = copied = self.position
        if not self.at(tuple(_CLOSING)):
            self.fail("expected '<'")
        parts: list[str] = []
        awaited: list[str] = []
        aliased_before = self.aliased_characters
        for mark in _OPAQUE_MARK.finditer(self.text, start):
            spelling = mark[0]
            if spelling in _CLOSING:
                awaited.append(_CLOSING[spelling])
            elif spelling in '>)]}"':
                if spelling != awaited.pop():
                    self.fail(f"unbalanced '{spelling}'", mark.start())
                if not awaited:
                    self.skip_to(mark.end())
                    return "".join([*parts, self.text[copied : mark.end()]])
            elif spelling in self._aliases:
                value = self._resolve(spelling, mark.start())
                if self.aliased_characters - aliased_before > MAX_ALIAS_CHARACTERS:
                    self.fail(f"the aliases here stand for more than {MAX_ALIAS_CHARACTERS} characters", start)
                parts += self.text[copied : mark.start()], str(value)
                copied = mark.end()
            elif spelling[0] in " \t\r\n/":
                parts += self.text[copied : mark.start()], " "
                copied = mark.end()
        return self.fail(f"this '{self.text[start]}' is never closed", start)
