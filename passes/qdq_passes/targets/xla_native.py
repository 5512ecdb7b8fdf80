"""XLA on the CPU, with each integer layer as a composite for which `qdq.native` generates a kernel."""

from dataclasses import replace

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import StringAttr, SymbolRef
from qdq_dialect.builtin.func import FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import DYNAMIC
from qdq_dialect.core.scalars import i32
from qdq_dialect.fused import ContractOp
from qdq_dialect.ir import Op, Value, erase, insert, ops_of, parent_of, quantized, region_of, replace_uses, type_of
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.lowering.contraction.integer import IntegerProduct, Operand, sum_bound
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Expr
from qdq_passes.targets import xla_cpu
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
        if any(0 in type.shape or type.limits != type.shape for type in types):
            return Declined("a size is zero or has a bound")
        return found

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
        result = super().rewrite(op, product, inner)
        inner.op(ReturnOp, [result], ())
        erase(end)
        # As operands, weights that several layers share are merged.
        for constant in ops_of(body.block):
            if isinstance(constant, hlo.ConstantOp) and not constant.value.is_splat:
                operands.append(build.dense(constant.value))
                replace_uses(constant.output, _new_argument(body.block, operands[-1]))
                erase(constant)

        module = _module_around(op)
        name = build.new_symbol(module, KERNEL)
        properties = {"sym_name": StringAttr(name), "sym_visibility": StringAttr("private")}
        function = FuncOp.make([], [], properties, [body], op.location)
        function.update_signature()
        insert(function, module.block)
        layer = build.make(hlo.CompositeOp, operands, result.type, name=KERNEL, decomposition=SymbolRef(name))
        return layer.within_union([result])


def _needs_sums_of_activations(product: Contraction, a: Operand, b: Operand) -> bool:
    """Whether the zero points would cost more than a product of centered operands in 16 bits does."""
    if DYNAMIC in product.geometry.summed_sizes:
        return a.has_zero_point or b.has_zero_point
    return b.has_zero_point and (a.has_zero_point or isinstance(product, hlo.ConvolutionOp))


def _new_argument(block: Block, operand: Expr) -> Value:
    return block.insert_arg(operand.type, len(block.args))


def _module_around(op: Op | None) -> ModuleOp:
    while not isinstance(op, ModuleOp):
        assert op is not None
        op = parent_of(op)
    return op


TARGET = replace(xla_cpu.TARGET, name=XLA_NATIVE, patterns=(NativeKernel(), *xla_cpu.TARGET.patterns))
