"""The StableHLO specification, in NumPy.

A tensor is an array of `type.stored.dtype`, so a quantized one is its stored integers. A tuple is a Python tuple and
a token is `None`. Arrays are never written to, and a broadcast stays a view.
"""

# Importing a family of ops registers its kernels.
from qdq_dialect.interpreter import (  # noqa: F401
    arith,
    blocks,
    chlo,
    collectives,
    control,
    custom_calls,
    elementwise,
    expectations,
    fma,
    indexing,
    linalg,
    movement,
    products,
    reductions,
    sorting,
    tosa,
)
from qdq_dialect.interpreter.custom_calls import register_reference
from qdq_dialect.interpreter.elements import dequantize, quantize
from qdq_dialect.interpreter.errors import ExpectationError, RunError, UnsupportedError
from qdq_dialect.interpreter.interpreter import (
    Interpreter,
    can_evaluate,
    evaluate,
    is_elementwise,
    run_elementwise,
    run_region,
    tensors_in,
)

__all__ = [
    "ExpectationError",
    "Interpreter",
    "RunError",
    "UnsupportedError",
    "can_evaluate",
    "dequantize",
    "evaluate",
    "is_elementwise",
    "quantize",
    "register_reference",
    "run_elementwise",
    "run_region",
    "tensors_in",
]
