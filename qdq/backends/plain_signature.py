"""A new `@main` that XLA and IREE can call: it has static arguments, no tuples or tokens, and NumPy's own types."""

from collections.abc import Sequence

from qdq.io.entries import rename_functions
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import IntAttr, StringAttr, SymbolRef
from qdq_dialect.builtin.func import CallOp, FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TOKEN, Shape, TensorType, TupleType
from qdq_dialect.core.scalars import ScalarType, f32, i8, i32, ui8
from qdq_dialect.ir import Op, Value, clone, insert, region_of, type_of


def plain_type(element: ScalarType) -> ScalarType:
    """A type of NumPy's own that holds every value of `element`."""
    if element.is_float and element.bits < 32:
        return f32
    if element.is_integer and element.bits < 8:
        return ui8 if element.is_unsigned else i8
    return element


def with_plain_signature(program: ModuleOp, shapes: Sequence[Shape]) -> ModuleOp:
    """A copy of `program` behind such a `@main`. `shapes` has one for each argument that is a tensor."""
    module = clone(program)
    assert isinstance(module, ModuleOp)
    inner, functions = module.main, module.functions
    name = inner.symbol
    while name in functions:
        name += "_"
    rename_functions(module, {inner.symbol: name})
    for function in functions.values():
        function.properties["sym_visibility"] = StringAttr("private")
    insert(_caller_of(inner, shapes), module.block)
    return module


def _caller_of(inner: FuncOp, shapes: Sequence[Shape]) -> FuncOp:
    signature = inner.signature
    tensors = [type for type in signature.inputs if isinstance(type, TensorType)]
    inputs = [TensorType(shape, plain_type(type.stored)) for shape, type in zip(shapes, tensors, strict=True)]
    body = region_of(argument_types=inputs)

    def added(op: Op) -> Op:
        insert(op, body.block)
        return op

    def converted(value: Value, type: TensorType) -> Value:
        return value if value.type is type else added(hlo.ConvertOp.make([value], [type])).output

    def unpacked(value: Value) -> list[Value]:
        if not isinstance(value.type, TupleType):
            return [value]
        reads = (
            hlo.GetTupleElementOp.make([value], [type], {"index": IntAttr(index, i32)})
            for index, type in enumerate(value.type.types)
        )
        return [leaf for read in reads for leaf in unpacked(added(read).output)]

    arguments = map(converted, body.block.args, tensors)
    operands = [
        added(hlo.CreateTokenOp.make([], [TOKEN])).output if type is TOKEN else next(arguments)
        for type in signature.inputs
    ]
    call = added(CallOp.make(operands, signature.outputs, {"callee": SymbolRef(inner.symbol)}))
    results = [leaf for result in call.outputs for leaf in unpacked(result) if leaf.type is not TOKEN]
    outputs = [type.with_element(plain_type(type.stored)) for type in map(type_of, results)]
    added(ReturnOp.make(list(map(converted, results, outputs)), []))
    main = FuncOp.make([], [], {"sym_name": StringAttr("main")}, [body])
    main.update_signature()
    return main
