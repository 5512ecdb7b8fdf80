"""The op base fills xDSL's private fields as xDSL's own API would, and no other file touches them."""

import ast
from pathlib import Path

from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, Use

import qdq
import qdq_dialect
import qdq_passes
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core import ir
from qdq_dialect.core.scalars import f32, i8

VECTOR = TensorType((2,), f32)


def uses(value):
    return {(use.operation, use.index) for use in value.uses}


def test_our_edits_agree_with_the_public_api_of_xdsl():
    block = ir.block_of([VECTOR, VECTOR])
    a, b = block.args
    add, negate = hlo.AddOp.make([a, a], [VECTOR]), hlo.NegateOp.make([a], [VECTOR])
    ir.insert(add, block)
    ir.insert(negate, block, add)
    assert list(block.ops) == list(reversed(block.ops))[::-1] == ir.ops_of(block) == [negate, add]
    assert uses(a) == {(add, 0), (add, 1), (negate, 0)}

    ir.set_operand(add, 1, negate.output)
    ir.replace_uses(a, b)
    assert (list(add.operands), uses(a), uses(b)) == ([b, negate.output], set(), {(add, 0), (negate, 0)})
    add.operands[1] = b
    assert (add.inputs, ir.users(negate.output)) == ((b, b), [])

    ir.erase(negate)
    ir.set_type(b, VECTOR.with_element(i8))
    assert (list(block.ops), uses(b), b.type.element) == ([add], {(add, 0), (add, 1)}, i8)


def fields_named(tree):
    """The attributes that code reads or sets on anything but `self`, also by `getattr` or `attrgetter`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            yield node.attr
        elif isinstance(node, ast.Call):
            yield from (argument.value for argument in node.args if isinstance(argument, ast.Constant))


def test_only_the_op_base_names_a_private_field_of_xdsl():
    classes = [base for leaf in (Operation, Block, Region, OpResult, BlockArgument, Use) for base in leaf.__mro__]
    private = {name for cls in classes for name in vars(cls).get("__annotations__", ()) if name.startswith("_")}
    found = set()
    for package in (qdq, qdq_dialect, qdq_passes):
        for path in Path(package.__file__).parent.rglob("*.py"):
            if not private.isdisjoint(fields_named(ast.parse(path.read_text(encoding="utf-8")))):
                found.add(path)
    assert found == {Path(ir.__file__)}
