"""Small random edits to programs. Most keep the syntax, and so reach the verifier."""

import re
from collections.abc import Callable, Sequence
from random import Random

_TOKEN = re.compile(r'"[^"\n]*"|[%@^#!]?[A-Za-z_][\w.$]*|%\d+|-?\d+(?:\.\d*(?:[eE][-+]?\d+)?)?|->|\S')
_NUMBER = re.compile(r"(?<![\w%.#])-?\d+(?:\.\d*(?:[eE][-+]?\d+)?)?|(?<=[\dx?]x)\d+")
_QUANTIZED = r"!quant\.uniform<\w+(?:<[^>]*>)?[^>]*>"
_TENSOR = re.compile(rf"tensor<((?:[\d?]+x)*)({_QUANTIZED}|complex<\w+>|\w+)(, #stablehlo\.bounds<[^>]*>)?>")
_ELEMENT = re.compile(rf"{_QUANTIZED}|complex<\w+>|(?<=[x<])(?:u?i|b?f)\d+(?=[>,])")
_LIST = re.compile(r"(?<=\[)[-\d, ]*(?=\])|(?<=array<i64: )[-\d, ]+")
_OP = re.compile(r"(?<![#!])stablehlo\.\w+")
_VALUE = re.compile(r"%\w+")

_INTEGERS = (-1, 0, 1, 2, 3, 4, 7, 127, 128, -129, 256, 2**31, 10**12, 2**63 - 1, 2**63, -(2**63))
_FLOATS = ("0.0", "-1.0", "0.5", "3.0", "1.0e-40", "1.0e-50", "7.0e4", "1.0e39", "1", "0x7F800000")
_PLAIN = ("i1", "i4", "i8", "ui8", "i16", "i32", "ui32", "i64", "f16", "bf16", "f32", "f64", "f8E4M3FN", "complex<f32>")
_ODD = ("i3", "si8", "index", "tf32", "complex<f16>")
_STORAGES = ("i8", "i8", "i8", "u8", "ui8", "i4", "i2", "i16", "i32", "i8<-127:127>")
_OTHER_TYPES = ("!stablehlo.token", "tuple<>", "tuple<tensor<f32>>", "tensor<*xf32>", "f32", "memref<2xf32>")
_CHARACTERS = ' \n"\\<>[]{}()%@#!^:,=?x-.0/*\0é'


