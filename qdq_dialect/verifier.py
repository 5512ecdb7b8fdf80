"""Whether a program is valid."""

from qdq_dialect.errors import VerifyError
from qdq_dialect.ir import Op, walk


def verify(module: Op) -> None:
    """Raise `VerifyError` for the first fault."""
    for op in walk(module):
        verify_op(op)


def verify_op(op: Op) -> None:
    try:
        op.check()
    except VerifyError as error:
        raise VerifyError(error.message, op.location) from None
