"""What every back end gives: a function of arrays, or an error."""

from collections.abc import Callable, Sequence
from typing import Any

from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array

Model = Callable[[Sequence[Array]], list[Any]]


class BackendError(Error):
    """A back end is not installed, or cannot compile or run the program."""
