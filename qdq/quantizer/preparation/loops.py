"""Bringing the weights inside loops into view."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Value, clone, erase, insert, ops_of, producer, replace_uses, terminator, type_of, walk
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis import budgets
from qdq_passes.rewriting import Builder


def hoist_invariants(module: ModuleOp) -> None:
    """Take each value that a loop only carries along out of its state, and use it from outside."""
    # Inner loops go first: until then, what an outer loop carries through them seems to change.
    for loop in reversed([op for op in walk(module) if isinstance(op, hlo.WhileOp)]):
        cond, body = (region.block for region in loop.regions)
        end = terminator(body)
        varying = [index for index, argument in enumerate(body.args) if end.inputs[index] is not argument]
        if not 0 < len(varying) < len(loop.inputs):
            continue
        Builder(end).op(hlo.ReturnOp, [end.inputs[index] for index in varying], ())
        erase(end)
        for index in sorted(set(range(len(loop.inputs))).difference(varying), reverse=True):
            replace_uses(loop.outputs[index], loop.inputs[index])
            for block in (cond, body):
                replace_uses(block.args[index], loop.inputs[index])
                block.erase_arg(block.args[index])
        smaller = Builder(loop).like(loop, [loop.inputs[i] for i in varying], [loop.outputs[i].type for i in varying])
        for index, result in zip(varying, smaller.outputs, strict=True):
            replace_uses(loop.outputs[index], result)
        erase(loop)


def unroll_layer_scans(module: ModuleOp) -> bool:
    """Unroll each outermost loop that takes a slice of stacked weights a step. Returns whether there was one.

    Types are static, so only layers that are written out can each have their own scales.
    """
    changed = False
    for op in walk(module):
        if not isinstance(op, hlo.WhileOp) or not _slices_weights(op):
            continue
        steps = _step_count(op)
        if steps is not None:
            _unroll(op, steps)
            changed = True
    return changed


def _slices_weights(loop: hlo.WhileOp) -> bool:
    """Whether an operand of a layer is computed from dynamic slices of constants, and from no other data."""
    sliced: set[Value] = set()
    for op in walk(loop):
        if isinstance(op, Contraction):
            if not sliced.isdisjoint(op.inputs):
                return True
            continue
        is_slice = isinstance(op, hlo.DynamicSliceOp | hlo.GatherOp)
        data = op.inputs[:1] if is_slice else op.inputs
        if (is_slice or not sliced.isdisjoint(data)) and all(v in sliced or _is_constant(v) for v in data):
            sliced.update(op.outputs)
    return False


def _is_constant(value: Value) -> bool:
    return isinstance(producer(value), hlo.ConstantOp) or constant_number(value) is not None


def _step_count(loop: hlo.WhileOp) -> int | None:
    """The steps of `while counter < limit: counter += step` on constants, if they are few enough to unroll."""
    cond, body = (region.block for region in loop.regions)
    test = producer(terminator(cond).inputs[0])
    if not isinstance(test, hlo.CompareOp) or test.get("comparison_direction") != "LT" or test.lhs not in cond.args:
        return None
    index = cond.args.index(test.lhs)
    advance = producer(terminator(body).inputs[index])
    if not isinstance(advance, hlo.AddOp) or body.args[index] not in advance.inputs:
        return None
    increment = advance.rhs if advance.lhs is body.args[index] else advance.lhs
    start, limit, step = map(constant_number, (loop.inputs[index], test.rhs, increment))
    if start is None or limit is None or step is None or step <= 0 or not type_of(increment).stored.is_integer:
        return None
    steps = len(range(int(start), int(limit), int(step)))
    return steps if steps <= budgets.UNROLLED_STEPS and not any(op.has_effects for op in ops_of(cond)) else None


def _unroll(loop: hlo.WhileOp, steps: int) -> None:
    """Replace a loop by `steps` copies of its body."""
    body, carried = loop.regions[1].block, list(loop.inputs)
    *ops, end = ops_of(body)
    assert loop.parent is not None
    for _ in range(steps):
        mapping: dict[Value, Value] = dict(zip(body.args, carried, strict=True))
        for op in ops:
            insert(clone(op, mapping), loop.parent, loop)
        carried = [mapping.get(value, value) for value in end.inputs]
    for result, value in zip(loop.outputs, carried, strict=True):
        replace_uses(result, value)
    erase(loop)
