"""For a program without floats: cutting it into the pieces that `qdq lower` can compute in integers.

Each float value that passes from one piece to another has to be quantized.
"""

from qdq.quantizer.contractions import Edge, is_layer, is_quantizable_float, source_of, uses_of
from qdq.quantizer.placement import tail
from qdq.quantizer.preparation.weight_folding import affine_step
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.interpreter.kernels import kernel_of
from qdq_dialect.ir import Op, Value, blocks_of, ops_of, producer, set_operand, shape_of, type_of
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number
from qdq_passes.analysis.movement import data_operands, reducer_of
from qdq_passes.analysis.shapes import ShapeAnalysis
from qdq_passes.analysis.values import is_sum, summed_count
from qdq_passes.layers.normalization import match_norm
from qdq_passes.layers.softmax import match_softmax

CONTROL_FLOW = (hlo.WhileOp, hlo.IfOp, hlo.CaseOp)
_TABLES_OF_TWO = (hlo.PowerOp, hlo.Atan2Op, hlo.RemainderOp)


def crossings(module: ModuleOp) -> dict[Edge, int | None]:
    """The operands that come from another piece, each with its bits; `None` where its values are to decide."""
    shapes = ShapeAnalysis(module)
    ops = [op for op in _computing_ops(module.main) if not shapes.is_shape_op(op)]
    normalizers, sources = _normalizers(ops)
    others = [op for op in ops if op not in normalizers]
    inside = _inside_pieces(others)
    edges = [edge for op in others for edge in _float_edges(op) if edge not in inside]
    return {edge: _needed_bits(edge) for edge in edges} | dict.fromkeys(sources, 16)


def read_sizes_at_origins(module: ModuleOp) -> None:
    """A size that is read inside a function of one value, as JAX does for `erf`, would cut the function there."""
    origins: dict[Value, Value] = {}
    for op in _computing_ops(module.main):
        if isinstance(op, hlo.GetDimensionSizeOp):
            set_operand(op, 0, origins.get(op.operand, op.operand))
        elif (origin := _only_origin(op, origins)) is not None and shape_of(origin) == shape_of(op.output):
            origins[op.output] = origin


def _needed_bits(edge: Edge) -> int | None:
    op, source = edge.op, producer(source_of(edge.value))
    if source is not None and is_sum(source) and summed_count(source) is None:  # it grows with a dynamic size
        return 16
    if op.IS_TERMINATOR or isinstance(op, (*CONTROL_FLOW, hlo.TupleOp)):
        return 16
    return 8 if isinstance(op, _TABLES_OF_TWO) and all(constant_array(value) is None for value in op.inputs) else None


def _computing_ops(function: Op) -> list[Op]:
    """In order, with those inside control flow but not those inside reducers."""
    found, stack = [], [op for block in blocks_of(function) for op in ops_of(block)][::-1]
    while stack:
        found.append(op := stack.pop())
        if isinstance(op, CONTROL_FLOW):
            stack += [inner for block in blocks_of(op) for inner in ops_of(block)][::-1]
    return found


def _float_edges(op: Op) -> list[Edge]:
    """Constants stay as they are, unless they are carried by control flow or are data that is moved."""
    if isinstance(op, hlo.UniformQuantizeOp) or (len(op.outputs) == 1 and constant_array(op.output) is not None):
        return []
    is_carrier = isinstance(op, (*CONTROL_FLOW, hlo.ReturnOp))
    return [
        Edge(op, side)
        for side, value in enumerate(op.inputs)
        if is_quantizable_float(value)
        and not isinstance(producer(value), hlo.UniformDequantizeOp)
        and (is_carrier or constant_array(value) is None or (data_operands(op) and constant_number(value) is None))
    ]


def _normalizers(ops: list[Op]) -> tuple[set[Op], list[Edge]]:
    """The ops of each softmax and normalization, and the operands by which their data comes in."""
    members: set[Op] = set()
    sources = []
    for op in reversed(ops):
        if op not in members and (found := match_softmax(op) or match_norm(op)):
            members.update(found.ops)
            sources += [edge for edge in uses_of(found.source) if edge.op in found.ops]
    return members, sources


def _inside_pieces(ops: list[Op]) -> set[Edge]:
    """The operands inside sums, which run on from a layer or an add, and inside functions of one value."""
    available, cuts = set(ops), set[Value]()
    while True:
        inside, origins = set[Edge](), dict[Value, Value]()
        summing: set[Op] = set()
        for op in ops:
            if op in summing:
                continue
            if (origin := _only_origin(op, origins)) is not None:
                inside.update(Edge(op, side) for side, value in enumerate(op.inputs) if value in origins)
                if op.output not in cuts:
                    origins[op.output] = origin
            elif _starts_a_sum(op):
                for edge in tail(op):
                    if edge.op not in available or edge.op in summing:
                        break
                    inside.add(edge)
                    summing.add(edge.op)
        # A value that is needed both inside and outside its function has to end it.
        leaks = [v for v in origins if is_quantizable_float(v) and len({use in inside for use in uses_of(v)}) == 2]
        if not leaks:
            return inside
        cuts.update(leaks)


def _only_origin(op: Op, origins: dict[Value, Value]) -> Value | None:
    """The one float value of which the result of `op` is an elementwise function."""
    if len(op.outputs) != 1 or (kernel := kernel_of(op)) is None or not kernel.is_elementwise:
        return None
    if type_of(op.output).stored.is_float and not is_quantizable_float(op.output):  # the convert to a narrow result
        return None
    found = {origins.get(value, value) for value in op.inputs if constant_number(value) is None}
    return origin if len(found) == 1 and is_quantizable_float(origin := found.pop()) else None


def _starts_a_sum(op: Op) -> bool:
    if is_layer(op) or reducer_of(op) is hlo.AddOp or isinstance(op, hlo.AddOp | hlo.SubtractOp):
        return True
    return any(affine_step(op, value) is not None for value in op.inputs)
