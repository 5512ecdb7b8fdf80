"""The custom calls that JAX puts in programs with dynamic shapes."""

import re
from collections.abc import Sequence

from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.errors import RunError
from qdq_dialect.interpreter.kernels import structural
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import Op


@structural("@shape_assertion")
def shape_assertion(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    holds, *values = operands
    if not holds:
        spelled = {f"{{{index}}}": str(value) for index, value in enumerate(values)}
        raise RunError(re.sub(r"\{\d+\}", lambda m: spelled.get(m[0], m[0]), op.get("error_message", "failed")))
    return []
