"""Each dot and convolution of a layer, as a `Product` of operands in the form that the processor multiplies.

The work on the operands is plain StableHLO. For weights it is done here, once. For activations it joins the kernel
that makes them, which so writes what the next one reads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np

from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.tiling import tile_for
from qdq.native.kernel import DEPTHWISE_GROUP, WORD, Packing
from qdq.native.planning import winograd
from qdq.native.planning.large_pairs import split_large_pairs
from qdq.native.planning.memory import dense_strides
from qdq.native.planning.packing import packed_depthwise, packed_matrix
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType, f32, i8, i16, i32, i64, ui8
from qdq_dialect.ir import Op, Value, producer, replace_uses, shape_of, type_of, users
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.rewriting import Builder, Expr


class Product(NamedTuple):
    """What a placeholder stands for. Its result is (batch..., rows..., columns), and its second operand is packed."""

    batch_rank: int
    panel: int
    """Zero for a depthwise convolution."""
    window: tuple[int, ...]
    taps: tuple[int, ...]
    """In elements of the first operand, for each axis of the window."""
    strides: tuple[int, ...] | None = None
    """The same for each dimension of the result. Without them, the first operand is (batch..., rows..., depth)."""
    packing: Packing | None = None
    """For weights in blocks. The operands are then those of a `scaled` node, each contiguous."""


def can_multiply(op: Op) -> bool:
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
    value = _unwidened(value)
    op = producer(value)
    while isinstance(op, hlo.TransposeOp | hlo.ReshapeOp):
        value, op = op.operand, producer(op.operand)
    total, most = 0, -type_of(value).stored.min
    for term in op.inputs if isinstance(op, hlo.SubtractOp | hlo.AddOp) else [value]:
        known = constant_array(term)
        total += -type_of(_unwidened(term)).stored.min if known is None else max(-int(known.min()), int(known.max()))
    return min(total, most)


class Products:
    """Replaces each product by a placeholder, which `described` explains."""

    def __init__(self, processor: InstructionSet) -> None:
        self.processor = processor
        self.described: dict[Op, Product] = {}

    def replace(self, op: Contraction) -> None:
        self._build = build = Builder(op)
        total = self._convolution(op) if isinstance(op, hlo.ConvolutionOp) else self._dot(op)
        total, result = total.to(type_of(op.output).stored), op.output
        user = users(result)[0] if len(users(result)) == 1 else None
        if isinstance(user, hlo.AddOp | hlo.SubtractOp) and (known := constant_array(user.rhs)) is not None:
            term = build.constant(known, total.element, total.shape)  # it joins the constant that `total` may end in
            total, result = total + term if isinstance(user, hlo.AddOp) else total - term, user.output
        replace_uses(result, total.value)

    def _operand(self, value: Value) -> Expr:
        value, known = _unwidened(value), constant_array(value)
        if known is None:
            return self._build.expr(value)
        return self._build.constant(known, ScalarType.of(known.dtype), shape_of(value))

    def _dot(self, op: Contraction) -> Expr:
        assert isinstance(op, hlo.DotOp | hlo.DotGeneralOp)
        lhs_batch, rhs_batch, lhs_summed, rhs_summed = op.dimensions
        sides = []
        for value, batch, summed in zip(op.inputs, (lhs_batch, rhs_batch), (lhs_summed, rhs_summed), strict=True):
            x = self._operand(value)
            free = [dim for dim in range(x.rank) if dim not in (*batch, *summed)]
            x = x.transpose([*batch, *free, *summed])
            sides.append(x.reshape([*x.shape[: x.rank - len(summed)], op.geometry.depth]))
        return self._matmul(sides[0], sides[1], len(lhs_batch))

    def _matmul(self, lhs: Expr, rhs: Expr, rank: int) -> Expr:
        """Of (batch..., rows..., depth) and (batch..., columns..., depth), where the batch has `rank` dimensions."""
        is_swapped, depth = lhs.known is not None and rhs.known is None, lhs.shape[-1]
        if is_swapped:
            lhs, rhs = rhs, lhs
        batch, rows, columns = lhs.shape[:rank], lhs.shape[rank:-1], rhs.shape[rank:-1]

        def arrange(x: Expr, group: int) -> tuple[Expr, Product]:
            x = x.pad(0, [0] * x.rank, [0] * (x.rank - 1) + [-depth % group])
            return x, Product(rank, 0, (x.shape[-1] // group,), (group,))

        def restore(x: Expr) -> Expr:
            x = x.reshape([*batch, *rows, *columns])
            middle = rank + len(rows)
            return x.transpose([*range(rank), *range(middle, x.rank), *range(rank, middle)]) if is_swapped else x

        rhs = rhs.reshape([prod(batch), prod(columns), 1, depth])
        return self._multiply(lhs, rhs, (*batch, *rows, prod(columns)), arrange, restore)

    def _convolution(self, op: hlo.ConvolutionOp) -> Expr:
        dims, window, groups = op.dimension_numbers.data, op.window, op.feature_group_count.data
        order = [dims.output_batch_dimension, *dims.output_spatial_dimensions, dims.output_feature_dimension]
        count, *space, outputs = (shape_of(op.output)[dim] for dim in order)
        spatial = dims.kernel_spatial_dimensions
        kernel = self._operand(op.rhs).reverse(list(compress(spatial, window.reversal)))
        kernel = kernel.transpose([dims.kernel_output_feature_dimension, *spatial, dims.kernel_input_feature_dimension])
        _, *sizes, depth = kernel.shape
        image, fill, low, high, interior = self._image_and_padding(op)

        def restore(x: Expr) -> Expr:
            if x.rank > len(order):
                x = x.transpose([*range(1, x.rank - 1), 0, x.rank - 1]).reshape([count, *space, outputs])
            return x.transpose(np.argsort(order).tolist())

        def padded(x: Expr, more: Sequence[int] = (0, 0)) -> tuple[Expr, tuple[int, ...], tuple[int, ...]]:
            """With `more` columns and channels; the strides of the result's batch and space, and those of the taps."""
            offset = 128 if x.element is ui8 else 0  # `_multiply` has moved such bytes up
            x = x.pad(fill + offset, low, [*high[:-2], *np.add(high[-2:], more).tolist()], interior)
            batch_stride, *pixel_strides, _ = dense_strides(x.shape)
            strides = (batch_stride, *map(mul, pixel_strides, window.strides))
            return x, strides, tuple(map(mul, pixel_strides, window.window_dilations))

        if depth == 1 and 1 < groups == outputs:
            more = -outputs % DEPTHWISE_GROUP
            image, strides, taps = padded(image.to(i8 if _fits(image, i8) else i16), (0, more))
            product = Product(0, 0, tuple(sizes), taps, (*strides, 1))
            total = self.placeholder(
                self._build, [image, packed_depthwise(kernel)], (count, *space, outputs + more), product
            )
            return restore(total.slice_along(total.rank - 1, 0, outputs))

        shape, is_plain = (count, *space, outputs), groups == 1 and {*window.strides, *window.window_dilations} == {1}
        if is_plain and sizes == [3, 3] and image.element is i8 and kernel.known is not None and _fits(kernel, i8):
            known = np.broadcast_to(kernel.known, kernel.shape)
            if self.processor.saturates_pairs and winograd.pays(shape, known):
                image = image.to(i16).pad(fill, low, np.add(high, winograd.more_padding(shape)).tolist(), interior)
                return restore(winograd.convolve(image, known, shape, lambda a, b: self._matmul(a, b, 2)))

        # Neighbouring pixels are one run of depth, which wastes less of a word on few channels.
        is_run = groups == 1 and bool(sizes) and sizes[-1] > 1 and window.window_dilations[-1] == 1
        run = depth * sizes.pop() if is_run else depth

        def arrange(x: Expr, group: int) -> tuple[Expr, Product]:
            beyond = -run % group  # the last word of a run reads on, and multiplies that by zero
            x, strides, taps = padded(x, (-(-beyond // depth), 0) if is_run else (0, beyond))
            words = (run + beyond) // group
            return x, Product(1, 0, (*sizes, words), (*taps[: len(sizes)], group), (depth, *strides, 0))

        kernel = kernel.reshape([groups, outputs // groups, prod(sizes), run])
        return self._multiply(image, kernel, (groups, count, *space, outputs // groups), arrange, restore)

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

    def _multiply(
        self,
        lhs: Expr,
        rhs: Expr,
        shape: tuple[int, ...],
        arrange: Callable[[Expr, int], tuple[Expr, Product]],
        restore: Callable[[Expr], Expr],
    ) -> Expr:
        """In bytes if the processor and the operands allow it, and else in halves.

        `rhs` is (batch, columns, taps, run). `arrange` pads `lhs` for words of so many elements, and describes the
        product. `restore` gives a tensor of `shape` the shape of the source's result.
        """
        processor = self.processor
        panel = processor.lanes * tile_for(shape[-1], processor).vectors
        if processor.multiplies_bytes and lhs.element is i8 and _fits(rhs, i8):
            staged, product = arrange(lhs.to(ui8).apply(hlo.XorOp, 128), WORD)
            packed = packed_matrix(rhs, i8, panel)
            operands = self._made_safe(packed, product) if processor.saturates_pairs else [packed]
            if operands:
                total = self.placeholder(self._build, [staged, *operands], shape, product._replace(panel=panel))
                # The left side was moved up by 128. A sum that wraps on the way is still right in the end.
                excess = (rhs.sum([2, 3], i32) * 128).reshape([*shape[: product.batch_rank], shape[-1]])
                return restore(total) - restore(excess.broadcast(shape, [*range(product.batch_rank), len(shape) - 1]))
        staged, product = arrange(lhs.to(i16), WORD // 2)
        packed = packed_matrix(rhs, i16, panel)
        return restore(self.placeholder(self._build, [staged, packed], shape, product._replace(panel=panel)))

    def _made_safe(self, packed: Expr, product: Product) -> list[Expr]:
        """The operands for bytes on a processor that saturates pairs; none if halves are better."""
        if packed.known is None:
            return []
        panels = np.ascontiguousarray(np.broadcast_to(packed.known, packed.shape)).reshape(-1, *packed.shape[2:])
        parts = split_large_pairs(panels, self.processor.lanes, product.window, product.taps)
        if parts is None:
            return []
        return [self._build.constant(parts[0].reshape(packed.shape), i32), self._build.constant(parts[1], i32)]

    def placeholder(self, build: Builder, operands: Sequence[Expr], shape: tuple[int, ...], product: Product) -> Expr:
        name = repr(product)  # so that only equal products are merged
        type = TensorType(shape, i32 if product.packing is None else f32)
        op = build.op(hlo.CustomCallOp, operands, [type], call_target_name=name)
        self.described[op] = product
        return build.expr(op.output)


def _fits(x: Expr, element: ScalarType) -> bool:
    return x.element is element or (x.known is not None and element.min <= x.bounds[0] and x.bounds[1] <= element.max)
