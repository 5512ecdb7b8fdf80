"""The kinds of value and of property that StableHLO's ops take."""

from collections.abc import Callable
from functools import lru_cache

from qdq_dialect.builtin.attributes import IntAttr
from qdq_dialect.builtin.constraints import Kind, array_of
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.types import DYNAMIC, TOKEN, TensorType, TupleType, leaves
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import ScalarType, bf16, f16, f32, f64, i32, i64
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.attributes import Precision
from qdq_dialect.stablehlo.opaque import buffered_tensor, is_future, is_unranked

# The families of element types, as messages name them.
BOOL, SIGNED, UNSIGNED, FLOAT, COMPLEX = "boolean", "signed", "unsigned", "float", "complex"
INDEX, PER_TENSOR, PER_AXIS = "index", "per-tensor quantized", "per-axis quantized"
INTEGER = (SIGNED, UNSIGNED)
PLAIN = (BOOL, *INTEGER, FLOAT, COMPLEX)

_WIDTHS = (2, 4, 8, 16, 32, 64)
_INTEGERS = {f"i{n}": SIGNED for n in _WIDTHS} | {f"ui{n}": UNSIGNED for n in _WIDTHS} | {"i1": BOOL, "index": INDEX}


def _check_quantized(type: TensorType, element: QuantizedType) -> None:
    """What StableHLO asks of a quantized type, beyond its being well formed."""
    if str(element.storage) not in _INTEGERS or element.bits == 1:
        raise VerifyError(f"quantized type (C1): {element.storage} is not an integer type of 2, 4, 8, 16 or 32 bits")
    low, high = element.storage_min, element.storage_max
    for zero_point in element.zero_point_range:
        if not low <= zero_point <= high:
            label = "C7" if zero_point < low else "C8"
            raise VerifyError(f"quantized type ({label}): the zero point {zero_point} is outside {low}:{high}")
    type.check_quantized_axis()


@lru_cache(maxsize=256)  # the next ops use what one op makes
def _family(type: TensorType) -> str | None:
    element = type.element
    if isinstance(element, QuantizedType):
        _check_quantized(type, element)
        return PER_AXIS if element.is_per_axis else PER_TENSOR
    if element.is_float:
        return None if str(element) == "tf32" else FLOAT
    if element.is_complex:
        return COMPLEX if element.part in (f16, bf16, f32, f64) else None
    return _INTEGERS.get(str(element))


def tensor_of(*families: str, rank: int | None = None, static: bool = False) -> Kind[Type]:
    def test(type: Type) -> bool:
        if not isinstance(type, TensorType) or _family(type) not in families:
            return False
        return rank in (None, type.rank) and (type.is_static or not static)

    listed = f"{', '.join(families[:-1])} or {families[-1]}" if families[1:] else families[0]
    of_rank = "" if rank is None else f"rank-{rank} "
    return Kind(Type, f"a {'static ' if static else ''}{of_rank}tensor of {listed} elements", test)


def tensor_with(*elements: ScalarType) -> Kind[Type]:
    description = f"a tensor of {' or '.join(map(str, elements))}"
    return Kind(Type, description, lambda type: isinstance(type, TensorType) and type.element in elements)


def one_of(description: str, *tests: Callable[[Type], bool]) -> Kind[Type]:
    return Kind(Type, description, lambda type: any(test(type) for test in tests))


def is_buffer(type: Type) -> bool:
    return TENSOR.accepts(buffered_tensor(type))


def _is_static_but_for_one_bound(type: TensorType) -> bool:
    return type.is_static or (type.shape.count(DYNAMIC) == 1 and DYNAMIC not in type.limits)


TENSOR = tensor_of(*PLAIN, PER_TENSOR)
"""What most ops take: any tensor that is not quantized per axis."""
ANY_TENSOR = tensor_of(*PLAIN, PER_TENSOR, PER_AXIS)
STATIC_TENSOR = tensor_of(*PLAIN, PER_TENSOR, PER_AXIS, static=True)
SIZED_TENSOR = Kind(
    Type,
    "a tensor that is static but for one bounded dimension at most",
    lambda type: ANY_TENSOR.accepts(type) and _is_static_but_for_one_bound(type),
)
SCALAR = tensor_of(*PLAIN, PER_TENSOR, rank=0)
PREDICATE = tensor_of(BOOL)
REAL = tensor_of(FLOAT, PER_TENSOR)
SIZES = tensor_of(*INTEGER, INDEX, rank=1, static=True)
A_TOKEN = Kind(Type, "a token", lambda type: type is TOKEN)
TENSOR_OR_TOKEN = one_of("a tensor or a token", ANY_TENSOR.accepts, A_TOKEN.accepts)
LEAF = one_of("a tensor, a buffer or a token", TENSOR_OR_TOKEN.accepts, is_buffer)
TUPLE = Kind(TupleType, "a tuple of tensors, buffers or tokens", lambda type: all(map(LEAF.accepts, leaves(type))))
VALUE = one_of("a tensor, a buffer, a token or a tuple", LEAF.accepts, TUPLE.accepts)
FUTURE = Kind(Type, "a future", is_future)
CUSTOM_VALUE = one_of(
    "a tensor, a buffer, a token, a future or a tuple",
    lambda type: all(LEAF.accepts(leaf) or is_unranked(leaf) for leaf in leaves(type)),
    is_future,
)


def integer(type: ScalarType, least: int | None = None) -> Kind[IntAttr]:
    description = f"an {type}" + ("" if least is None else f" of at least {least}")
    return Kind(IntAttr, description, lambda attr: attr.type is type and (least is None or attr.data >= least))


I32, I64 = integer(i32), integer(i64)
DIMENSION, COUNT = integer(i64, 0), integer(i64, 1)
I64_ELEMENTS = Kind(DenseAttr, "dense elements of i64", lambda attr: attr.type.element is i64)
PRECISIONS = array_of("precisions", lambda attr: isinstance(attr, Precision))
