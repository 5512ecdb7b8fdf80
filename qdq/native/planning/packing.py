"""Each dot and convolution of a layer, as a `Product` of operands in the form that the processor multiplies.

The work on the operands is plain StableHLO. For weights it is done here, once. For activations it joins the kernel
that makes them, which so writes what the next one reads.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import prod
from operator import add
from typing import NamedTuple

import numpy as np

from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.tiling import tile_for
from qdq.native.kernel import WORD
from qdq.native.planning.memory import dense_strides
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType, i8, i16, i32, i64, ui8, ui16
from qdq_dialect.ir import Op, Value, producer, replace_uses, shape_of, type_of, users
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.rewriting import Builder, Expr


class Product(NamedTuple):
    """What a placeholder stands for. Its result is (batch..., rows..., columns), and its second operand is packed."""

    batch_rank: int
    panel: int
    """Zero for a depthwise convolution, whose second operand is (window..., columns)."""
    window: tuple[int, ...]
    taps: tuple[int, ...]
    """In elements of the first operand, for each axis of the window."""
    strides: tuple[int, ...] | None = None
    """The same for each dimension of the result. Without them, the first operand is (batch..., rows..., depth)."""


def can_pack(op: Op) -> bool:
    """Whether `op` is a product of integers of up to 16 bits that a kernel can sum in 32."""
    if not isinstance(op, hlo.DotOp | hlo.DotGeneralOp | hlo.ConvolutionOp) or op.get("batch_group_count", 1) > 1:
        return False
    types = list(map(type_of, (*op.inputs, op.output)))
    if not all(type.is_static and type.size for type in types) or types[2].element not in (i32, i64):
        return False
    if not all(type.element in (i8, i16, i32, i64) for type in types):
        return False
    a, b = map(_magnitude, op.inputs)
    fits_halves = all(_magnitude(x) <= i16.max or type_of(_unwidened(x)).element is i16 for x in op.inputs)
    return fits_halves and (types[2].element is i32 or a * b * op.geometry.depth <= i32.max)


def _unwidened(value: Value) -> Value:
    op = producer(value)
    if isinstance(op, hlo.ConvertOp) and type_of(op.operand).element in (i8, i16):
        return op.operand if type_of(op.operand).stored.bits < type_of(value).stored.bits else value
    return value


def _magnitude(value: Value) -> int:
    """A bound on the integers of a constant, of a narrower type, or of a difference of such."""
    op = producer(value := _unwidened(value))
    while isinstance(op, hlo.TransposeOp | hlo.ReshapeOp):
        op = producer(value := op.operand)
    total, most = 0, -type_of(value).stored.min
    for term in op.inputs if isinstance(op, hlo.SubtractOp | hlo.AddOp) else [value]:
        known = constant_array(term)
        total += -type_of(_unwidened(term)).stored.min if known is None else max(-int(known.min()), int(known.max()))
    return min(total, most)


class Packer:
    """Replaces each product by a placeholder, which `products` explains."""

    def __init__(self, processor: InstructionSet) -> None:
        self._processor = processor
        self.products: dict[Op, Product] = {}

    def replace(self, op: Contraction) -> None:
        self._build = build = Builder(op)
        total = self._convolution(op) if isinstance(op, hlo.ConvolutionOp) else self._dot(op)
        total, last = total.to(type_of(op.output).stored), op
        (user, *others) = users(op.output) or [None]
        if isinstance(user, hlo.AddOp) and not others and (bias := constant_array(user.rhs)) is not None:
            total, last = total + build.constant(bias, total.element, total.shape), user  # one add for both constants
        replace_uses(last.output, total.value)

    def _operand(self, value: Value) -> Expr:
        value, known = _unwidened(value), constant_array(value)
        if known is None:
            return self._build.expr(value)
        return self._build.constant(known, ScalarType.of(known.dtype), shape_of(value))

    def _dot(self, op: Contraction) -> Expr:
        lhs_batch, rhs_batch, lhs_summed, rhs_summed = op.dimensions  # type: ignore[attr-defined]
        sides = []
        for value, batch, summed in zip(op.inputs, (lhs_batch, rhs_batch), (lhs_summed, rhs_summed), strict=True):
            x = self._operand(value)
            free = [dim for dim in range(x.rank) if dim not in (*batch, *summed)]
            x = x.transpose([*batch, *free, *summed])
            sides.append(x.reshape([*x.shape[: x.rank - len(summed)], op.geometry.depth]))
        is_swapped = sides[0].known is not None and sides[1].known is None
        lhs, rhs = sides[::-1] if is_swapped else sides
        rank, depth = len(lhs_batch), op.geometry.depth
        batch, rows, columns = lhs.shape[:rank], lhs.shape[rank:-1], rhs.shape[rank:-1]

        element = self._multiplied_as(lhs, rhs)
        group = WORD // element.dtype.itemsize
        lhs = _staged(lhs, element).pad(0, [0] * lhs.rank, [0] * (lhs.rank - 1) + [-depth % group])
        rhs = rhs.reshape([prod(batch), prod(columns), 1, depth])

        def restore(x: Expr) -> Expr:
            x = x.reshape([*batch, *rows, *columns])
            middle = rank + len(rows)
            return x.transpose([*range(rank), *range(middle, x.rank), *range(rank, middle)]) if is_swapped else x

        product = Product(rank, 0, (-(-depth // group),), (group,))
        return self._multiply(lhs, rhs, (*batch, *rows, prod(columns)), product, restore)

    def _convolution(self, op: hlo.ConvolutionOp) -> Expr:
        dims, window, groups = op.dimension_numbers.data, op.window, op.feature_group_count.data
        order = [dims.output_batch_dimension, *dims.output_spatial_dimensions, dims.output_feature_dimension]
        count, *space, outputs = (shape_of(op.output)[dim] for dim in order)
        spatial = dims.kernel_spatial_dimensions
        kernel = self._operand(op.rhs).reverse([dim for dim, flip in zip(spatial, window.reversal, strict=True) if flip])
        kernel = kernel.transpose([dims.kernel_output_feature_dimension, *spatial, dims.kernel_input_feature_dimension])
        _, *sizes, depth = kernel.shape
        image, fill, low, high, interior = self._image_and_padding(op)

        def restore(x: Expr) -> Expr:
            if x.rank > len(order):
                x = x.transpose([*range(1, x.rank - 1), 0, x.rank - 1]).reshape([count, *space, outputs])
            return x.transpose(np.argsort(order).tolist())

        is_depthwise = depth == 1 and 1 < groups == outputs
        element = (i8 if _fits(image, i8) else i16) if is_depthwise else self._multiplied_as(image, kernel)
        group = 1 if is_depthwise else WORD // element.dtype.itemsize
        # Neighbouring pixels are one run of depth, which wastes less of a word on few channels.
        is_run = not is_depthwise and groups == 1 and bool(sizes) and sizes[-1] > 1 and window.window_dilations[-1] == 1
        run = depth * sizes.pop() if is_run else depth
        beyond = -run % group  # the last word of a run reads on, and multiplies that by zero
        high[-2 if is_run else -1] += -(-beyond // depth) if is_run else beyond
        image = _staged(image, element).pad(fill + 128 * (element is ui8), low, high, interior)
        batch_stride, *pixel_strides, _ = dense_strides(image.shape)
        strides = (batch_stride, *(a * b for a, b in zip(pixel_strides, window.strides, strict=True)))
        taps = tuple(a * b for a, b in zip(pixel_strides, window.window_dilations, strict=True))[: len(sizes)]
        if is_depthwise:
            weights = kernel.reshape([outputs, *sizes]).transpose([*range(1, len(sizes) + 1), 0]).to(i32) & ui16.max
            product = Product(0, 0, tuple(sizes), taps, (*strides, 1))
            return restore(self._placeholder(image, weights, (count, *space, outputs), product))
        kernel = kernel.reshape([groups, outputs // groups, prod(sizes), run])
        product = Product(1, 0, (*sizes, (run + beyond) // group), (*taps, group), (depth, *strides, 0))
        return self._multiply(image, kernel, (groups, count, *space, outputs // groups), product, restore)

    def _image_and_padding(self, op: hlo.ConvolutionOp) -> tuple[Expr, int, list[int], list[int], list[int]]:
        """The input with its channels last, and how to pad it. A pad just before is taken in, to save a copy."""
        dims, window = op.dimension_numbers.data, op.window
        order = [dims.input_batch_dimension, *dims.input_spatial_dimensions, dims.input_feature_dimension]
        low, high = ([0, *(edges[side] for edges in window.padding), 0] for side in (0, 1))
        interior = [0, *(dilation - 1 for dilation in window.base_dilations), 0]
        pad = producer(_unwidened(op.lhs))
        fill = constant_number(pad.padding_value) if isinstance(pad, hlo.PadOp) else None
        if not isinstance(pad, hlo.PadOp) or fill is None or any(low + high + interior):
            return self._operand(op.lhs).transpose(order), 0, low, high, interior
        edges = (pad.edge_padding_low, pad.edge_padding_high, pad.interior_padding)
        low, high, interior = ([each.data[dim] for dim in order] for each in edges)
        return self._build.expr(pad.operand).transpose(order), fill, low, high, interior

    def _multiplied_as(self, lhs: Expr, rhs: Expr) -> ScalarType:
        """The type of the left side. The right side is signed, and as wide."""
        return ui8 if self._processor.multiplies_bytes and lhs.element is i8 and _fits(rhs, i8) else i16

    def _multiply(
        self, lhs: Expr, rhs: Expr, shape: tuple[int, ...], product: Product, restore: Callable[[Expr], Expr]
    ) -> Expr:
        """`rhs` is (batch, columns, taps, run). `restore` gives a tensor of `shape` that of the source's result."""
        batch, columns, _, _ = rhs.shape
        panel = self._processor.lanes * tile_for(columns, self._processor).vectors
        words = _words(rhs, i8 if lhs.element is ui8 else i16).pad(0, [0] * 3, [0, -columns % panel, 0])
        packed = words.reshape([batch, words.shape[1] // panel, panel, words.shape[2]]).transpose([0, 1, 3, 2])
        total = restore(self._placeholder(lhs, packed, shape, product._replace(panel=panel)))
        if lhs.element is not ui8:
            return total
        # The left side was moved up by 128. A sum that wraps on the way is still right in the end.
        excess = (rhs.sum([2, 3], i32) * 128).reshape([*shape[: product.batch_rank], columns])
        return total - restore(excess.broadcast(shape, [*range(product.batch_rank), len(shape) - 1]))

    def _placeholder(self, lhs: Expr, rhs: Expr, shape: tuple[int, ...], product: Product) -> Expr:
        name = repr(product)  # so that only equal products are merged
        op = self._build.op(hlo.CustomCallOp, [lhs, rhs], [TensorType(shape, i32)], call_target_name=name)
        self.products[op] = product
        return self._build.expr(op.output)


def _fits(x: Expr, element: ScalarType) -> bool:
    return x.element is element or (x.known is not None and element.min <= x.bounds[0] and x.bounds[1] <= element.max)


def _staged(x: Expr, element: ScalarType) -> Expr:
    return x.to(ui8).apply(hlo.XorOp, 128) if element is ui8 else x.to(element)


def _words(rhs: Expr, element: ScalarType) -> Expr:
    """From (batch, columns, taps, run) to (batch, columns, words): each run in words of `element`, filled up with 0."""
    group, (*leading, taps, run) = WORD // element.dtype.itemsize, rhs.shape
    shape = [*leading, taps * -(-run // group)]
    if rhs.known is not None:
        array = np.zeros((*leading, taps, run + -run % group), element.dtype)
        array[..., :run] = rhs.known
        return rhs.build.constant(array.view(np.int32).reshape(shape), i32)
    rhs = rhs.pad(0, [0] * 4, [0, 0, 0, -run % group])
    parts = (rhs.slice_along(3, first, rhs.shape[3], group).to(i32) & ((1 << element.bits) - 1) for first in range(group))
    words: Expr = reduce(add, (part << element.bits * place for place, part in enumerate(parts)))
    return words.reshape(shape)
