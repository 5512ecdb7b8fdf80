"""The public path of `qdq_dialect.core.errors`."""

from qdq_dialect.core.errors import Error, ParseError, QdqWarning, VerifyError, diagnostic

__all__ = ["Error", "ParseError", "QdqWarning", "VerifyError", "diagnostic"]
