"""Errors and warnings that name their place."""

from qdq_dialect.core.location import Location


def diagnostic(severity: str, message: str, location: Location | None) -> str:
    """`file:line:column: severity: message`, over the line's excerpt and a caret."""
    lines = [f"{severity}: {message}"]
    if location and location.source:
        lines = [f"{location.place}: {lines[0]}", location.source.excerpt(location.offset)]
    origin = str(location.origin or "") if location else ""
    if origin:
        lines.append(f"note: from {origin}")
    return "\n".join(lines)


class Error(Exception):
    """The base of everything that qdq raises for bad input."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return diagnostic("error", self.message, self.location)


class ParseError(Error):
    """The text is not a program."""


class UnknownSyntaxError(ParseError):
    """An op has a custom syntax that qdq cannot read, though it could read the op in the generic form."""


class VerifyError(Error):
    """A type or an op breaks a constraint of the specification."""


class QdqWarning(UserWarning):
    """Something was left as it is. Issued through `warnings.warn`."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return diagnostic("warning", self.message, self.location)
