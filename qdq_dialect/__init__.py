"""What a StableHLO program is and what it means."""

from typing import Any

from qdq_dialect.core import printing


def _text_of(op: Any) -> str:
    from qdq_dialect.syntax import to_text  # `qdq --help` needs only the errors, and so loads neither NumPy nor xDSL

    return to_text(op)


printing.text_of = _text_of
