"""Inserts ops as they are made, and owns constants and broadcasts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from xdsl.ir import Attribute, Block, Region

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, BoolAttr, I64Array, IntAttr, StringAttr
from qdq_dialect.builtin.dense import DenseAttr, compact
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.types import DYNAMIC, Element, Shape, TensorType
from qdq_dialect.core import late
from qdq_dialect.core.attribute_base import NATIVE_CLASSES, Attr, Type
from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.location import Location
from qdq_dialect.core.scalars import Array, ScalarType, i32
from qdq_dialect.ir import Op, Value, clone, insert, ops_of, producer, region_of, type_of
from qdq_dialect.stablehlo import shapes
from qdq_dialect.stablehlo.attributes import DotDimensions, DotDimensionsAttr
from qdq_passes.analysis.calls import module_around
from qdq_passes.rewriting.arithmetic_notes import Accumulator, Note
from qdq_passes.rewriting.chip import Chip
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.rewriting.expression import AnyOp, Cursor, Expr

_ATTRIBUTE_OF: dict[type, Any] = {tuple: I64Array, list: I64Array, range: I64Array, int: IntAttr}
_ATTRIBUTE_OF |= {bool: BoolAttr, str: StringAttr}


class Builder:
    """Builds before an op, and gives what it builds that op's location."""

    channels_last = True
    """Whether the target wants its convolutions in that layout."""

    def __init__(self, before: Op) -> None:
        self.created: list[Op] = []
        self.cursor = Cursor(before.parent, before, before.location)
        self.shared: dict[Hashable, Value] = {}
        """Splats and run-time shapes made so far, which later ops of the same block use again."""

    @staticmethod
    def at_end(block: Block, location: Location) -> Builder:
        """A builder that appends to `block`."""
        build = Builder(hlo.ReturnOp.make((), (), location=location))
        build.cursor = Cursor(block, None, location)
        return build

    def move_before(self, op: Op) -> None:
        """Go on to a later op: constants made so far are used again."""
        self.cursor = Cursor(op.parent, op, op.location)
        self.created = []

    def insert(self, op: AnyOp) -> AnyOp:
        assert self.cursor.block is not None
        if type(op) not in NATIVE_CLASSES:
            late.interop.make_native(op)
        insert(op, self.cursor.block, self.cursor.before)
        self.created.append(op)
        return op

    def op(
        self,
        kind: type[AnyOp],
        operands: Sequence[Expr | Value],
        result_types: Sequence[Type],
        regions: Sequence[Region] = (),
        **properties: Any,
    ) -> AnyOp:
        """Insert a new op. A property is an attribute, an int, a bool, a string or a sequence of ints, or `None`."""
        for result in result_types:
            if isinstance(result, TensorType) and len(result.shape) > MAX_RANK:
                message = f"{kind.name} would need {result.rank} dimensions here, over the limit of {MAX_RANK}"
                raise Error(message, self.cursor.location)
        if kind not in NATIVE_CLASSES:
            kind = cast(type[AnyOp], late.interop.native_class(kind))
        if properties:
            properties = {key: _attribute(value) for key, value in properties.items() if value is not None}
        values = [operand.value if type(operand) is Expr else operand for operand in operands]
        return self.insert(kind.make(values, result_types, properties, regions, self.cursor.location))  # type: ignore[arg-type]

    def make(self, kind: type[Op], operands: Sequence[Expr | Value], type: TensorType, **properties: Any) -> Expr:
        """The result of a new op that has just one."""
        (result,) = self.op(kind, operands, (type,), **properties).results
        return Expr(self, type, result)

    def like(
        self,
        op: AnyOp,
        operands: Sequence[Expr | Value],
        result_types: Sequence[Type],
        regions: Sequence[Region] | None = None,
    ) -> AnyOp:
        """`op` again, on other operands. Unless it is given regions, it takes those of `op`."""
        if regions is None:
            regions, op.regions = op.regions, ()
        values = [self.value(operand) for operand in operands]
        return self.insert(op.make(values, result_types, dict(op.properties), regions, op.location))

    def inherit_attributes(self, op: Op, replacements: Sequence[Value]) -> None:
        """Move attributes such as `mhlo.sharding` from `op` to the new op that stands for it."""
        if op.attributes and self.created:
            heir, *others = {producer(value) for value in replacements} or {self.created[-1]}
            if not others and heir in self.created:
                heir.attributes = op.attributes | heir.attributes

    def value(self, source: Expr | Value) -> Value:
        return source.value if isinstance(source, Expr) else source

    def expr(self, source: Expr | Value) -> Expr:
        return source if isinstance(source, Expr) else Expr(self, type_of(source), source)

    def constant(self, values: ArrayLike, element: ScalarType, shape: Shape | None = None) -> Expr:
        """`values`, broadcast to `shape`. No op is made until one uses it."""
        array = np.asarray(values)
        type = TensorType(array.shape if shape is None else shape, element)
        array = compact(array).astype(element.dtype, copy=False)
        if array.ndim != type.rank:
            array = array.reshape((1,) * (type.rank - array.ndim) + array.shape)
        return Expr(self, type, known=array)

    def dense(self, data: DenseAttr) -> Expr:
        """As `constant`, sharing the bytes of `data`."""
        return Expr(self, data.type, known=compact(data.array), data=data)

    def materialize(self, array: Array, type: TensorType, data: DenseAttr | None, is_shared: bool) -> Value:
        """Build the ops for a constant.

        A splat that `is_shared` is used again by later ops. One that is built further up than the cursor cannot be,
        since the splat that it would use may stand below it.
        """
        if data is not None:
            return self.op(hlo.ConstantOp, (), (type,), value=data).output
        if array.size != 1 or not is_shared:
            return build_constant(self, array, type)
        key = (self.cursor.block, type, array.tobytes())
        if key not in self.shared:
            self.shared[key] = build_constant(self, array, type)
        return self.shared[key]

    def sizes(self, source: Expr) -> Value:
        """The shape of `source` at run time, as a vector of i32."""
        key = (self.cursor.block, source.shape_identity)
        if key in self.shared:
            return self.shared[key]
        one, scalar = TensorType((1,), i32), TensorType((), i32)
        parts = [
            self.make(hlo.ReshapeOp, [self.make(hlo.GetDimensionSizeOp, [source], scalar, dimension=dim)], one)
            if size == DYNAMIC
            else self.constant([size], i32)
            for dim, size in enumerate(source.shape)
        ]
        self.shared[key] = self.concatenate(parts, 0).value
        return self.shared[key]

    def assert_that(self, holds: Expr, message: str, *values: Expr) -> None:
        """Stop the program unless `holds`, by the custom call with which JAX does. `{0}` stands for the first value."""
        call = self.op(hlo.CustomCallOp, [holds, *values], (), call_target_name="shape_assertion", has_side_effect=True)
        call.attributes["error_message"] = StringAttr(message)

    def resize_like(self, source: Expr, model: Expr) -> Expr:
        """`source`, which is as large as the bounds of `model`, cut to the sizes that `model` has at run time."""
        shape = list(source.shape)
        for dim in (dim for dim, size in enumerate(model.shape) if size == DYNAMIC):
            shape[dim] = DYNAMIC
            size = self.make(hlo.GetDimensionSizeOp, [model], TensorType((), i32), dimension=dim)
            type = source.type.with_shape(shape).with_limits(model.type.limits)
            source = self.make(hlo.SetDimensionSizeOp, [source, size], type, dimension=dim).within_union([source])
        return source

    def concatenate(self, parts: Sequence[Expr], dimension: int) -> Expr:
        if len(parts) == 1:
            return parts[0]
        type = parts[0].type.with_shape(shapes.concatenate([part.shape for part in parts], dimension))
        return self.make(hlo.ConcatenateOp, parts, type, dimension=dimension).within_union(parts)

    def select(self, condition: Expr, on_true: Expr | ArrayLike, on_false: Expr | ArrayLike) -> Expr:
        """Choose elementwise. One of the two choices may be a number or an array."""
        model = on_true if isinstance(on_true, Expr) else on_false
        assert isinstance(model, Expr)
        choices = [model.like(on_true), model.like(on_false)]
        return self.make(hlo.SelectOp, [condition, *choices], model.type).within_union(choices)

    def dot(
        self, lhs: Expr, rhs: Expr, dimensions: DotDimensions, element: ScalarType, precision: ArrayAttr | None = None
    ) -> Expr:
        type = TensorType(shapes.dot_general(lhs.shape, rhs.shape, dimensions), element)
        if not type.is_static:
            type = type.with_limits(shapes.dot_general(lhs.type.limits, rhs.type.limits, dimensions))
        numbers = DotDimensionsAttr(dimensions)
        return self.make(hlo.DotGeneralOp, [lhs, rhs], type, dot_dimension_numbers=numbers, precision_config=precision)

    def reducer(self, kind: type[Op], element: Element) -> Region:
        """The body that applies one binary op to two scalars."""
        scalar = TensorType((), element)
        region = region_of(argument_types=(scalar, scalar))
        inner = Builder.at_end(region.block, self.cursor.location)
        inner.op(hlo.ReturnOp, [inner.make(kind, region.block.args, scalar)], ())
        return region


