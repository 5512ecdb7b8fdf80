"""An elementwise function of few bits is a table, which the interpreter fills at compile time."""

from collections.abc import Sequence
from math import prod

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, ScalarType, i32
from qdq_dialect.ir import Op, Value, block_of, clone, producer, quantized, set_type, type_of, types_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.attributes import GatherDimensions, GatherDimensionsAttr
from qdq_passes.analysis import budgets
from qdq_passes.layers.chains import COSTLY_FUNCTIONS
from qdq_passes.lowering.operands import all_quantized
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.rewriting.expression import ExprBuilder
from qdq_passes.rewriting.patterns import AnyLowering


def every_input(elements: Sequence[ScalarType]) -> list[Array]:
    """All combinations of stored integers, as a vector for each type, in the order that `table_index` counts them."""
    grids = np.meshgrid(*(np.arange(element.min, element.max + 1) for element in elements), indexing="ij")
    return [grid.ravel().astype(element.dtype) for grid, element in zip(grids, elements, strict=True)]


def table_index(inputs: Sequence[Expr]) -> Expr:
    """The position of each combination of stored integers in a table, the last input counting fastest."""
    index = inputs[0].to(i32) - inputs[0].element.min
    for stored in inputs[1:]:
        index = index * 2**stored.element.bits + (stored.to(i32) - stored.element.min)
    return index


def lookup(build: ExprBuilder, index: Expr, values: Array, element: ScalarType | None = None) -> Expr:
    """`values[index]`, elementwise. `index` is i32, from zero."""
    table = build.constant(values, element or ScalarType.of(values.dtype))
    dimensions = GatherDimensions(collapsed_slice_dims=(0,), start_index_map=(0,), index_vector_dim=index.rank)
    found = build.make(
        hlo.GatherOp,
        [table, index],
        index.type.with_element(table.element),
        dimension_numbers=GatherDimensionsAttr(dimensions),
        slice_sizes=(1,),
    )
    found.shape_identity = index.shape_identity
    return found.within_union([table])


def read_table(build: ConversionBuilder, inputs: Sequence[Value], values: Array, element: ScalarType) -> Expr:
    """Look up the stored integers of `inputs` along the first dimension of `values`. Any others are channels.

    Raises `Unfit` if the table is too large for the chip. One with instructions of its own can read any from memory.
    """
    chip = build.chip
    if chip is not None and not chip.holds_table(values.size) and chip.instructions is None:
        raise Unfit(f"it would have {values.size:,} entries, and the chip's tables have {chip.table_entries:,}")
    channels, index = values.shape[1:], table_index([build.stored(x) for x in inputs])
    if prod(channels) > 1:
        index = index * prod(channels) + np.arange(prod(channels)).reshape(channels)
    return lookup(build, index, values.ravel(), element)


def _splat(value: Value) -> Array | None:
    source = producer(value)
    if isinstance(source, hlo.ConstantOp) and source.value.is_splat:
        return np.asarray(source.array.flat[0])
    return None


class Table(Lowering[Op, list[Value]]):
    """Any elementwise op whose operands, splat constants apart, have at most `most_bits` together.

    Its operands have the shape of its result, since `clamp` and `select`, which take scalars, have better patterns.
    """

    root: type[Op] | tuple[type[Op], ...] = hlo.ElementwiseOp
    benefit: int = Benefit.INTEGER - 5
    form = "table"
    most_bits = budgets.TABLE_BITS

    def match(self, op: Op) -> list[Value] | Declined:
        """Finds the operands that index the table."""
        elements = all_quantized(op.inputs)
        if isinstance(elements, Declined):
            return elements
        result = quantized(op.output)
        if any(element.is_per_axis for element in (*elements, result) if element):
            return Declined("a type is quantized per axis")
        varying = [x for x in dict.fromkeys(op.inputs) if _splat(x) is None] or [op.inputs[0]]
        bits = sum(type_of(x).stored.bits for x in varying)
        if bits > self.most_bits:
            return Declined(f"a table for {bits} bits is too large")
        return varying

    def rewrite(self, op: Op, varying: list[Value], build: ConversionBuilder) -> Expr:
        return read_table(build, varying, table_values(op, varying), type_of(op.output).stored)


def table_values(op: Op, varying: Sequence[Value], result: QuantizedType | None = None) -> Array:
    """What `op` gives for each input, in its own type or in `result`."""
    from qdq_dialect.interpreter import evaluate  # slow to load, and only tables need it

    inputs = dict(zip(varying, every_input([type_of(x).stored for x in varying]), strict=True))
    count = len(inputs[varying[0]])
    operands = [inputs[x] if x in inputs else np.broadcast_to(_splat(x), count) for x in op.inputs]  # type: ignore[arg-type]
    if result is not None:
        op = clone(op, dict(zip(op.inputs, block_of(types_of(op.inputs)).args, strict=True)))
        set_type(op.output, type_of(op.output).with_element(result))
    values: Array = evaluate(op, operands)[0]
    return values


class SmallTable(Table):
    """On a CPU, reading 256 entries beats computing a function."""

    root = COSTLY_FUNCTIONS
    benefit = Benefit.TARGET
    most_bits = 8


INTEGER_ONLY: list[AnyLowering] = [Table()]
