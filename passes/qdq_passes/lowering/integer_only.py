"""What `integer-only` forbids: any float, but for one quantize of an argument and one dequantize of a result."""

from typing import NoReturn

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_discrete
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, producer, users, walk
from qdq_passes.rewriting import Benefit, ConversionBuilder, Declined, Lowering
from qdq_passes.rewriting.passes import Journal


class NoFallback(Lowering[Op]):
    """Stands where the fallback would, to say why there is none."""

    root = Op
    benefit = Benefit.FALLBACK
    name = "qdq-fallback"

    def match(self, op: Op) -> Declined:
        return Declined("integer-only allows no float")

    def rewrite(self, op: Op, found: None, build: ConversionBuilder) -> NoReturn:
        raise AssertionError("it never matches")


def float_ops(module: ModuleOp, journal: Journal | None) -> list[tuple[Op, str]]:
    """Each op that would leave a float behind, with the reason."""
    known = {d.location: d.declined for d in journal.decisions if d.pattern is None} if journal else {}
    faults = [(op, why) for op in walk(module, _is_worth_entering) if (why := _why_float(op))]
    # A float constant, quantize or dequantize next to a float op is no fault of its own.
    computing = [fault for fault in faults if not isinstance(fault[0], _BYSTANDERS)]
    return [
        (op, why + "".join(f"; {name}: {reason}" for name, reason in known.get(op.location, ())))
        for op, why in computing or faults
    ]


_BYSTANDERS = (
    *(hlo.ConstantOp, hlo.BroadcastInDimOp, hlo.DynamicBroadcastInDimOp, hlo.GetDimensionSizeOp),
    *(hlo.UniformQuantizeOp, hlo.UniformDequantizeOp),
)


def _is_worth_entering(op: Op) -> bool:
    """A layer's floats are only its oracle, and those inside a float op are the same fault."""
    return not isinstance(op, FusedOp) and (isinstance(op, FuncOp) or not _why_float(op))


def _why_float(op: Op) -> str | None:
    operands, results = [x for x in op.inputs if _needs_floats(x)], [x for x in op.outputs if _needs_floats(x)]
    if op.IS_TERMINATOR or not operands + results or _packs_results(op):
        return None
    if isinstance(op, hlo.UniformQuantizeOp | hlo.GetDimensionSizeOp):
        return None if _is_argument(op.operand) else "reads a float that is not an argument, which integer-only forbids"
    if isinstance(op, hlo.UniformDequantizeOp | FusedOp) and not operands:
        return None if _is_result(op.output) else "gives a float that is not a result, which integer-only forbids"
    if _is_cast(op) and (_is_argument(op.output) or _is_result(op.inputs[0])):
        return None
    return f"computes in {(operands + results)[0].type.stored}, which integer-only forbids"


def _is_cast(op: Op | None) -> bool:
    """A model in bf16 widens its argument before the quantize, and narrows its result after the dequantize."""
    return isinstance(op, hlo.ConvertOp) and _needs_floats(op.operand) and _needs_floats(op.result)


def _is_argument(value: Value) -> bool:
    if (op := producer(value)) is not None and _is_cast(op):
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
