"""From a module of integer StableHLO to one of TOSA."""

from __future__ import annotations

from xdsl.ir import Block

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.interpreter import can_evaluate, evaluate
from qdq_dialect.ir import Op, Value, erase, insert, ops_of, producer, region_of, type_of
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.rewriting import LoweringError
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.rewriting.conversion import Faults
from qdq_passes.rewriting.intervals import plain
from qdq_passes.targets.tosa.elementwise import as_tensor, converted, rescaled, settled, storage_for
from qdq_passes.targets.tosa.graph import Graph, made_by
from qdq_passes.targets.tosa.operations import translated
from qdq_passes.targets.tosa.tensors import Operand, Tensor


def translate(module: ModuleOp) -> None:
    """Raises `LoweringError` with each op that TOSA cannot say. Only the public function stays."""
    public = [function for function in module.functions.values() if function.is_public]
    faults: Faults = [(other, "a TOSA program has one function; export each by itself") for other in public[1:]]
    functions = [] if faults else [_translated(function, faults) for function in public]
    if faults:
        raise LoweringError([(op, f"cannot be written as TOSA: {why}") for op, why in faults])
    for op in ops_of(module.block):
        erase(op)
    for function in functions:
        insert(function, module.block)
    module.attributes = {}


def _translated(source: FuncOp, faults: Faults) -> FuncOp:
    body = region_of()
    graph, known = Graph(body.block, source.location), dict[Value, Operand]()
    function = FuncOp.make([], [], {"sym_name": source.properties["sym_name"]}, [body], source.location)
    *ops, end = ops_of(source.block)
    op: Op = source
    try:
        for argument in source.block.args:
            known[argument] = _argument(graph, body.block, _signature_type(argument))
        for op in ops:
            graph.move_to(op.location)
            if all(x in known for x in op.inputs):  # what follows from a fault is none of its own
                try:
                    known.update(zip(op.outputs, _results(graph, op, [known[x] for x in op.inputs]), strict=True))
                except Unfit as error:
                    faults.append((op, error.message))
        op, results = end, list[Value]()
        for value in end.inputs if not faults else ():
            results.append(_result(graph, known[value], value, results))
    except Unfit as error:
        faults.append((op, error.message))
        return function
    graph.build.op(ReturnOp, results, [])
    graph.remove_unused()
    function.update_signature()
    return function


def _tensor_type(value: Value) -> TensorType:
    if not isinstance(value.type, TensorType) or not value.type.is_static:
        advice = (
            "; `qdq quantize --target` fixes them to those of the samples" if isinstance(value.type, TensorType) else ""
        )
        raise Unfit(f"it has a {value.type}, and TOSA needs tensors of static sizes{advice}")
    return value.type


def _signature_type(value: Value) -> TensorType:
    type = _tensor_type(value)
    if storage_for(type.stored)[0].bits != type.stored.bits or not type.size:
        raise Unfit(f"TOSA cannot take or give a {type}")
    return type


def _argument(graph: Graph, block: Block, type: TensorType) -> Tensor:
    storage, offset = storage_for(type.stored)
    value = block.insert_arg(type.with_element(storage), len(block.args))
    return Tensor.of(graph, rescaled(graph, value, storage, source=type.stored) if offset else value).plus(offset)


def _result(graph: Graph, x: Operand, value: Value, earlier: list[Value]) -> Value:
    """Each result needs an op of its own."""
    element = _signature_type(value).stored
    storage, offset = storage_for(element)
    stored = settled(as_tensor(graph, x).plus(-offset), storage).whole().viewed()
    if offset:
        stored = rescaled(graph, stored, element)
    while stored in earlier or producer(stored) is None or made_by(stored, "const"):
        stored = graph.like("identity", stored)
    return stored


def _results(graph: Graph, op: Op, operands: list[Operand]) -> list[Operand]:
    for value in op.outputs:
        _tensor_type(value)
    if not any(isinstance(x, Tensor) for x in operands) and not op.has_effects and can_evaluate(op):
        return [
            plain(array) if type_of(x).stored.is_integer else array
            for array, x in zip(evaluate(op, operands), op.outputs, strict=True)
        ]
    if isinstance(op, hlo.OptimizationBarrierOp):
        return operands
    if isinstance(op, CONTROL_FLOW):
        raise Unfit("this target has no loops or branches; unroll it in the model, as with `lax.scan(unroll=True)`")
    if isinstance(op, hlo.ReduceOp) and len(op.outputs) > 1:
        raise Unfit("it reduces several values at once, as an argmax does; return the scores, and choose outside")
    if len(op.outputs) != 1:
        raise Unfit("TOSA has no such op")
    return [converted(translated(graph, op, operands), type_of(op.output).stored)]
