"""For a program without floats: each float value that passes from one layer to another has to be quantized."""

from collections.abc import Container, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Value, producer, users
from qdq_dialect.stablehlo.constant_values import constant_array, constant_number, is_constant
from qdq_dialect.stablehlo.views import dequantized
from qdq_passes.analysis.movement import moves_data
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.analysis.shapes import ShapeAnalysis
from qdq_passes.analysis.values import Edge, is_quantizable_float, variables
from qdq_passes.layers.chains import CHOICES, COSTLY_FUNCTIONS
from qdq_passes.layers.contractions import before_rearranging
from qdq_passes.layers.kinds import LayerKind
from qdq_passes.layers.partition import Layer, affine_form, find_layers, ops_with_control_flow
from qdq_passes.layers.pools import match_pool


class BitRange(NamedTuple):
    """The least bits that an operand needs, and the most that the integer form of its layer takes."""

    least: int
    most: int

    def nearest(self, bits: int) -> int:
        return min(max(bits, self.least), self.most)


def edges_between_layers(layers: Iterable[Layer]) -> dict[Edge, BitRange]:
    """The operands to quantize."""
    return {edge: _bits_of(layer, edge) for layer in layers for edge in _float_inputs(layer)}


def layers_of(module: ModuleOp) -> list[Layer]:
    shapes = ShapeAnalysis(module)
    layers = find_layers(op for op in ops_with_control_flow(module.main) if not shapes.is_shape_op(op))
    return [part for layer in layers for part in _with_centering_apart(layer, module.main.block.args)]


def _with_centering_apart(layer: Layer, arguments: Container[Value]) -> list[Layer]:
    """A function that starts by shifting an argument is cut there, since a sum takes more bits than a table does."""
    if layer.kind is not LayerKind.FUNCTION or not any(x in arguments for x in variables(layer.ops[0])):
        return [layer]
    count = 0
    while count < len(layer.ops) and affine_form(layer.ops[count]) is not None:
        if count and users(layer.ops[count - 1].output) != [layer.ops[count]]:
            break
        count += 1
    first, rest = layer.ops[:count], layer.ops[count:]
    is_shift = any(isinstance(op, hlo.AddOp | hlo.SubtractOp) for op in first)
    if not is_shift or any(x in arguments for op in rest for x in op.inputs):
        return [layer]
    return [Layer(LayerKind.SUM, first), *([replace(layer, ops=rest)] if rest else [])]


def _float_inputs(layer: Layer) -> list[Edge]:
    ops = [op for op in layer.ops if not isinstance(op, hlo.UniformQuantizeOp)]
    members = set(ops)
    edges = (Edge(op, side) for op in ops for side in range(len(op.inputs)))
    return [
        edge
        for edge in edges
        if is_quantizable_float(edge.value)
        and producer(edge.value) not in members
        and dequantized(edge.value) is None
        and not _stays_constant(layer, edge)
    ]


def _stays_constant(layer: Layer, edge: Edge) -> bool:
    """Whether the operand is a constant that grouping takes as it is."""
    if not is_constant(edge.value):
        return False
    if layer.kind in (LayerKind.CONTRACTION, LayerKind.ATTENTION):
        return edge.op is not layer.ops[0]
    if layer.holds_constants or isinstance(edge.op, CHOICES):
        return True
    if isinstance(edge.op, ReturnOp | hlo.TupleOp):  # an infinity would saturate unseen, so lowering refuses it
        array = constant_array(edge.value)
        return array is None or not np.isfinite(array).all()
    is_carried = isinstance(edge.op, (*CONTROL_FLOW, hlo.ReturnOp))
    is_combined = isinstance(edge.op, hlo.ScatterOp) and layer.kind is LayerKind.POOL
    if is_carried or is_combined:
        return False
    return edge.op.IS_TERMINATOR or constant_number(edge.value) is not None


def _bits_of(layer: Layer, edge: Edge) -> BitRange:
    op = edge.op
    if isinstance(op, ReturnOp | hlo.TupleOp):
        return BitRange(16, 32)
    if layer.kind in (LayerKind.SOFTMAX, LayerKind.NORM) or op.IS_TERMINATOR or isinstance(op, CONTROL_FLOW):
        return BitRange(16, 16)
    if layer.kind is LayerKind.FUNCTION and not layer.holds_constants and isinstance(op, COSTLY_FUNCTIONS):
        return BitRange(8, 8)  # a table of two values, or one for each channel
    own, source = match_pool(op), producer(before_rearranging(edge.value))
    before = None if source is None else match_pool(source)
    errors_multiply = own is not None and own.combiner is hlo.MultiplyOp
    grows_with_a_size = before is not None and before.count is None
    needs_no_table = layer.kind is LayerKind.SUM or moves_data(op)
    return BitRange(16 if errors_multiply or grows_with_a_size else 8, 32 if needs_no_table else 16)
