"""Types and attributes, from xDSL's classes to ours and back. Dense data crosses as bytes, and the rest as text."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects import builtin as stock
from xdsl.ir import Attribute, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError, VerifyException

from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr, OpaqueAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.literals import has_portable_bytes
from qdq_dialect.builtin.types import DYNAMIC, FunctionType, OpaqueType, TensorType, TupleType
from qdq_dialect.core.attribute_base import NATIVE_CLASSES, Attr, Type
from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_EXPANDED_SPLAT, MAX_RANK
from qdq_dialect.quant import QuantizedType
from qdq_dialect.syntax import parse_attribute
from qdq_dialect.syntax.dense import from_bytes

_OUR_SPELLINGS = ("#stablehlo", "!stablehlo", "#chlo")
_ORIGINAL = "stock_original"
"""Set on an attribute that was made of one of xDSL's, where that could not be made again from ours."""


def native_attribute(attribute: Attribute) -> Attr[Any]:
    """The attribute or type of our classes that has the same meaning."""
    found: Any = attribute
    if type(found) in NATIVE_CLASSES:
        return found  # type: ignore[no-any-return]
    if isinstance(found, TypeAttribute):
        return native_type(found)
    if isinstance(found, stock.ArrayAttr):
        return ArrayAttr(map(native_attribute, found.data))
    if isinstance(found, stock.DictionaryAttr):
        return DictAttr({name: native_attribute(value) for name, value in found.data.items()})
    if isinstance(found, stock.DenseIntOrFPElementsAttr) and isinstance(found.type, stock.TensorType):
        tensor = native_type(found.type)
        assert isinstance(tensor, TensorType)
        is_padded = found.get_element_type().compile_time_size > (tensor.stored.bits + 7) // 8  # as `i48` is
        dense = _respelled(found) if is_padded else from_bytes(found.data.data, tensor)
        assert isinstance(dense, DenseAttr)
        if not _fits_xdsl(dense):
            setattr(dense, _ORIGINAL, found)
        return dense
    if isinstance(found, stock.DenseResourceAttr):
        raise Error(
            "xDSL keeps each dense_resource for the whole process, and can mix up those of two files; "
            "read this program with qdq.load, or with xdsl-opt -f qdq"
        )
    return _respelled(found)


@lru_cache(maxsize=1024)
def native_type(type: Attribute) -> Type:
    """As `native_attribute`, for a type."""
    if isinstance(type, stock.TensorType) and isinstance(type.element_type, QuantizedType):
        shape = [DYNAMIC if size == stock.DYNAMIC_INDEX else size for size in type.get_shape()]
        if isinstance(type.encoding, stock.NoneAttr) and len(shape) <= MAX_RANK:
            return TensorType(shape, type.element_type)  # thousands of scales are slow to spell and to read
    found = type if isinstance(type, Type) else _respelled(type)
    if not isinstance(found, Type):
        raise Error(f"{found} is not a type")
    return found


def _respelled(attribute: Attribute) -> Attr[Any]:
    spelling = str(attribute)
    try:
        found = parse_attribute(spelling)
    except Error as error:
        raise type(error)(f"{error.message}, in {spelling[:100]}") from None
    if isinstance(found, OpaqueAttr | OpaqueType) and not spelling.startswith(_OUR_SPELLINGS):
        setattr(found, _ORIGINAL, attribute)
    return found


def stock_attribute(attribute: Attribute, context: Context) -> Attribute:
    """The attribute or type of xDSL's classes that has the same meaning. Where there is none, ours stays."""
    if type(attribute) not in NATIVE_CLASSES or isinstance(attribute, QuantizedType):
        return attribute
    if isinstance(attribute, TensorType):
        if attribute.encoding is None:
            return _stock_tensor(attribute)
        plain = _stock_tensor(attribute.with_shape(attribute.shape))
        return stock.TensorType(plain.element_type, plain.shape, stock_attribute(attribute.encoding, context))
    if isinstance(attribute, FunctionType):
        sides = ([stock_attribute(type, context) for type in side] for side in (attribute.inputs, attribute.outputs))
        return stock.FunctionType.from_lists(*sides)
    if isinstance(attribute, TupleType):
        members: Any = tuple(stock_attribute(type, context) for type in attribute.types)
        return stock.TupleType(members)
    if isinstance(attribute, ArrayAttr):
        return stock.ArrayAttr(stock_attribute(entry, context) for entry in attribute.data)
    if isinstance(attribute, DictAttr):
        return stock.DictionaryAttr({name: stock_attribute(value, context) for name, value in attribute.data.items()})
    if isinstance(attribute, DenseAttr):
        return _stock_dense(attribute) if _fits_xdsl(attribute) else getattr(attribute, _ORIGINAL, attribute)
    original: Attribute | None = getattr(attribute, _ORIGINAL, None)
    return _read_by_xdsl(attribute, context) if original is None else original


@lru_cache(maxsize=1024)
def _stock_tensor(type: TensorType) -> stock.TensorType[Any]:
    shape = [stock.DYNAMIC_INDEX if size == DYNAMIC else size for size in type.shape]
    return stock.TensorType(stock_attribute(type.element, Context()), shape)


def _fits_xdsl(dense: DenseAttr) -> bool:
    """xDSL expands a splat, and lays out elements of odd widths otherwise."""
    element = dense.type.stored
    if isinstance(_stock_tensor(dense.type).element_type, Type) or not (element.is_bool or has_portable_bytes(element)):
        return False
    return not dense.is_splat or dense.type.size <= MAX_EXPANDED_SPLAT


def _stock_dense(dense: DenseAttr) -> Attribute:
    data = bytes(dense.data) * (dense.type.size if dense.is_splat else 1)
    return stock.DenseIntOrFPElementsAttr(_stock_tensor(dense.type), stock.BytesAttr(data))


def _read_by_xdsl(attribute: Attribute, context: Context) -> Attribute:
    """What xDSL reads from the spelling, if it prints that with the same meaning."""
    spelling = str(attribute)
    if spelling.startswith(_OUR_SPELLINGS):
        return attribute
    try:
        found = Parser(context, spelling).parse_attribute()
        return found if isinstance(attribute, OpaqueAttr) or parse_attribute(str(found)) == attribute else attribute
    except (ParseError, VerifyException, ValueError, OverflowError, NotImplementedError, Error):
        return attribute
