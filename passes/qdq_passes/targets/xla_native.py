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
from qdq_passes.targets.block_forms import dot_over_runs, is_weights
from qdq_passes.targets.contraction_forms import accumulate_by_bytes
from qdq_passes.targets.names import XLA_NATIVE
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
        why = _why_no_scaled_kernel(op, runs.dot, any(map(is_weights, in_bytes)))
        if why is None and (len(in_bytes) == 2) != (self.form == "integer"):
            why = f"the activations are {'' if len(in_bytes) == 2 else 'not '}bytes"
        return Declined(why) if why else runs

    def rewrite(self, op: BlockContractOp, runs: Runs, build: ConversionBuilder) -> Expr:
        build.note_accumulator(i32 if self.form == "integer" else f32)
        return _as_composite(
            op,
            build,
            lambda inner: dot_over_runs(inner, op, [_inside(inner, side) for side in op.sides], runs, stays_split=True),
        )


class NativeWeightOnlyBlockKernel(NativeBlockKernel):
    form = "weight-only"


def _inside(inner: ConversionBuilder, side: Blocks | Value) -> Blocks | Value:
    """`side`, in the values of a decomposition."""
    if not isinstance(side, Blocks):
        return inner.stored(side).value
    stored, scales, *zero_points = (inner.stored(value).value for value in (side.stored, *side.parameters))
    return side._replace(stored=stored, scales=scales, zero_points=next(iter(zero_points), None))


def _is_in_bytes(side: Blocks | Value) -> bool:
    return holding_type(side) is i8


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
