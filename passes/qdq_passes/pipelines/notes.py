"""The attributes in which the quantizer tells a report what it did. They mean nothing to a back end."""

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import walk

EDIT_LOG = "qdq.edits"
"""On the module: the log of the quantizer's edits to the float model."""

# Programs from before there was a log have the first of these on the module, and the others on ops.
PREPARED = "qdq.prepared"
KEEP_FLOAT = "qdq.keep_float"
DIVIDES_AFTER = "qdq.divides_after"
SMOOTHING = "qdq.smoothing"


def remove_notes(module: ModuleOp) -> None:
    """Remove the log of edits and the notes on single ops."""
    module.attributes.pop(EDIT_LOG, None)
    for op in walk(module):
        if op.attributes:
            for name in (PREPARED, KEEP_FLOAT, DIVIDES_AFTER, SMOOTHING):
                op.attributes.pop(name, None)


def remove_own_attributes(module: ModuleOp) -> None:
    """Remove each `qdq.*` attribute: the quantizer's log and notes, and the marks of our passes."""
    for op in walk(module):
        if op.attributes:
            op.attributes = {name: value for name, value in op.attributes.items() if not name.startswith("qdq.")}
