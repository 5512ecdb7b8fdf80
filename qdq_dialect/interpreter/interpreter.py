"""The ways in: a function of a module, a region or a single op. Each looks at every op before any work starts."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp as XdslModuleOp
from xdsl.ir import Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TOKEN, OpaqueType, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.ir import is_native
from qdq_dialect.core.limits import MAX_ELEMENTS
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.custom_calls import how_to_give_a_reference, register_installed_references
from qdq_dialect.interpreter.elements import convert
from qdq_dialect.interpreter.errors import RunError, UnsupportedError
from qdq_dialect.interpreter.kernels import REFERENCES, callees_of, kernel_of
from qdq_dialect.interpreter.schedule import Step, elementwise_ops
from qdq_dialect.interpreter.scope import Observer, Scope, check_shape
from qdq_dialect.ir import Op, Value, blocks_of, captured_by, ops_of, terminator, walk
from qdq_dialect.registry import is_registered
from qdq_dialect.stablehlo.casts import CastOp
from qdq_dialect.verifier import verified_copy


class Interpreter:
    """Runs the functions of a module, which must not change meanwhile. It may have xDSL's classes."""

    def __init__(self, module: ModuleOp | XdslModuleOp) -> None:
        register_installed_references()
        self._originals: dict[Value, Value] = {}
        """If a copy is run, the caller's value for each of the copy's."""
        if isinstance(module, ModuleOp) and is_native(module):
            native = module
        else:
            native = verified_copy(module)
            self._originals = dict(zip(_values_in(native), _values_in(module), strict=True))
        self._functions = dict(native.functions)
        self._schedules: dict[Any, list[Step]] = {}
        self._supported: set[str] = set()

    def require_support(self, name: str) -> None:
        """Raise for the first op in the function, or in one that it calls, that cannot run."""
        if name not in self._functions:
            raise RunError(f"there is no function @{name}")
        pending, seen = [name], {name} | self._supported
        while pending and name not in self._supported:
            function = self._functions[pending.pop()]
            if function.is_declaration:
                raise UnsupportedError(f"@{function.symbol} is only declared", function.location)
            for callee in _require_support(ops_of(function.block), self._functions):
                if callee not in seen:
                    seen.add(callee)
                    pending.append(callee)
        self._supported = seen

    def run(self, name: str, arguments: Sequence[Any] = (), observe: Observer | None = None) -> list[Any]:
        """The results of a function. `observe(value, array)` sees each tensor as it is made, outside of reducers."""
        self.require_support(name)
        function = self._functions[name]
        count = len(function.block.args)
        if len(arguments) != count:
            raise RunError(f"@{name} takes {count} arguments, not {len(arguments)}", function.location)
        arguments = _as_values(arguments, function.block.args)
        for index, (argument, value) in enumerate(zip(arguments, function.block.args, strict=True)):
            check_shape(argument, value.type, f"argument {index}", function.location)
        observer = observe
        if observe is not None and self._originals:
            observer = partial(_observe_original, observe, self._originals)
        try:
            with np.errstate(all="ignore"):
                return Scope(self._functions, observer, self._schedules).call(name, arguments)
        except RecursionError:
            raise RunError(f"the calls from @{name} nest too deeply", function.location) from None


def _values_in(module: Any) -> Iterator[Value]:
    for op in walk(module):
        yield from op.results
        for block in blocks_of(op):
            yield from block.args


def _observe_original(observe: Observer, originals: Mapping[Value, Value], value: Value, array: Array) -> Array | None:
    return observe(originals[value], array)


def can_evaluate(op: Op, outer: Container[Value] = ()) -> bool:
    """Whether `evaluate` takes the op: it can run, calls no function, and its regions capture only `outer`.

    A custom call's reference does not count, so that no pass computes the call in the back end's place.
    """
    token = REFERENCES.set({})
    try:
        _require_support([op], {})
    except Error:
        return False
    finally:
        REFERENCES.reset(token)
    return not op.IS_TERMINATOR and all(value in outer for value in captured_by(op))


