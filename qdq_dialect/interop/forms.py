"""Changing the form of a module. It is done in place, so each op and each value stays the same object."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects import builtin as stock
from xdsl.dialects import func as stock_func
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException

from qdq_dialect import registry
from qdq_dialect.builtin import func
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.ir import Op, block_of, blocks_of, clone, is_native, set_type, walk
from qdq_dialect.core.stand_in import StandIn
from qdq_dialect.interop.attributes import native_attribute, native_type, stock_attribute
from qdq_dialect.interop.foreign_ops import ForeignOp, native_class
from qdq_dialect.interop.locations import native_location, stock_location
from qdq_dialect.syntax.properties import move_to_properties, upgrade_arrays

_STOCK_CLASSES: dict[type[Op], type[Operation]] = {
    ModuleOp: stock.ModuleOp,
    func.FuncOp: stock_func.FuncOp,
    func.CallOp: stock_func.CallOp,
    func.ReturnOp: stock_func.ReturnOp,
}
_UNREGISTERED_NAME = "op_name__"


def native_copy(op: Operation) -> Op:
    """A detached copy of `op` in the native form. It uses no value of the original."""
    inside: set[SSAValue] = set()
    used: list[SSAValue] = []
    for inner in _walk(op):
        inside.update(inner.results, *(block.args for block in blocks_of(inner)))
        used += inner.operands
    outside = [value for value in dict.fromkeys(used) if value not in inside]
    stand_ins = block_of(native_type(value.type) for value in outside).args
    copy = op.clone(dict(zip(outside, stand_ins, strict=True)))
    make_native(copy)
    return cast(Op, copy)


def stock_copy(op: Op, context: Context | None = None) -> Operation:
    """A copy of a native op in the stock form."""
    stand_ins = block_of(cast(Any, stock_attribute(value.type, _or_default(context))) for value in op.inputs).args
    copy = clone(op, dict(zip(op.inputs, stand_ins, strict=True)))
    make_stock(copy, context)
    return copy


@contextmanager
def in_native_form(module: Operation, context: Context | None = None) -> Iterator[Any]:
    """`module` in the native form for a while. One that was in the stock form then gets that back."""
    is_stock = not isinstance(module, Op)
    try:
        make_native(module)
        yield module
    finally:
        if is_stock:
            make_stock(module, context)


@contextmanager
def in_stock_form(module: Op, context: Context | None = None) -> Iterator[Any]:
    """A native module in the stock form for a while."""
    make_stock(module, context)
    yield module
    make_native(module)


def make_native(root: Operation) -> None:
    """Give `root` and all that it holds the native form."""
    if is_native(root):
        return
    for op in _walk(root):
        op.location = location = native_location(op.location)
        try:
            _make_op_native(op)
        except Error as error:
            error.location = error.location or location
            raise


def _make_op_native(op: Any) -> None:
    if op.successors or any(len(region.blocks) > 1 for region in op.regions):
        raise Error(f"{op.name}: a region may have only one block; StableHLO's control flow is in regions")
    if not isinstance(op, Op):
        kind = _native_class_of(op)
        op.attributes.pop(_UNREGISTERED_NAME, None)
        op.__class__ = kind
    _convert_values(op, native_type, native_location)
    op.attributes = {name: native_attribute(value) for name, value in op.attributes.items()}
    settle_properties(op)


def _native_class_of(op: Operation) -> type[Op]:
    """Ours if we have one of that name, so the ops of another package's StableHLO dialect become ours."""
    name = op.op_name.data if isinstance(op, stock.UnregisteredOp) else op.name
    kind = registry.op_class(name)
    if kind is None:
        raise Error(f"unknown op '{name}'")
    return native_class(type(op)) if issubclass(kind, UnknownOp) and name == op.name else kind


def settle_properties(op: Any) -> None:
    """Make each property one of our attributes, taking those that stand among the discardable ones."""
    move_to_properties(type(op), op.properties, op.attributes)
    op.properties = {name: native_attribute(value) for name, value in op.properties.items()}
    upgrade_arrays(type(op), op.properties)


def settle_new_op(op: Any) -> None:
    """Give an op that one of xDSL's constructors made the form of its operands, or else that of its results."""
    settle_properties(op)
    types = (value.type for value in (*op.operands, *op.results))
    model = next((type for type in types if isinstance(type, TensorType | stock.TensorType)), None)
    if isinstance(model, TensorType):
        make_native(op)
    elif model is not None and not isinstance(op, StandIn):
        _convert_values(op, partial(stock_attribute, context=registry.stock_context()), stock_location)


def make_stock(root: Operation, context: Context | None = None) -> None:
    """Give `root` and all that it holds the stock form. `context` has the dialects beside xDSL's own."""
    context = _or_default(context)
    convert = partial(stock_attribute, context=context)
    ops = [op for op in _walk(root) if isinstance(op, Op)]
    for op in ops:
        _convert_values(op, convert, stock_location)
        op.location = cast(Any, stock_location(op.location))
        op.attributes = {name: convert(value) for name, value in op.attributes.items()}
    for op in ops:  # with all types changed, so that a verifier can be asked
        if isinstance(op, StandIn):
            _take_stock_class(op, context)


def _take_stock_class(op: Op, context: Context) -> None:
    kind = op.STOCK if isinstance(op, ForeignOp) else _STOCK_CLASSES.get(type(op))
    if kind is not None:
        _become(op, kind, context)
        return
    # xDSL's dialects lack parts of MLIR's, so an op that was read as text takes their class only if it verifies.
    kind = registry.stock_class(op.name, context)
    if kind is not None and not issubclass(kind, Op):
        before = type(op), op.properties, dict(op.attributes)
        try:
            _become(op, kind, context)
            op.verify_()
        except VerifyException:
            op.__class__, op.properties, op.attributes = before


def _become(op: Any, kind: type[Operation], context: Context) -> None:
    """Take the class `kind`. A property that it does not declare becomes discardable, which MLIR reads the same."""
    properties = {name: stock_attribute(value, context) for name, value in op.properties.items()}
    if issubclass(kind, IRDLOperation):
        declared, entries = kind.get_irdl_definition().properties, op.attributes | properties
        properties = {name: value for name, value in entries.items() if name in declared}
        op.attributes = {name: value for name, value in entries.items() if name not in declared}
    op.__class__, op.properties = kind, properties
    op.__post_init__()  # fills in defaults


def _convert_values(op: Op, convert_type: Callable[[Attribute], Any], convert_location: Callable[[Any], Any]) -> None:
    """Convert the results of `op`, and the arguments of its blocks."""
    for result in op.results:
        set_type(result, convert_type(result.type))
    for block in blocks_of(op):
        for argument in block.args:
            set_type(argument, convert_type(argument.type))
            argument.location = convert_location(argument.location)


def _walk(root: Operation) -> Iterator[Any]:
    return walk(cast(Op, root))


def _or_default(context: Context | None) -> Context:
    return registry.stock_context() if context is None else context
