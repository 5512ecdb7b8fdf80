"""The layers of a quantized program that is grouped for lowering, and what can be told of each without running it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import BlockArgument

from qdq.frontends.loading import load
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import ContractOp, FusedOp
from qdq_dialect.ir import Op, Value, parent_of, producer, quantized, terminator, type_of, users, walk
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_dialect.stablehlo.traits import Contraction
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.analysis.movement import data_operands, is_max_pool, moves_data
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting.journal import Journal

_CONVERSIONS = (hlo.UniformQuantizeOp, hlo.UniformDequantizeOp, hlo.ConvertOp)
_GATHERS = (hlo.GatherOp, hlo.DynamicGatherOp)
_CONTAINERS = ("func.func", "stablehlo.while", "stablehlo.if", "stablehlo.case")


def find_layers(module: ModuleOp) -> list[Op]:
    """Each op that adds noise, and each dot or convolution, in the order of the network."""
    return [op for op in walk(module.main) if _is_layer(op) and (up := parent_of(op)) and up.name in _CONTAINERS]


def _is_layer(op: Op) -> bool:
    if isinstance(op, FusedOp | Contraction):
        return True
    if len(op.outputs) != 1 or not quantized(op.output) or isinstance(op, _CONVERSIONS) or is_max_pool(op):
        return False
    if isinstance(op, _GATHERS):  # a look-up in an embedding table, unless the next layer takes its integers
        return bool(weights_of(op)) and not quantized(result_of(op))
    return isinstance(op, hlo.ElementwiseOp | hlo.ReduceOp | hlo.ReduceWindowOp)


def title_of(layer: Op) -> str:
    return (layer.product if isinstance(layer, ContractOp) else layer).mnemonic


def result_of(layer: Op) -> Value:
    """Where the layer is compared with the float model: after the changes of layout that follow it.

    Grouping may have drawn a factor from behind them into the layer. A table may have its factors behind the look-up.
    """
    steps: tuple[type[Op], ...] = (*RESHAPES, hlo.TransposeOp)
    steps += (hlo.UniformDequantizeOp, hlo.MultiplyOp) if isinstance(layer, _GATHERS) else ()
    value = layer.output
    while len(following := users(value)) == 1 and isinstance(op := following[0], steps):
        if isinstance(op, hlo.MultiplyOp) and constant_array(op.inputs[1]) is None:
            break
        value = op.output
    return value


def input_roundings(layer: Op) -> list[Op]:
    """The `uniform_quantize` ops that stand apart from any layer and feed this one."""
    found: list[Op] = []
    seen, pending = set(), list(reversed(layer.inputs))
    while pending:
        op = producer(pending.pop())
        if op is None or op in seen:
            continue
        seen.add(op)
        if isinstance(op, hlo.UniformQuantizeOp):
            found.append(op)
        elif isinstance(op, _CONVERSIONS) or is_max_pool(op):
            pending.append(op.inputs[0])
        else:
            pending += reversed(data_operands(op))
    return found


def weights_of(layer: Op) -> list[hlo.ConstantOp]:
    """The constants that the layer takes, behind conversions, data movement and loops that only carry them."""
    sources = map(_constant_behind, data_operands(layer) or layer.inputs)
    return list(dict.fromkeys(source for source in sources if source is not None))


def size_of(layer: Op) -> int:
    types = [type_of(constant.output) for constant in weights_of(layer) if not constant.value.is_splat]
    return sum(-(-type.size * type.stored.bits // 8) for type in types)


def _constant_behind(value: Value) -> hlo.ConstantOp | None:
    while not isinstance(op := producer(value), hlo.ConstantOp):
        if op is not None and (moves_data(op) or isinstance(op, _CONVERSIONS)):
            value = op.inputs[0]
        elif isinstance(value, BlockArgument) and isinstance(loop := value.block.parent_op(), hlo.WhileOp):
            if terminator(value.block).inputs[value.index :][:1] != (value,):
                return None
            value = loop.inputs[value.index]
        else:
            return None
    return op


def forms_of(module: ModuleOp, layers: Sequence[Op], lower: Lower) -> list[str]:
    """How each layer is computed, found by lowering a copy."""
    for layer in layers:
        location = replace(layer.location)  # inlined copies share one, and a decision is known by it
        for op in walk(layer):
            op.location = location
    journal = Journal()
    LegalizeQuantToMath(lower.target, lower.integer_only).run(load(module), journal)
    forms = {decision.location: decision.form for decision in journal.decisions[::-1]}
    return [forms.get(layer.location, "float") for layer in layers]