def evaluate(op: Op, operands: Sequence[Any], outer: Mapping[Value, Any] | None = None) -> list[Any]:
    """The results of one op. An elementwise op takes arrays of any shapes that broadcast together."""
    _require_support([op], {}, at_declared_size=not isinstance(op, hlo.ElementwiseOp))
    kernel = kernel_of(op)
    assert kernel is not None
    with np.errstate(all="ignore"):
        return Scope(values=dict(outer or {})).execute(
            op, kernel, _as_values(operands, op.inputs), is_dynamic="dynamic" in op.name
        )


def run_region(region: Region, arguments: Sequence[Any], observe: Observer | None = None) -> list[Any]:
    """The results of a region that uses no value from outside."""
    _require_support(ops_of(region.block), {})
    with np.errstate(all="ignore"):
        return Scope(observe=observe).run(region, _as_values(arguments, region.block.args))


def is_elementwise(region: Region) -> bool:
    """Whether it holds only elementwise ops, splat constants and broadcasts of single values."""
    return elementwise_ops(region.block, terminator(region.block).inputs) is not None


def run_elementwise(region: Region, arguments: Sequence[Any]) -> list[Array]:
    """An elementwise region on arrays of any shapes that broadcast together, whatever shapes it declares."""
    if not is_elementwise(region):
        raise RunError("the region is not elementwise", terminator(region.block).location)
    with np.errstate(all="ignore"):
        return Scope().apply(region, _as_values(arguments, region.block.args))


def tensors_in(values: Sequence[Any]) -> list[Array]:
    """Tuples are flattened, and tokens left out."""
    nested = (tensors_in(value) if isinstance(value, tuple) else [value] for value in values if value is not None)
    return [tensor for tensors in nested for tensor in tensors]


def _as_values(arguments: Sequence[Any], values: Sequence[Value]) -> list[Any]:
    with np.errstate(all="ignore"):
        return [_as_value(argument, value.type) for argument, value in zip(arguments, values, strict=True)]


def _as_value(argument: Any, type: object) -> Any:
    if isinstance(type, TensorType):
        return convert(np.asarray(argument), type.stored)
    return None if type is TOKEN else argument


def _require_support(roots: Sequence[Op], functions: Mapping[str, Op], at_declared_size: bool = True) -> list[str]:
    """Raise for the first op that cannot run, and give the names of the functions that are called."""
    callees = []
    for op in (op for root in roots for op in walk(root) if not op.IS_TERMINATOR):
        if reason := _refusal(op):
            target = op.get("call_target_name")
            raise UnsupportedError(f"cannot run {op.name}{f' @{target}' if target else ''}: {reason}", op.location)
        for value in op.outputs if at_declared_size else ():
            if isinstance(value.type, TensorType) and value.type.size > MAX_ELEMENTS:
                message = f"{value.type.size:,} elements are over the limit of {MAX_ELEMENTS:,}"
                raise RunError(f"cannot run {op.name}: its {message}", op.location)
        for callee in callees_of(op):
            if callee not in functions:
                raise RunError(f"cannot run {op.name}: @{callee} is not at hand", op.location)
            callees.append(callee)
    return callees


def _refusal(op: Op) -> str | None:
    kernel = kernel_of(op)
    if kernel is None:
        remedy = (
            f"; {how_to_give_a_reference(op)}" if isinstance(op, hlo.CustomCallOp) or is_registered(op.name) else ""
        )
        return f"the specification does not say what it computes{remedy}"
    if isinstance(op, CastOp) and not isinstance(op.output.type, TensorType | OpaqueType):
        return "it takes a scalar; use a tensor of rank 0"
    for value in (*op.inputs, *op.outputs):
        if isinstance(value.type, OpaqueType) and not op.name.startswith(("stablehlo.async_", "tosa.")):
            return f"the type {value.type} is outside the specification"
        if isinstance(value.type, TensorType):
            try:
                value.type.stored.dtype  # noqa: B018
            except Error as error:
                return error.message
    is_dense = op.name in ("stablehlo.constant", "chlo.constant")
    if is_dense and not isinstance(op.get_attr_or_prop("value"), DenseAttr):
        return "its data is not in the file"
    if any(len(region.blocks) != 1 for region in op.regions):
        return "a region is not a single block"
    return kernel.refusal(op) if kernel.refusal else None
