"""The layers of a quantized program that is grouped for lowering, and what can be told of each without running it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from xdsl.ir import BlockArgument

from qdq.frontends.loading import load
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import UnitAttr
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.fused import BlockContractOp, ContractOp
from qdq_dialect.ir import Op, Value, producer, quantized, terminator, type_of, users, walk
from qdq_dialect.stablehlo.views import RESHAPES
from qdq_passes.analysis.movement import data_operands, is_max_pool, moves_data
from qdq_passes.analysis.op_families import CONTROL_FLOW
from qdq_passes.layers.attention import attention_dots
from qdq_passes.layers.kinds import LayerKind, layer_kind_of
from qdq_passes.pipelines.legalize import legalize, own_rules
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting.journal import Journal

_CONVERSIONS = (hlo.UniformQuantizeOp, hlo.UniformDequantizeOp, hlo.ConvertOp, hlo.BitcastConvertOp)
_GATHERS = (hlo.GatherOp, hlo.DynamicGatherOp)
_ATTENTION = "report.attention"


def mark_attention(floating: ModuleOp, pairs: Iterable[tuple[Op, Op]]) -> None:
    """Mark each quantized dot whose float partner is attention's, by an attribute that grouping carries along."""
    attention = attention_dots(walk(floating.main))
    for op, partner in pairs:
        if op in attention:
            partner.attributes[_ATTENTION] = UnitAttr()


def ops_in_view(module: ModuleOp) -> Iterator[Op]:
    """The ops of the network in order: those in loops and branches too, but not those inside a layer."""
    return walk(module.main, enter=lambda op: isinstance(op, (FuncOp, *CONTROL_FLOW)))


def find_rows(module: ModuleOp) -> dict[Op, LayerKind]:
    """Each op that adds noise and each dot or convolution, in the order of the network, with its kind."""
    rows = {}
    for op in ops_in_view(module):
        kind = LayerKind.CHOICE if _is_embedding(op) else layer_kind_of(op)
        if kind is not None:
            is_attention = any(_ATTENTION in inner.attributes for inner in walk(op))
            rows[op] = LayerKind.ATTENTION if is_attention else kind
    return rows


def _is_embedding(op: Op) -> bool:
    """Whether it looks rows up in quantized weights. If the next layer takes their integers, they count with it."""
    if not isinstance(op, _GATHERS) or not quantized(op.output):
        return False
    return bool(weights_of(op)) and not quantized(result_of(op))


def result_of(layer: Op) -> Value:
    """Where the layer is compared with the float model: after the changes of layout that follow it.

    Grouping may have drawn a factor from behind them into the layer. A table may have its factors behind the look-up,
    or behind the layer whose weights are picked from it.
    """
    steps: tuple[type[Op], ...] = (*RESHAPES, hlo.TransposeOp)
    steps += (hlo.MultiplyOp,) if isinstance(layer, (*_GATHERS, ContractOp, BlockContractOp)) else ()
    steps += (hlo.UniformDequantizeOp,) if isinstance(layer, _GATHERS) else ()
    value = layer.output
    while len(readers := [op for op in users(value) if not isinstance(op, hlo.GetDimensionSizeOp)]) == 1:
        (op,) = readers
        if not isinstance(op, steps):
            break
        if isinstance(op, hlo.MultiplyOp) and _constant_behind(op.inputs[1]) is None:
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
    """The bytes of the weights of a layer. A splat counts for nothing."""
    types = [type_of(constant.output) for constant in weights_of(layer) if not constant.value.is_splat]
    return sum(ceil(type.size * type.stored.bits / 8) for type in types)


def _constant_behind(value: Value | None) -> hlo.ConstantOp | None:
    while value is not None:
        op = producer(value)
        if isinstance(op, hlo.ConstantOp):
            return op
        if op is None:
            value = _loop_invariant(value)
        else:
            value = op.inputs[0] if moves_data(op) or isinstance(op, _CONVERSIONS) else None
    return None


def _loop_invariant(argument: Value) -> Value | None:
    """The operand of a loop that `argument` is on every turn, if there is one."""
    assert isinstance(argument, BlockArgument)
    loop = argument.block.parent_op()
    if not isinstance(loop, hlo.WhileOp) or argument.block is not loop.regions[1].block:
        return None
    return loop.inputs[argument.index] if terminator(argument.block).inputs[argument.index] is argument else None


def forms_of(module: ModuleOp, layers: Sequence[Op], lower: Lower) -> list[str]:
    """How each layer is computed, found by lowering a copy."""
    copy = load(module)
    copy_of = dict(zip(walk(module), walk(copy), strict=True))
    journal = Journal()
    legalize(copy, lower.resolved_target, journal, own_rules(lower.resolved_target))
    forms = {decision.source: decision.form for decision in reversed(journal.decisions)}
    return [forms.get(copy_of[layer], "float") for layer in layers]
