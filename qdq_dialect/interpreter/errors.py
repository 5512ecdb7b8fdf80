"""How a run can end early."""

from qdq_dialect.core.errors import Error


class RunError(Error):
    """The program cannot go on with these values."""


class UnsupportedError(RunError):
    """An op is from outside the specification, or needs more than one process."""


class ExpectationError(RunError):
    """A `check.*` op found another value than it expects."""
