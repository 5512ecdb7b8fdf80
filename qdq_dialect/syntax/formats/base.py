"""What a format is: a row of pieces, each of which both reads and spells its share of an op."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qdq_dialect.builtin.attributes import spell_entries
from qdq_dialect.builtin.module import UnknownOp
from qdq_dialect.ir import Op
from qdq_dialect.syntax.parser import Draft, Parser
from qdq_dialect.syntax.printer import Inexpressible, Part, Printer
from qdq_dialect.syntax.properties import declared_properties


class Syntax:
    """All that follows the name of an op."""

    def parse(self, parser: Parser, draft: Draft) -> None:
        raise NotImplementedError

    def spell(self, printer: Printer, op: Op) -> Sequence[Part]:
        """Prints nothing itself, so it may raise `Inexpressible` at any point."""
        raise NotImplementedError


class Piece:
    """A share of an op's syntax."""

    properties: tuple[str, ...] = ()
    """Those that it spells, which the dictionary then leaves out."""
    has_regions = False

    def parse(self, parser: Parser, draft: Draft) -> None:
        raise NotImplementedError

    def spell(self, printer: Printer, op: Op) -> Part:
        raise NotImplementedError


class Literal(Piece):
    """Words and punctuation. They are printed as given, and read with any space between them."""

    def __init__(self, text: str) -> None:
        self.text, self._stripped = text, text.strip()
        self._tokens = re.findall(r"\w+|->|\S", text)
        self._ends_in_punctuation = not self._stripped[-1:].isalnum()

    def accept(self, parser: Parser) -> bool:
        if self._ends_in_punctuation and parser.accept(self._stripped):
            return True
        if not parser.at(self._stripped[:1]):
            return False
        start = parser.position
        if all(parser.accept_word(token) if token[0].isalpha() else parser.accept(token) for token in self._tokens):
            return True
        parser.position = start
        return False

    def expect(self, parser: Parser) -> None:
        if not self.accept(parser):
            parser.fail(f"expected '{self._stripped}'")

    def parse(self, parser: Parser, draft: Draft) -> None:
        self.expect(parser)

    def spell(self, printer: Printer, op: Op) -> str:
        return self.text


class Dictionary(Piece):
    """The discardable attributes, and the properties that the rest of the syntax does not spell."""

    def __init__(self, spelled: Sequence[str] = (), keyword: str = "") -> None:
        self._spelled, self._keyword = frozenset(spelled), keyword

    def parse(self, parser: Parser, draft: Draft) -> None:
        if parser.accept_word(self._keyword) if self._keyword else parser.at("{"):
            draft.attributes = parser.dictionary()

    def spell(self, printer: Printer, op: Op) -> str:
        if not op.attributes and self._spelled.issuperset(op.properties):
            return ""
        if not op.attributes.keys().isdisjoint(op.properties):
            raise Inexpressible
        rest = {name: value for name, value in op.properties.items() if name not in self._spelled}
        if rest and not isinstance(op, UnknownOp) and not rest.keys() <= declared_properties(type(op)).keys():
            raise Inexpressible
        return f" {self._keyword}{' ' if self._keyword else ''}{{{spell_entries(rest | op.attributes)}}}"


DICTIONARY = Dictionary()
"""Marks the place of the dictionary in a `Format`."""


class Format(Syntax):
    """A row of pieces, in which a string stands for a `Literal`."""

    def __init__(self, *pieces: Piece | str) -> None:
        spelled = [name for piece in pieces if isinstance(piece, Piece) for name in piece.properties]
        self._pieces = [
            Literal(piece) if isinstance(piece, str) else Dictionary(spelled) if piece is DICTIONARY else piece
            for piece in pieces
        ]
        self._has_regions = any(piece.has_regions for piece in self._pieces)
        self._readers = [p.parse for p in self._pieces if not (isinstance(p, Literal) and p.text.isspace())]
        self._spellers = [p.text if isinstance(p, Literal) else p.spell for p in self._pieces]

    def parse(self, parser: Parser, draft: Draft) -> None:
        for read in self._readers:
            read(parser, draft)

    def spell(self, printer: Printer, op: Op) -> list[Part]:
        if op.regions and not self._has_regions:
            raise Inexpressible
        return [spell if isinstance(spell, str) else spell(printer, op) for spell in self._spellers]


def rows(dialect: str, mnemonics: str, syntax: Syntax) -> dict[str, Syntax]:
    """Ops that differ only in name."""
    return {f"{dialect}.{mnemonic}": syntax for mnemonic in mnemonics.split()}
