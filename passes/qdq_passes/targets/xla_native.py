"""XLA on the CPU, with each layer as a composite for which `qdq.native` generates a kernel."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import SymbolRef
from qdq_dialect.builtin.func import ReturnOp
from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import f32, i8, i32
from qdq_dialect.fused import BlockContractOp, Blocks, ContractOp
from qdq_dialect.ir import (
    Op,
    Value,
    erase,
    insert,
    ops_of,
    producer,
    quantized,
    region_of,
    replace_uses,
    type_of,
)
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.lowering.blocks import Runs, holding_type
from qdq_passes.lowering.contraction.integer import IntegerProduct, Operand, sum_bound
from qdq_passes.lowering.contraction.weight_only import WeightOnlyProduct
from qdq_passes.lowering.rescaling import real_type
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr, Lowering
from qdq_passes.targets import xla_cpu
from qdq_passes.targets.contraction_forms import accumulate_by_bytes
from qdq_passes.targets.names import XLA_NATIVE
from qdq_passes.transforms.blocks import arithmetic
from qdq_passes.transforms.kernel_layers import KERNEL

_MOST_TERMS = i32.max // 256**2
"""So many products of two bytes, each less its zero point, always fit an accumulator of 32 bits."""


class NativeKernel(IntegerProduct):
    """The plain form of a layer, as the decomposition of a composite. It is all that the kernel is made from."""

    benefit = Benefit.TARGET + 2
    sum_columns = 0

    def match(self, op: ContractOp) -> Contraction | Declined:
        found = super().match(op)
        if isinstance(found, Declined):
            return found
        types = list(map(type_of, (*op.inputs, op.output)))
        if max(type.stored.bits for type in types[:2]) > 16:
            return Declined("an operand has more than 16 bits")
        if not all(map(quantized, op.inputs[2:])):
            return Declined("the residual is a float")
        return Declined(why) if (why := _why_unsized(types)) else found

    def declines(self, product: Contraction) -> str | None:
        if product.get("batch_group_count", 1) > 1:
            return "the batch is in groups"
        geometry = product.geometry
        is_too_long = DYNAMIC not in geometry.summed_sizes and geometry.depth > _MOST_TERMS
        return f"a sum of {geometry.depth} products may not fit 32 bits" if is_too_long else None

    def accumulate(self, product: Contraction, a: Operand, b: Operand) -> Expr:
        if a.values.element.bits > 8:
            if sum_bound(a, b, product.geometry.depth) > i32.max:
                return accumulate_by_bytes(self, product, a, b)
        elif _needs_sums_of_activations(product, a, b):
            a, b = a.centered_in_halves(), b.centered_in_halves()
        return super().accumulate(product, a, b)

    def rewrite(self, op: ContractOp, product: Contraction, build: ConversionBuilder) -> Expr:
        return _as_composite(op, build, partial(super().rewrite, op, product))


class NativeWeightOnlyKernel(WeightOnlyProduct):
    """The same for a dot of floats and weights, which the kernel converts as it reads them."""

    benefit = Benefit.TARGET + 2

    def match(self, op: ContractOp) -> Contraction | Declined:
        found = super().match(op)
        if isinstance(found, Declined):
            return found
        weights, type = next((x, element) for x in op.inputs if (element := quantized(x)))
        is_in_bytes = type.is_symmetric and type.bits <= 8 and not type.storage.is_unsigned
        why = _why_no_scaled_kernel(op, found, is_constant(weights) and is_in_bytes)
        return Declined(why) if why else found

    def rewrite(self, op: ContractOp, product: Contraction, build: ConversionBuilder) -> Expr:
        return _as_composite(op, build, partial(super().rewrite, op, product))


class NativeBlockKernel(Lowering[BlockContractOp, Runs]):
    """A float dot over the runs of both sides, each as its integers times its scales. The kernel reads those."""

    root = BlockContractOp
    benefit = Benefit.TARGET + 2

    def match(self, op: BlockContractOp) -> Runs | Declined:
        runs, in_bytes = Runs.of(op), [side for side in op.sides if _is_in_bytes(side)]
        if isinstance(runs, Declined):
            return runs
        why = _why_no_scaled_kernel(op, runs.dot, any(map(_is_weights, in_bytes)))
        if why is None and (len(in_bytes) == 2) != (self.form == "integer"):
            why = "the activations are bytes" if len(in_bytes) == 2 else "the activations are not bytes"
        return Declined(why) if why else runs

    def rewrite(self, op: BlockContractOp, runs: Runs, build: ConversionBuilder) -> Expr:
        build.note_accumulator(i32 if self.form == "integer" else f32)
        return _as_composite(op, build, partial(self._plain_form, op, runs))

    def _plain_form(self, op: BlockContractOp, runs: Runs, build: ConversionBuilder) -> Expr:
        def inside(value: Value) -> Value:
            return build.stored(value).value

        operands, factors = [], []
        for side, block_shape, geometry in zip(op.sides, runs.block_shapes, runs.dot.geometry.operands, strict=True):
            if not isinstance(side, Blocks):
                operands.append(arithmetic.split(build.stored(side), block_shape).to(f32))
                continue
            element, is_weights = holding_type(side) or f32, _is_weights(side)
            zero_points = side.zero_points and inside(side.zero_points)
            side = side._replace(stored=inside(side.stored), scales=inside(side.scales), zero_points=zero_points)
            steps = arithmetic.centered(build, side, block_shape, element).to(f32)
            scales = arithmetic.repeated(build.expr(side.scales).to(f32), side, block_shape)
            if is_weights and all(scales.shape[dim] == 1 for dim in geometry.summed):
                kept = sorted(geometry.kept)
                factors.append((scales.reshape([scales.shape[dim] for dim in kept]), [geometry.kept[x] for x in kept]))
            else:
                steps = steps * arithmetic.spread(scales, steps, block_shape)
            operands.append(steps)
        total = build.dot(operands[0], operands[1], runs.dimensions(sums_each_run=False), f32)
        for scales, dims in factors:
            total = total * scales.broadcast_like(total, dims)
        return total.to(type_of(op.output).stored)


class NativeWeightOnlyBlockKernel(NativeBlockKernel):
    form = "weight-only"


def _is_in_bytes(side: Blocks | Value) -> bool:
    return holding_type(side) is i8


def _is_weights(side: Blocks | Value) -> bool:
    if not isinstance(side, Blocks):
        return False
    source = producer(side.stored)
    stored = source.operand if isinstance(source, hlo.BitcastConvertOp) else side.stored
    return all(map(is_constant, (stored, *side.parameters)))


def _why_no_scaled_kernel(op: Op, product: Contraction, has_weights_in_bytes: bool) -> str | None:
    types = list(map(type_of, (*op.inputs, op.output)))
    if not isinstance(product, hlo.DotOp | hlo.DotGeneralOp) or product.dimensions[0]:
        return "it is a convolution, or has batch dimensions"
    if not has_weights_in_bytes:
        return "the weights are not constants that a signed byte holds"
    if real_type(type.element for type in types) is not f32:
        return "it needs f64"
    return _why_unsized(types)


def _why_unsized(types: Sequence[TensorType]) -> str | None:
    return "a size is zero or has a bound" if any(0 in x.shape or x.limits != x.shape for x in types) else None


def _as_composite(op: Op, build: ConversionBuilder, plain_form: Callable[[ConversionBuilder], Expr]) -> Expr:
    """A composite around what `plain_form` builds. That gets each operand of `op` from its builder's `stored`."""
    body = region_of()
    end = ReturnOp.make((), (), location=op.location)
    insert(end, body.block)
    inner, operands = ConversionBuilder(end, build.integer_only), list[Expr]()
    inner.notes = build.notes
    for value in dict.fromkeys(op.inputs):
        stored = build.stored(value)
        if stored.known is not None:
            inner.bind(value, Expr(inner, stored.type, known=stored.known))
        else:
            inner.bind(value, inner.expr(_new_argument(body.block, stored)).within_union([stored]))
            operands.append(stored)
    result = plain_form(inner)
    inner.op(ReturnOp, [result], ())
    erase(end)
    # As operands, weights that several layers share are merged.
    for constant in ops_of(body.block):
        if isinstance(constant, hlo.ConstantOp) and not constant.value.is_splat:
            operands.append(build.dense(constant.value))
            replace_uses(constant.output, _new_argument(body.block, operands[-1]))
            erase(constant)
    name = build.add_function(KERNEL, body)
    layer = build.make(hlo.CompositeOp, operands, result.type, name=KERNEL, decomposition=SymbolRef(name))
    return layer.within_union([result])


def _needs_sums_of_activations(product: Contraction, a: Operand, b: Operand) -> bool:
    """Whether the zero points would cost more than a product of centered operands in 16 bits does."""
    if DYNAMIC in product.geometry.summed_sizes:
        return a.has_zero_point or b.has_zero_point
    return b.has_zero_point and (a.has_zero_point or isinstance(product, hlo.ConvolutionOp))


def _new_argument(block: Block, operand: Expr) -> Value:
    return block.insert_arg(operand.type, len(block.args))


_KERNELS = (NativeKernel(), NativeWeightOnlyKernel(), NativeBlockKernel(), NativeWeightOnlyBlockKernel())
TARGET = replace(xla_cpu.TARGET, name=XLA_NATIVE, patterns=(*_KERNELS, *xla_cpu.TARGET.patterns))
