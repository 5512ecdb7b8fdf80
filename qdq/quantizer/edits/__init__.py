"""The log of the quantizer's edits to the float model, which a report replays to get the same model."""

from qdq.quantizer.edits.editor import Editor, replay
from qdq.quantizer.edits.migration import edits_of

__all__ = ["Editor", "edits_of", "replay"]