class ConversionBuilder(Builder):
    """A builder that knows the stored integers of the quantized values made so far."""

    def __init__(
        self, before: Op, integer_only: bool = False, channels_last: bool = True, chip: Chip | None = None
    ) -> None:
        super().__init__(before)
        self.integer_only, self.channels_last, self.chip = integer_only, channels_last, chip
        self._stored: dict[Value, Expr] = {}
        self._symbols: dict[Op, set[str]] = {}
        self.notes: list[Note] | None = None
        """Where the pattern at work describes its arithmetic, if there is a journal."""

    def stored(self, value: Value) -> Expr:
        """The stored integers of a quantized operand. Any other operand stands for itself."""
        return self._stored[value] if value.type.has_quantized or value in self._stored else self.expr(value)

    def bind(self, value: Value, stored: Expr) -> None:
        self._stored[value] = stored

    def new_symbol(self, module: Op, stem: str) -> str:
        """A name that nothing in `module` has, and that this builder has not given before."""
        if module not in self._symbols:
            self._symbols[module] = {op.get("sym_name") for op in ops_of(module.regions[0].block)}
        taken = self._symbols[module]
        candidates = (f"{stem}.{number}" for number in count(len(taken)))
        name = next(name for name in candidates if name not in taken)
        taken.add(name)
        return name

    def add_function(self, stem: str, body: Region) -> str:
        """Add a private function to the module of the op at the cursor, and give its name."""
        module = module_around(self.cursor.before)
        name = self.new_symbol(module, stem)
        properties = {"sym_name": StringAttr(name), "sym_visibility": StringAttr("private")}
        function = FuncOp.make([], [], properties, [body], self.cursor.location)
        function.update_signature()
        insert(function, module.block)
        return name

    def note_accumulator(self, element: ScalarType) -> None:
        if self.notes is not None:
            self.notes.append(Accumulator(element))


def inline_block(block: Block, build: Builder, arguments: Sequence[Value] = ()) -> list[Value]:
    """Build a copy of the ops of `block` on `arguments`, and give the values that it returns."""
    copies: dict[Value, Value] = dict(zip(block.args, arguments, strict=True))
    *body, end = ops_of(block)
    for op in body:
        build.insert(clone(op, copies))
    return [copies.get(value, value) for value in end.inputs]


def _attribute(value: Any) -> Attr[Any]:
    kind = _ATTRIBUTE_OF.get(type(value))
    attribute: Attr[Any] = value if kind is None else kind(value)
    is_stock = type(attribute) not in NATIVE_CLASSES and isinstance(attribute, Attribute)
    return late.interop.native_attribute(attribute) if is_stock else attribute
