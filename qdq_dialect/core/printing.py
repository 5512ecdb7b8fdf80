"""How `str(op)` reaches the printer, which is built on the ops and so cannot be imported by them."""

from collections.abc import Callable
from typing import Any

text_of: Callable[[Any], str] = object.__repr__
"""The text of an op. Importing `qdq_dialect` sets it to the printer."""
