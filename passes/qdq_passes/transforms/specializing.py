"""A program of dynamic shapes, made static for one sample's shapes by watching the interpreter run it."""

from collections.abc import Sequence

from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape, TensorType
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import Value, blocks_of, erase, set_type, type_of, walk
from qdq_passes.analysis.shapes import is_assertion, shape_operands
from qdq_passes.transforms.fold import Fold
from qdq_passes.transforms.inline import Inline


def specialize(module: ModuleOp, arguments: Sequence[Array]) -> None:
    """Give each value the shape that it has for `arguments`, unless a size depends on data or is not settled."""
    Inline(composites=True).run(module)
    main = module.main
    if not _sizes_follow_from_shapes(main):
        return
    shapes: dict[Value, set[Shape]] = {}
    Interpreter(module).run(
        main.symbol, arguments, lambda value, array: shapes.setdefault(value, set()).add(array.shape)
    )
    dynamic = [
        v
        for op in walk(main)
        for v in op.inputs + op.outputs
        if isinstance(v.type, TensorType) and not v.type.is_static
    ]
    if any(len(shapes.get(value, ())) != 1 for value in dynamic):
        return
    for value in dynamic:
        set_type(value, type_of(value).with_shape(*shapes[value]))
    main.update_signature()
    for op in walk(main):
        if is_assertion(op):  # the run has passed it
            erase(op)
    Fold().run(module)


def _sizes_follow_from_shapes(function: FuncOp) -> bool:
    data: set[Value] = set()
    for op in walk(function):
        if any(op.inputs[index] in data for index in shape_operands(op)):
            return False
        if op.regions or (op.mnemonic != "get_dimension_size" and not data.isdisjoint(op.inputs)):
            data.update(op.outputs, *(block.args for block in blocks_of(op)))
    return True
