"""`loc(...)`: reading it, and printing it through aliases."""

from __future__ import annotations

from collections.abc import Iterator

from qdq_dialect.builtin.attributes import spell_string
from qdq_dialect.core.location import Origin
from qdq_dialect.syntax.aliases import SIGIL_NAME
from qdq_dialect.syntax.attribute_parser import AttributeParser
from qdq_dialect.syntax.scanner import SPACE, SUFFIX, token

_ALIAS_ALONE = token(rf"loc{SPACE}\({SPACE}(#{SUFFIX}){SPACE}\)")
_PLAIN_POSITION = token(r"(:\d{1,9}:\d{1,9}(?: to \d{0,9}:\d{1,9})?+)(?=\))")


class OriginReader:
    """As in MLIR, an alias may be used before its definition only as a whole location, so none can hold itself."""

    def __init__(self) -> None:
        self._aliases: dict[str, Origin] = {}
        self._undefined: dict[str, int] = {}
        """Where each alias that awaits its definition was first used."""

    def trailing(self, parser: AttributeParser) -> Origin | None:
        """The location after an op or an argument, if there is one."""
        if found := parser.match(_ALIAS_ALONE):
            origin = self._aliases.get(found[1])
            if origin is None:
                origin = self._aliases[found[1]] = Origin()
                self._undefined[found[1]] = found.start(1)
            return origin
        return self._enclosed(parser) if parser.accept_word("loc") else None

    def define(self, parser: AttributeParser, name: str, start: int) -> None:
        """Read what follows `name = loc`."""
        origin = self._enclosed(parser)
        if name not in self._aliases:
            self._aliases[name] = origin
        elif self._undefined.pop(name, None) is None:
            parser.fail(f"redefinition of alias '{name}'", start)
        else:
            used = self._aliases[name]
            used.kind, used.name, used.position = origin.kind, origin.name, origin.position
            used.children = origin.children

    def check_defined(self, parser: AttributeParser) -> None:
        for name, position in self._undefined.items():
            parser.fail(f"location alias '{name}' is never defined", position)

    def _enclosed(self, parser: AttributeParser) -> Origin:
        parser.expect("(")
        origin = self._node(parser)
        parser.expect(")")
        return origin

    def _node(self, parser: AttributeParser) -> Origin:
        start = parser.position
        if found := parser.match(SIGIL_NAME):
            if found[1] not in self._aliases or found[1] in self._undefined:
                parser.fail(f"location alias '{found[1]}' must be defined before this use", start)
            return self._aliases[found[1]]
        parser.descend()
        origin = self._named(parser) if parser.at('"') else self._composite(parser)
        parser.depth -= 1
        return origin

    def _named(self, parser: AttributeParser) -> Origin:
        name = parser.string()
        if parser.at(":"):
            return Origin("file", name, _position(parser))
        return Origin("name", name, children=(self._enclosed(parser),) if parser.at("(") else ())

    def _composite(self, parser: AttributeParser) -> Origin:
        kind = parser.choice(("unknown", "callsite", "fused"))
        if kind == "callsite":
            parser.expect("(")
            callee = self._node(parser)
            parser.expect_word("at")
            caller = self._node(parser)
            parser.expect(")")
            return Origin(kind, children=(callee, caller))
        if kind == "fused":
            metadata = parser.bracketed()[1:-1] if parser.at("<") else ""
            return Origin(kind, metadata, children=tuple(parser.enclosed("[", lambda: self._node(parser), "]")))
        return Origin()


def _position(parser: AttributeParser) -> str:
    """`:line`, `:line:column`, and after those `to :column` or `to line:column`."""

    def number() -> str:
        parser.expect(":")
        return f":{unsigned()}"

    def unsigned() -> int:
        start = parser.position
        value = parser.integer()
        if not 0 <= value < 2**32:
            parser.fail("expected a line or a column", start)
        return value

    if found := parser.match(_PLAIN_POSITION):
        return found[1]
    position = number()
    if parser.at(":"):
        position += number()
        if parser.accept_word("to"):
            position += f" to {'' if parser.at(':') else unsigned()}{number()}"
    return position


class OriginWriter:
    """Each node gets an alias, so that the text stays linear in the count of nodes however they are shared."""

    def __init__(self) -> None:
        self._aliases: dict[Origin, str] = {}
        self._by_spelling: dict[str, str] = {}

    def alias(self, origin: Origin) -> str:
        aliases, stack = self._aliases, [origin]
        while stack:
            node = stack.pop()
            if node in aliases:
                continue
            if waiting := [child for child in node.children if child not in aliases]:
                stack += node, *reversed(waiting)
            else:
                aliases[node] = self._by_spelling.setdefault(self._spell(node), f"#loc{len(self._by_spelling) or ''}")
        return aliases[origin]

    def definitions(self) -> Iterator[str]:
        return (f"{alias} = loc({spelling})" for spelling, alias in self._by_spelling.items())

    def _spell(self, node: Origin) -> str:
        children = [self._aliases[child] for child in node.children]
        if node.kind == "file":
            return spell_string(node.name) + node.position
        if node.kind == "name":
            return spell_string(node.name) + (f"({children[0]})" if children else "")
        if node.kind == "callsite":
            return f"callsite({children[0]} at {children[1]})"
        if node.kind == "fused":
            return f"fused{f'<{node.name}>' if node.name else ''}[{', '.join(children)}]"
        return "unknown"
