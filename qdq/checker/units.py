"""Cutting each quantized op or layer out of a program, as a function of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qdq.checker.op_kinds import STRUCTURE
from qdq_dialect.builtin.attributes import StringAttr
from qdq_dialect.builtin.func import FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import BlockOp, FusedOp
from qdq_dialect.ir import (
    Op,
    Value,
    blocks_of,
    captured_by,
    clone,
    insert,
    ops_of,
    producer,
    region_of,
    set_operand,
    walk,
)
from qdq_dialect.stablehlo.constant_values import constant_chain


@dataclass(frozen=True)
class Unit:
    op: Op
    module: ModuleOp
    """Its `@main` holds a copy of the op and of its constant operands."""
    sources: list[Value]
    """What the arguments of `@main` stand for in the program."""
    above: Sequence[Op]
    """The ops before `op` that are copied with it."""
    copies: dict[Value, Value]


def units_of(module: ModuleOp) -> list[Op]:
    return list(_units_in(module))


def _units_in(root: Op) -> Iterator[Op]:
    for op in (op for block in blocks_of(root) for op in ops_of(block)):
        is_quantized = any(value.type.has_quantized for value in op.inputs + op.outputs)
        computes = op.inputs and op.outputs and op.name not in STRUCTURE
        if isinstance(op, FusedOp | BlockOp) or (is_quantized and computes):
            yield op
        elif op.regions:
            yield from _units_in(op)


def cut_out(op: Op, above: Sequence[Op] = (), also: Sequence[Value] = ()) -> Unit:
    """A function of `op` after the ops `above`, which are in order. It has the values `also` too, used or not."""
    body = region_of()
    block, mapping, sources = body.block, dict[Value, Value](), list[Value]()

    def bring(value: Value) -> None:
        if value in mapping:
            return
        chain = constant_chain(value)
        for step in chain:
            if step.output not in mapping:
                for size in step.inputs[1:]:
                    bring(size)
                insert(clone(step, mapping), block)
        if not chain:
            mapping[value] = block.insert_arg(value.type, len(sources))
            sources.append(value)

    for each in (*above, op):
        for value in (*each.inputs, *captured_by(each), *(also if each is op else ())):
            bring(value)
        if each is op or each.outputs[0] not in mapping:
            insert(clone(each, mapping), block)
    insert(ReturnOp.make([mapping[result] for result in op.outputs], []), block)
    function = FuncOp.make([], [], {"sym_name": StringAttr("main")}, [body], op.location)
    function.update_signature()
    return Unit(op, ModuleOp.make([], [], regions=[region_of([function])]), sources, above, mapping)


def sink_constants(function: FuncOp) -> None:
    """Give each reducer its own copy of the constants that it takes from outside, so that it can run by itself."""
    for op in [op for op in walk(function) if op.regions and op.name not in STRUCTURE]:
        for inner in list(walk(op))[1:]:
            for index, value in enumerate(inner.inputs):
                source = producer(value)
                if source is not None and source.name == "stablehlo.constant" and not op.is_ancestor(source):
                    assert inner.parent is not None
                    copy = clone(source)
                    insert(copy, inner.parent, inner)
                    set_operand(inner, index, copy.output)
