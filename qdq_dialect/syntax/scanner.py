"""A cursor over MLIR text, and the literals that need no context."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from qdq_dialect.core.errors import Error, ParseError
from qdq_dialect.core.limits import MAX_NESTING
from qdq_dialect.core.location import Location, Source

T = TypeVar("T")

# Every repetition is possessive, so that no input makes a pattern backtrack.
SPACE = r"[ \t\r\n]*+(?://[^\n]*+[ \t\r\n]*+)*+"
WORD = r"[A-Za-z_][\w$.]*+"
STRING = r'"(?:[^"\\\n]++|\\.)*+"'
SUFFIX = r"(?:\d++|[A-Za-z_$.-][\w$.-]*+)"
"""What follows the sigil in the name of a value, a block or an alias."""
PLAIN_INTEGERS = r"-?\d{1,18}+(?:, -?\d{1,18}+)*+"
"""A list as printers write it, which can be split at once."""

Token = Callable[[str, int], re.Match[str] | None]


def token(pattern: str) -> Token:
    """A matcher for `pattern` and the space after it."""
    return re.compile(pattern + SPACE, re.ASCII).match


_SPACE = token("")
_WORD = token(f"({WORD})")
_STRING = token(f"({STRING})")
_INTEGER = token(r"(-?(?:0x[0-9a-fA-F]++|\d++))(?!\.)")
_PLAIN_INTEGERS = token(rf"\[({PLAIN_INTEGERS})\]")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_LONGEST_INTEGER = 100


class Scanner:
    """Between calls, `position` is at the start of a token, past any space and comments."""

    def __init__(self, source: Source) -> None:
        self.text = source.text
        self.source = source
        self.depth = self.deepest = 0
        self.skip_to(0)

    def fail(self, message: str, position: int | None = None) -> NoReturn:
        if position is None:
            # At the end of the text, point just past the last token.
            position = len(self.text.rstrip()) if self.at_end else self.position
        if self.text.startswith("\x1b", position):
            message += "; a terminal's colour code stands here, so print the program without colours"
        raise ParseError(message, Location(self.source, position)) from None

    def blaming(self, position: int, function: Callable[..., T], *arguments: Any) -> T:
        """Call code that knows nothing of the text, and give its errors a place."""
        try:
            return function(*arguments)
        except Error as error:
            error.location = error.location or Location(self.source, position)
            raise

    def descend(self, levels: int = 1) -> None:
        """Count a level of nesting. The caller takes it off `depth` again."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > MAX_NESTING:
                self.fail(f"nested more than {MAX_NESTING} levels deep")

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    def skip_to(self, position: int) -> None:
        self.position: int = _SPACE(self.text, position).end()  # type: ignore[union-attr]

    def at(self, prefix: str | tuple[str, ...]) -> bool:
        return self.text.startswith(prefix, self.position)

    def match(self, pattern: Token) -> re.Match[str] | None:
        if found := pattern(self.text, self.position):
            self.position = found.end()
        return found

    def require(self, pattern: Token, what: str) -> re.Match[str]:
        found = pattern(self.text, self.position) or self.fail(f"expected {what}")
        self.position = found.end()
        return found

    def accept(self, punctuation: str) -> bool:
        text, position = self.text, self.position
        if not text.startswith(punctuation, position):
            return False
        self.position = _SPACE(text, position + len(punctuation)).end()  # type: ignore[union-attr]
        return True

    def expect(self, punctuation: str) -> None:
        text, position = self.text, self.position
        if not text.startswith(punctuation, position):
            self.fail(f"expected '{punctuation}'")
        self.position = _SPACE(text, position + len(punctuation)).end()  # type: ignore[union-attr]

    def peek_word(self) -> str:
        found = _WORD(self.text, self.position)
        return found[1] if found else ""

    def accept_word(self, word: str) -> bool:
        return self.at(word) and self.peek_word() == word and self.accept(word)

    def expect_word(self, word: str) -> None:
        if not self.accept_word(word):
            self.fail(f"expected '{word}'")

    def word(self, what: str = "a name") -> str:
        return self.require(_WORD, what)[1]

    def choice(self, words: tuple[str, ...]) -> str:
        if self.peek_word() not in words:
            self.fail(f"expected one of {', '.join(words)}")
        return self.word()

    def boolean(self) -> bool:
        return self.choice(("true", "false")) == "true"

    def string(self) -> str:
        start = self.position
        found = self.match(_STRING)
        if not found:
            self.fail("this string has no closing quote" if self.at('"') else "expected a string")
        body = found[1][1:-1]
        if "\\" not in body:
            return body
        try:
            data = _ESCAPE.sub(_unescape, body.encode(errors="surrogateescape"))
        except (KeyError, UnicodeError):
            self.fail("unknown escape in a string", start)
        return data.decode(errors="surrogateescape")

    def name(self, what: str = "a name") -> str:
        """A word, or a string."""
        return self.string() if self.at('"') else self.word(what)

    def symbol(self) -> str:
        if not self.at("@"):
            self.fail("expected a symbol, such as @main")
        self.position += 1
        return self.name("a name after '@'")

    def integer(self) -> int:
        """An integer of 64 bits, with a sign."""
        start = self.position
        value = read_integer(self.require(_INTEGER, "an integer")[1])
        if value is None or not -(2**63) <= value < 2**63:
            self.fail("this integer does not fit in 64 bits", start)
        return value

    def integers(self) -> tuple[int, ...]:
        """`[1, 2]`."""
        if found := _PLAIN_INTEGERS(self.text, self.position):
            self.position = found.end()
            return tuple(map(int, found[1].split(",")))
        return tuple(self.enclosed("[", self.integer, "]"))

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One item or more, with commas between them."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        """Any count of items, with commas between them and brackets around them."""
        self.expect(opening)
        if self.accept(closing):
            return []
        self.descend()
        items = self.separated(item)
        self.depth -= 1
        if not self.accept(closing):
            self.fail(f"expected ',' or '{closing}'")
        return items


def read_integer(literal: str) -> int | None:
    """The value of a decimal or hexadecimal literal; `None` if it is too long for any type."""
    return None if len(literal) > _LONGEST_INTEGER else int(literal, 16 if "x" in literal else 10)


def _unescape(match: re.Match[bytes]) -> bytes:
    return bytes.fromhex(match[1].decode()) if len(match[1]) == 2 else _ESCAPED[match[1]]
