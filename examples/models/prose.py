"""English text that every Python installation has."""

import re
from pydoc_data.topics import topics


def paragraphs() -> list[str]:
    """The distinct prose paragraphs of Python's language reference. They vary with Python's version."""
    blocks = {" ".join(block.split()) for text in topics.values() for block in text.split("\n\n")}
    return sorted(b for b in blocks if re.fullmatch(r"[A-Z][^>=|{}]+\.", b) and b.count(" ") >= 4)
