"""Writing a plan out in QDQ form."""

from qdq.quantizer.algorithms.weight_rounding import StoredWeights
from qdq.quantizer.chips import with_whole_bias
from qdq.quantizer.editing import after, append, replace_operand, set_constant
from qdq.quantizer.plan import Plan, Precisions, ops_among
from qdq.quantizer.run_time_scales import activation_blocks, build_round_trip
from qdq.quantizer.tables import quantize_tables
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, Value, blocks_of, clone, producer, set_operand, set_type, terminator, type_of, walk
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.analysis.values import Edge, uses_of
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.cleanup import merge_equal_ops, remove_dead_ops


def emit(plan: Plan, precisions: Precisions, corrects_biases: bool | None = None) -> ModuleOp:
    """A new module; that of the plan stays as it is. By default the plan says whether biases are corrected."""
    corrections = plan.used_corrections(corrects_biases)
    module = clone(plan.module)
    assert isinstance(module, ModuleOp)
    copy_of = dict(zip(walk(plan.module), walk(module), strict=True))
    types = {
        Edge(copy_of[op], side): plan.type_of(shared, precisions)
        for (op, side), shared in plan.reads(precisions).items()
    }
    ops = ops_among(precisions)
    readers = {op: bits for op, (bits, _) in ops.items() if bits and not is_float_contraction(op)}
    tables = {copy_of[op]: plan.table_of(op, bits) for op, bits in readers.items()}
    quantize_tables(tables, types, plan.is_integer_only, plan.rule.powers_of_two)
    # Biases go in first, so that what reads a layer reads its corrected result.
    for op, precision in ops.items():
        if precision.weights is not None and is_float_contraction(op) and FloatContraction(op).weight_side is not None:
            layer, stored = FloatContraction(copy_of[op]), plan.weights_of(op, precision.weights)
            _correct_bias(layer, corrections.get((op, precision)))
            if plan.chip is not None and (type := types.get(layer.activations[0])) is not None:
                stored = with_whole_bias(layer, stored, type.scale, plan.chip)
            _quantize_weights(layer, stored)
    _quantize_operands(types, plan.is_integer_only)
    for op, bits in plan.run_time_bits(precisions).items():
        layer = FloatContraction(op)
        edge, blocks = Edge(copy_of[op], layer.activations[0].side), activation_blocks(layer, plan.rounder.group_size)
        set_operand(*edge, build_round_trip(Builder(edge.op), edge.value, blocks, bits))
    if plan.is_integer_only:
        for op in list(walk(module)):
            if isinstance(op, CONTROL_FLOW):
                _carry_integers(op)
    merge_equal_ops(module)
    remove_dead_ops(module)
    return module


def _correct_bias(layer: FloatContraction, correction: Array | None) -> None:
    if correction is not None:
        if (bias := layer.bias) is None:
            append(layer.op, hlo.AddOp, correction)
        else:
            set_constant(bias, constant_array(bias.value) + correction)


def _quantize_weights(layer: FloatContraction, stored: StoredWeights) -> None:
    if stored.factor is not None:
        append(layer.op, hlo.MultiplyOp, layer.along_result(stored.factor))
    replace_operand(layer.weight_edge, stored.build(Builder(layer.op)).value)


def _quantize_operands(types: dict[Edge, QuantizedType], is_integer_only: bool) -> None:
    """One quantize for each value and type. Without floats, a second type has to come from the first, the widest."""
    readers: dict[Value, dict[QuantizedType, list[Edge]]] = {}
    for edge, type in types.items():
        readers.setdefault(edge.value, {}).setdefault(type, []).append(edge)
    for value, by_type in readers.items():
        source, build = value, after(value)
        for type in sorted(by_type, key=lambda type: -type.bits):
            stored = build.make(hlo.UniformQuantizeOp, [source], type_of(value).with_element(type))
            real = build.make(hlo.UniformDequantizeOp, [stored], type_of(value)).value
            for edge in by_type[type]:
                set_operand(*edge, real)
            if is_integer_only and source is value:
                source = real
                for edge in uses_of(value):
                    if isinstance(edge.op, hlo.GetDimensionSizeOp):
                        set_operand(*edge, stored.value)


def _carry_integers(op: Op) -> None:
    """Let a loop or a branch pass on the quantized values themselves, where each way brings one of the same type."""
    blocks = blocks_of(op)
    for index, result in enumerate(op.outputs):
        if isinstance(op, hlo.WhileOp):
            edges = [Edge(op, index), Edge(terminator(blocks[1]), index)]
            receivers = [result, *(block.args[index] for block in blocks)]
        else:
            edges, receivers = [Edge(terminator(block), index) for block in blocks], [result]
        sources = [producer(edge.value) for edge in edges]
        stored = [source.operand for source in sources if isinstance(source, hlo.UniformDequantizeOp)]
        if len(stored) < len(edges) or len({value.type for value in stored}) > 1:
            continue
        for edge, value in zip(edges, stored, strict=True):
            set_operand(*edge, value)
        for receiver in receivers:
            uses, real_type = uses_of(receiver), type_of(receiver)
            set_type(receiver, real_type.with_element(type_of(stored[0]).element))
            real = after(receiver).make(hlo.UniformDequantizeOp, [receiver], real_type).value
            for use in uses:
                set_operand(*use, real)
