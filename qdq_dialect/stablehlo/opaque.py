"""What the verifier asks of the types that no op of the specification computes on."""

from qdq_dialect.builtin.types import BufferType, FutureType, OpaqueType
from qdq_dialect.core.attribute_base import Type


def is_unranked(type: Type) -> bool:
    return isinstance(type, OpaqueType) and str(type).startswith("tensor<*")


def is_future(type: Type) -> bool:
    return isinstance(type, FutureType)


def awaited_type(future: Type) -> Type | None:
    """What a future of one value gives; `None` for any other type."""
    return future.types[0] if isinstance(future, FutureType) and len(future.types) == 1 else None


def buffered_tensor(type: Type) -> Type | None:
    """The tensor type with the shape and elements of a `memref`; `None` for any other type."""
    return type.tensor if isinstance(type, BufferType) else None
