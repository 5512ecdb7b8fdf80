"""What kind of numbers a value holds."""

from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.ir import Value


def is_float(value: Value, least_bits: int = 16) -> bool:
    """Whether it is a tensor of floats. By default 8-bit floats do not count: converting to one is a quantization."""
    type = value.type
    return isinstance(type, TensorType) and type.stored.is_float and type.stored.bits >= least_bits


def is_real(value: Value) -> bool:
    """Whether it is a tensor of real numbers: floats of any width, or quantized values."""
    return is_float(value, least_bits=0) or (isinstance(value.type, TensorType) and value.type.has_quantized)


def is_discrete(value: Value) -> bool:
    """Whether it is a tensor of plain integers or booleans."""
    type = value.type
    return isinstance(type, TensorType) and not type.has_quantized and (type.stored.is_integer or type.stored.is_bool)
