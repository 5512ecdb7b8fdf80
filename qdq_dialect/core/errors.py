"""Errors, warnings and remarks that name their place."""

import re
import struct
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from qdq_dialect.core.location import Location

_SCALES = re.compile(r"(!quant\.uniform<[\w<>:-]+, \{?)([-+.,:\w]+)")
_SUB_CHANNEL_SCALES = re.compile(r"(!quant\.uniform<[\w<>:-]+)(\{[-+.,:\w {}]+)")
_SCALE = re.compile(r"\d+\.\d+(?:[eE][-+]\d+)?|0x[0-9A-F]{16}")
_MOST_CHARACTERS = 80
"""Of the scales in one type. A per-axis type can have thousands."""


class Note(NamedTuple):
    """More about an error, a warning or a remark. Without a location, it is about the same place."""

    message: str
    location: Location | None = None


def diagnostic(severity: str, message: str, location: Location | None, notes: Iterable[Note] = ()) -> str:
    """`file:line:column: severity: message`, over the line's excerpt and a caret, and then each note."""
    lines = [f"{severity}: {readable(message)}"]
    if location and location.source:
        lines = [f"{location.place}: {lines[0]}", location.source.excerpt(location.offset)]
    lines += (diagnostic("note", *note) for note in (*origin_notes(location), *notes))
    return "\n".join(lines)


def origin_notes(location: Location | None) -> list[Note]:
    """A note that names the producer's code, if the op was read with a `loc(...)`."""
    origin = str(location.origin or "") if location else ""
    return [Note(f"from {origin}")] if origin else []


def readable(message: str) -> str:
    """`message` with each quantized type cut to its first scales, in their shortest spelling."""
    for scales in (_SCALES, _SUB_CHANNEL_SCALES):
        message = scales.sub(lambda found: found[1] + _first_scales(found[2]), message)
    return message


def _first_scales(listed: str) -> str:
    kept: list[str] = []
    for pair in listed.split(",", _MOST_CHARACTERS):
        if sum(map(len, kept)) + len(kept) > _MOST_CHARACTERS:
            return ",".join([*kept, "..."])
        kept.append(_SCALE.sub(_shortest, pair))
    return ",".join(kept)


def _shortest(scale: re.Match[str]) -> str:
    is_bits = scale[0].startswith("0x")
    return repr(struct.unpack(">d", bytes.fromhex(scale[0][2:]))[0] if is_bits else float(scale[0]))


class Diagnostic(Exception):
    """A message about a place in a program."""

    severity: ClassVar[str]

    def __init__(self, message: str, location: Location | None = None, notes: Iterable[Note] = ()) -> None:
        self.message = readable(message)
        super().__init__(self.message)
        self.location = location
        self.notes = tuple(notes)

    def __str__(self) -> str:
        return diagnostic(self.severity, self.message, self.location, self.notes)


class Error(Diagnostic):
    """The base of everything that qdq raises for bad input."""

    severity = "error"


class ParseError(Error):
    """The text is not a program."""


class UnknownSyntaxError(ParseError):
    """An op has a custom syntax that qdq cannot read, though it could read the op in the generic form."""


class VerifyError(Error):
    """A type or an op breaks a constraint of the specification."""


class QdqWarning(Diagnostic, UserWarning):
    """Something was left as it is. Issued through `warnings.warn`."""

    severity = "warning"


class QdqRemark(QdqWarning):
    """What a pass found or did, where nothing is wrong. Issued through `warnings.warn`."""

    severity = "remark"