class Mutator:
    def __init__(self, seeds: Sequence[str], random: Random) -> None:
        self.seeds, self.random = seeds, random
        self._ops = sorted({op for seed in seeds for op in _OP.findall(seed)})

    def mutant(self) -> str:
        """A seed after one to three edits; never the seed itself."""
        text = seed = self.random.choice(self.seeds)
        for _ in range(self.random.choice((1, 1, 1, 2, 3))):
            text = self.edit(text)
        while text == seed:
            text = self.edit(text)
        return text

    def edit(self, text: str) -> str:
        choice = self.random.choice
        edits: list[tuple[int, Callable[[], str]]] = [
            (5, lambda: self._replace(text, _TENSOR, self._tensor, everywhere=True)),
            (3, lambda: self._retype_one_value(text)),
            (3, lambda: self._replace(text, _ELEMENT, lambda _: self._element(), everywhere=True)),
            (3, lambda: self._replace(text, _NUMBER, self._number)),
            (3, lambda: self._replace(text, _LIST, self._list)),
            (2, lambda: self._replace(text, _OP, lambda _: choice(self._ops))),
            (1, lambda: self._replace(text, _VALUE, lambda _: choice(_VALUE.findall(text)))),
            (3, lambda: self._replace(text, _TOKEN, self._token)),
            (1, lambda: self._edit_lines(text)),
            (1, lambda: self._edit_characters(text)),
        ]
        weights, actions = zip(*edits, strict=True)
        return self.random.choices(actions, weights)[0]()

    def _replace(
        self, text: str, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], everywhere: bool = False
    ) -> str:
        matches = list(pattern.finditer(text))
        if not matches:
            return text
        match = self.random.choice(matches)
        if everywhere:
            return text.replace(match[0], change(match))
        return text[: match.start()] + change(match) + text[match.end() :]

    def _retype_one_value(self, text: str) -> str:
        """Change a type in one or two of its places, which can be the definition and the use of one value."""
        matches = list(_TENSOR.finditer(text))
        if not matches:
            return text
        old = self.random.choice(matches)
        new, twins = self._tensor(old), [match for match in matches if match[0] == old[0]]
        changed = self.random.sample(twins, min(len(twins), self.random.randint(1, 2)))
        for match in sorted(changed, key=re.Match.start, reverse=True):
            text = text[: match.start()] + new + text[match.end() :]
        return text

    def _tensor(self, match: re.Match[str]) -> str:
        sizes, element, bounds = match[1].split("x")[:-1], match[2], match[3] or ""
        roll = self.random.random()
        if roll < 0.05:
            return self.random.choice(_OTHER_TYPES)
        if roll < 0.4:
            element = self._element(sizes)
        elif roll < 0.5 and sizes:
            dimension, limits = self.random.randrange(len(sizes)), ["?"] * len(sizes)
            sizes[dimension], limits[dimension] = "?", str(self.random.randint(1, 8))
            bounds = f", #stablehlo.bounds<{', '.join(limits)}>"
        else:
            self._edit_items(sizes, self.random.choice(("?", "?", "?", "0", "1", "2", "3", "4", "1000000000000")))
        return f"tensor<{''.join(size + 'x' for size in sizes)}{element}{bounds}>"

    def _element(self, sizes: Sequence[str] = ()) -> str:
        choice, roll = self.random.choice, self.random.random()
        if roll < 0.55:
            return choice(_ODD if roll < 0.05 else _PLAIN)
        head = f"!quant.uniform<{choice(_STORAGES)}:{choice(('f32', 'f32', 'f32', 'f16', 'bf16', 'f64'))}"
        pair = choice(("0.5", "0.25", "0.5:1", "0.1:-30"))
        if roll < 0.8 or not sizes:
            return f"{head}, {pair}>"
        axis = self.random.randrange(len(sizes))
        count = 2 if sizes[axis] == "?" else min(int(sizes[axis]), 32)
        return f"{head}:{axis}, {{{', '.join([pair] * count)}}}>"

    def _number(self, match: re.Match[str]) -> str:
        if "." in match[0]:
            return self.random.choice(_FLOATS)
        is_nudged = self.random.random() < 0.5
        return str(int(match[0]) + self.random.choice((-1, 1)) if is_nudged else self.random.choice(_INTEGERS))

    def _list(self, match: re.Match[str]) -> str:
        items = re.findall(r"-?\d+", match[0])
        self._edit_items(items, str(self.random.randint(-1, 4)))
        return ", ".join(items)

    def _token(self, match: re.Match[str]) -> str:
        other = self.random.choice(_TOKEN.findall(self.random.choice((match.string, self.random.choice(self.seeds)))))
        return self.random.choice(("", other, other, f"{match[0]} {other}", f"{match[0]} {match[0]}"))

    def _edit_lines(self, text: str) -> str:
        lines = text.split("\n")
        self._edit_items(
            lines, self.random.choice(self.random.choice((text, self.random.choice(self.seeds))).split("\n"))
        )
        return "\n".join(lines)

    def _edit_characters(self, text: str) -> str:
        if self.random.random() < 0.15:
            return text[: self.random.randint(0, len(text))]
        characters = list(text)
        self._edit_items(characters, self.random.choice(_CHARACTERS))
        return "".join(characters)

    def _edit_items(self, items: list[str], new: str) -> None:
        """Insert, replace, delete or swap, in place."""
        action = self.random.choice(("insert", "replace", "replace", "delete", "swap")) if items else "insert"
        if action == "insert":
            return items.insert(self.random.randint(0, len(items)), new)
        here, there = (self.random.randrange(len(items)) for _ in range(2))
        if action == "swap":
            items[here], items[there] = items[there], items[here]
        else:
            items[here : here + 1] = [new] if action == "replace" else []
        return None
