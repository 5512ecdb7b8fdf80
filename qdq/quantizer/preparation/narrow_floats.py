"""Computing in f32 where a model computes in bf16 or f16.

Scales then cannot underflow, and a weight behind a convert keeps the digits of its f32 original.
"""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import bf16, f16, f32
from qdq_dialect.ir import Op, Value, blocks_of, replace_uses, set_operand, set_type, type_of, walk
from qdq_passes.rewriting import Builder

# These depend on the exact types of their operands, or share them with something outside the function.
_EXACT = (hlo.BitcastConvertOp, hlo.CustomCallOp, hlo.CompositeOp, hlo.RngBitGeneratorOp, UnknownOp)


def widen_floats(module: ModuleOp) -> None:
    """Make each bf16 and f16 value f32, but for signatures and the ops that need their exact types."""
    for function in module.functions.values():
        if not function.is_declaration:
            _widen_function(function)


def _widen_function(function: FuncOp) -> None:
    declared: dict[Value, TensorType] = {}
    exact: set[Op] = set()
    ops = list(walk(function))[1:]
    _widen_uses(list(function.block.args), ops[0], declared)
    for op in ops:
        if _needs_exact_types(op) or op.parent_op() in exact:
            exact.add(op)
            _narrow_operands(op, declared)
            following = op.next_op
            if op.parent_op() not in exact and isinstance(following, Op):
                _widen_uses(list(op.outputs), following, declared)
        else:
            _widen_op(op, declared)


def _is_narrow(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.element in (bf16, f16)


def _needs_exact_types(op: Op) -> bool:
    if op.name.startswith("chlo.") and op.mnemonic not in ("next_after", "constant", "constant_like"):
        return False
    types = (value.type for value in (*op.inputs, *op.outputs))
    is_plain = all(isinstance(type, TensorType) and not type.has_quantized for type in types)
    return not is_plain or isinstance(op, _EXACT) or op.name.startswith("func.")


def _widen_op(op: Op, declared: dict[Value, TensorType]) -> None:
    """Retype the narrow results and block arguments of `op`, and note their old types in `declared`."""
    arguments = [argument for block in blocks_of(op) for argument in block.args]
    for value in filter(_is_narrow, (*op.outputs, *arguments)):
        declared[value] = type_of(value)
        set_type(value, type_of(value).with_element(f32))
    if isinstance(op, hlo.ConstantOp) and op.output in declared:
        op.properties["value"] = DenseAttr.of(op.value.array, f32)
    elif isinstance(op, hlo.DotGeneralOp) and not declared.keys().isdisjoint(op.inputs):
        op.properties.pop("algorithm", None)


def _widen_uses(values: list[Value], before: Op, declared: dict[Value, TensorType]) -> None:
    """Let the users of values that must stay narrow read a wide copy."""
    for value in filter(_is_narrow, values):
        convert = Builder(before).op(hlo.ConvertOp, [value], [type_of(value).with_element(f32)])
        replace_uses(value, convert.output)
        set_operand(convert, 0, value)
        declared[convert.output] = type_of(value)


def _narrow_operands(op: Op, declared: dict[Value, TensorType]) -> None:
    """Convert each operand that was widened back to its declared type."""
    for index, operand in enumerate(op.inputs):
        if operand in declared:
            set_operand(op, index, Builder(op).make(hlo.ConvertOp, [operand], declared[operand]).value)
