"""What `integer-only` forbids: any float, but for one quantize of an argument and one dequantize of a result."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, producer, users, walk
from qdq_passes.analysis.op_families import QDQ_OPS
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Lowering
from qdq_passes.rewriting.conversion import Faults, quoted
from qdq_passes.rewriting.journal import Reasons

REPLACED = "qdq.replaced"
"""The op that holds what a user's pattern made. Its class is loaded only where there is such a pattern."""


class NoFallback(Lowering[Op, None]):
    """Stands where the fallback would, to say why there is none."""

    root = Op
    benefit = Benefit.FALLBACK
    name = "qdq-fallback"

    def match(self, op: Op) -> Declined:
        return Declined("integer-only allows no float")

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> NoReturn:
        raise AssertionError("it never matches")


# Next to a float op, these are no fault of their own.
_BYSTANDERS = (hlo.ConstantOp, hlo.BroadcastInDimOp, hlo.DynamicBroadcastInDimOp, hlo.GetDimensionSizeOp, *QDQ_OPS)
# What the quantize of an argument and the dequantize of a result are made of.
RESCALING = (
    *_BYSTANDERS,
    *(hlo.ConvertOp, hlo.MultiplyOp, hlo.DivideOp, hlo.AddOp, hlo.SubtractOp, hlo.RoundNearestEvenOp),
    *(hlo.ClampOp, hlo.MaximumOp, hlo.MinimumOp, hlo.SetDimensionSizeOp, FusedOp),
)


def float_ops(module: ModuleOp, grouping_reasons: Mapping[Op, Reasons]) -> Faults:
    """Each op of the source that would leave a float behind, with the reason."""
    faults = []
    for op in walk(module, _is_worth_entering):
        if why := _why_float(op):
            faults.append((op, why + quoted(grouping_reasons.get(op, ()))))
    return [(op, why) for op, why in faults if not isinstance(op, _BYSTANDERS)] or faults


def why_replacement_needs_floats(source: Op, replacement: Sequence[Op]) -> str | None:
    """The first op that a pattern made for `source` and that computes in float, in words.

    Floats of the source itself are for `float_ops` to judge. Where it has some, the pattern may rescale them.
    """
    has_floats = bool(_floats_among(source.inputs + source.outputs))
    for made in replacement:
        is_source_again = type(made) is type(source) and not source.regions  # any regions have moved over
        for op in [made] if is_source_again else walk(made, lambda op: not isinstance(op, FusedOp)):
            floats = _floats_among(op.inputs + op.outputs)
            may_have_floats = has_floats and (is_source_again or isinstance(op, RESCALING))
            if floats and not may_have_floats:
                return f"{op.name} in {floats[0].type.stored}, which integer-only forbids"
    return None


def _floats_among(values: Sequence[Value]) -> list[Value]:
    return [value for value in values if _needs_floats(value)]


def _is_worth_entering(op: Op) -> bool:
    """Whether to look inside `op`. A layer's floats are only its oracle, and those in a float op are the same fault."""
    return not isinstance(op, FusedOp) and (isinstance(op, FuncOp) or not _why_float(op))


def _why_float(op: Op) -> str | None:
    operands, results = _floats_among(op.inputs), _floats_among(op.outputs)
    if op.IS_TERMINATOR or not (operands or results) or _packs_results(op):
        return None
    is_conversion = isinstance(op, (*QDQ_OPS, hlo.GetDimensionSizeOp))
    if is_conversion or op.name == REPLACED or (isinstance(op, FusedOp) and not operands):
        return why_floats_cannot_pass(operands, results)
    if _is_cast(op) and (_is_argument(op.output) or _is_result(op.inputs[0])):
        return None
    return _computes_in(operands + results)


def why_floats_cannot_pass(operands: Sequence[Value], results: Sequence[Value]) -> str | None:
    """Why nothing may give `results` from `operands`, if its floats are more than arguments or more than results."""
    operands, results = _floats_among(operands), _floats_among(results)
    if operands and results:
        return _computes_in(operands)
    if not all(map(_is_argument, operands)):
        return "reads a float that is not an argument, which integer-only forbids"
    return None if all(map(_is_result, results)) else "gives a float that is not a result, which integer-only forbids"


def _computes_in(floats: Sequence[Value]) -> str:
    return f"computes in {floats[0].type.stored}, which integer-only forbids"


def _is_cast(op: Op | None) -> bool:
    """Whether `op` converts between floats, as a model in bf16 does before its quantize and after its dequantize."""
    return isinstance(op, hlo.ConvertOp) and _needs_floats(op.operand) and _needs_floats(op.result)


def _is_argument(value: Value) -> bool:
    op = producer(value)
    if op is not None and _is_cast(op):
        value = op.inputs[0]
    return producer(value) is None and isinstance(value.owner.parent_op(), FuncOp)


def _is_result(value: Value) -> bool:
    readers = [last for op in users(value) for last in (users(op.output) if _is_cast(op) else [op])]
    return all(isinstance(op, ReturnOp) or _packs_results(op) for op in readers)


def _packs_results(op: Op) -> bool:
    return isinstance(op, hlo.TupleOp) and _is_result(op.output)


def _needs_floats(value: Value) -> bool:
    """Whether it holds floats of any width, or complex numbers."""
    return isinstance(value.type, TensorType) and not (is_discrete(value) or value.type.has_quantized)
