"""Putting calls of kernels in the place of a program's layers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from xdsl.ir import Block

from qdq.native.calls import target_for
from qdq.native.codegen import instruction_sets
from qdq.native.planning.functions import erfc_arguments, multiply_out_powers
from qdq.native.planning.fusion import Fusion
from qdq.native.planning.memory import VIEWS, View
from qdq.native.planning.products import Product, Products, can_multiply
from qdq.native.planning.scaled_products import replace_scaled
from qdq.native.planning.schedule import Schedule, schedule
from qdq.native.planning.selection import select
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import ArrayAttr, IntAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType, i32
from qdq_dialect.ir import (
    Op,
    Value,
    captured_by,
    collector_paused,
    erase,
    insert,
    ops_of,
    replace_uses,
    shape_of,
    types_of,
    users,
    walk,
)
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.syntax import parse_attribute
from qdq_passes.layers.layouts import axes_of
from qdq_passes.rewriting import Builder, Expr
from qdq_passes.transforms.cleanup import merge_equal_ops, remove_dead_ops
from qdq_passes.transforms.inline import inline
from qdq_passes.transforms.kernel_layers import is_for_kernel
from qdq_passes.transforms.layout import keep_channels_last

_TYPED_FFI = IntAttr(4, i32)


@collector_paused()
def swap_in_kernels(module: ModuleOp) -> None:
    """For a program whose layers are opened, and whose shapes are as static as they will be."""
    processor = instruction_sets.available()[0]
    inline(module, _is_function_of_one_tensor)
    multiply_out_powers(list(walk(module)))
    keep_channels_last(module)
    replaced = Products(processor)
    for op in list(walk(module)):
        if isinstance(op, Contraction) and is_for_kernel(op):
            if can_multiply(op):
                replaced.replace(op)
            else:
                replace_scaled(op, replaced)
    merge_equal_ops(module)
    remove_dead_ops(module)
    products = {op: product for op, product in replaced.described.items() if op.parent is not None}
    for block in dict.fromkeys(op.parent for op in products):
        assert block is not None
        _swap_block(block, products, partial(target_for, processor=processor))
    remove_dead_ops(module)


def _is_function_of_one_tensor(call: Op) -> bool:
    """As JAX's composite for `erf` is. Others stay, since XLA may have a kernel for them."""
    return len(call.inputs) == 1 and types_of(call.inputs) == types_of(call.outputs)


def _swap_block(block: Block, products: Mapping[Op, Product], target: Callable[[Schedule], str]) -> None:
    """Ops gather in one call until one of XLA's own needs a value of theirs."""
    ops = ops_of(block)
    chosen = select(ops, products)
    functions = erfc_arguments([op for op in ops if op in chosen])
    fusion = Fusion(products, functions)
    for op in ops:
        if op in chosen and fusion.add(op):
            continue
        if any(value in fusion.made for value in (*op.inputs, *captured_by(op))):
            _call_before(op, fusion, target)
            fusion = Fusion(products, functions)


def _call_before(later: Op, fusion: Fusion, target: Callable[[Schedule], str]) -> None:
    """Put the call before `later`. Views of its results are left to XLA, and follow it."""
    inside, wanted = set(fusion.made.values()), list[Value]()
    for value, op in reversed(fusion.made.items()):
        if not inside.issuperset(users(value)):
            wanted.insert(0, value)
            if isinstance(op, VIEWS):
                inside.remove(op)
    views = {value: fusion.storage.memory(value) for value in wanted if fusion.made[value] in inside}
    results = {view.buffer: _shape_in_memory(view) for view in views.values()}
    updated = [view.buffer for view in fusion.storage.views.values() if view.buffer.updated]
    results |= {buffer: list(shape_of(buffer.updated)) for buffer in updated if buffer.updated}
    planned = schedule(fusion.storage.launches(list(results)), list(results))

    build, operands = Builder(later), [buffer.source for buffer in planned.arguments if buffer.source is not None]
    types = [TensorType(results.get(buffer, [buffer.size]), buffer.element) for buffer in planned.results]
    call = build.op(
        hlo.CustomCallOp,
        operands,
        types,
        call_target_name=target(planned),
        api_version=_TYPED_FFI,
        operand_layouts=_row_major([len(shape_of(operand)) for operand in operands]),
        result_layouts=_row_major([type.rank for type in types]),
        output_operand_aliases=_aliases(planned),
    )
    outputs = dict(zip(planned.results, call.outputs, strict=True))
    for value, view in views.items():
        replace_uses(value, _in_own_order(build.expr(outputs[view.buffer]), view, value).value)
    for op in reversed(fusion.made.values()):
        if op in inside:
            erase(op)
    assert later.parent is not None
    for op in (op for op in fusion.made.values() if op not in inside):
        later.parent.detach_op(op)
        insert(op, later.parent, later)


def _shape_in_memory(view: View) -> list[int]:
    """For a view of a whole buffer."""
    return [axis.size for axis in sorted(axes_of(view.layout), key=lambda axis: -axis.stride)]


def _in_own_order(stored: Expr, view: View, value: Value) -> Expr:
    strides = [axis.stride for axis in axes_of(view.layout)]
    in_memory = sorted(strides, reverse=True)
    return (
        stored.reshape(_shape_in_memory(view))
        .transpose([in_memory.index(stride) for stride in strides])
        .reshape(shape_of(value))
    )


def _aliases(planned: Schedule) -> ArrayAttr | None:
    results = [index for index, buffer in enumerate(planned.results) if buffer.updated]
    pairs = enumerate(results, len(planned.arguments) - len(results))
    fields = (f"output_tuple_indices = [{result}], operand_index = {operand}" for operand, result in pairs)
    aliases = [parse_attribute(f"#stablehlo.output_operand_alias<{x}, operand_tuple_indices = []>") for x in fields]
    return ArrayAttr(aliases) if aliases else None


def _row_major(ranks: list[int]) -> ArrayAttr:
    return ArrayAttr(DenseAttr.of(range(rank)[::-1], ScalarType("index")) for rank in ranks)
