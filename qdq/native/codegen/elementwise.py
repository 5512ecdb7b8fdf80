"""StableHLO's elementwise ops on vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from qdq.native.codegen.emitter import Emitter, Llvm, filled, suffix, vector_of
from qdq.native.codegen.functions import FUNCTIONS, clamped
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.kernel import Node
from qdq_dialect.core.scalars import ScalarType, f32, i32

Operation = Callable[..., Llvm]
"""Takes the emitter and the operands."""


def _intrinsic(name: str) -> Operation:
    return lambda emit, *operands: emit.lanewise(name, *operands)


def _shift(move: Operation) -> Operation:
    """LLVM leaves a shift by all the bits undefined, so one by that many or more is made in two steps."""

    def shift(emit: Emitter, x: Llvm, count: Llvm) -> Llvm:
        most = filled(x.type, x.type.element.width - 1)
        first = move(emit, x, emit.lanewise("umin", count, most))
        return move(emit, first, emit.zext(emit.icmp_unsigned(">", count, most), x.type))

    return shift


# As XLA does, LLVM may fuse a multiply and an add.
_OF_FLOATS: dict[str, Operation] = {
    "add": partial(Emitter.fadd, flags=["contract"]),
    "subtract": partial(Emitter.fsub, flags=["contract"]),
    "multiply": partial(Emitter.fmul, flags=["contract"]),
    "divide": Emitter.fdiv,
    "negate": Emitter.fneg,
    "abs": _intrinsic("fabs"),
    "round_nearest_even": _intrinsic("roundeven"),
    "rsqrt": lambda emit, x: emit.fdiv(filled(x.type, 1.0), emit.lanewise("sqrt", x)),
    **{name: _intrinsic(name) for name in ("maximum", "minimum", "sqrt", "floor", "ceil")},
}
_OF_F32: dict[str, Operation] = _OF_FLOATS | FUNCTIONS
_OF_BITS: dict[str, Operation] = {
    "and": Emitter.and_,
    "or": Emitter.or_,
    "xor": Emitter.xor,
    "not": lambda emit, x: emit.xor(x, filled(x.type, -1)),
}
_OF_INTEGERS: dict[str, Operation] = _OF_BITS | {
    "add": Emitter.add,
    "subtract": Emitter.sub,
    "multiply": Emitter.mul,
    "negate": Emitter.neg,
    "shift_left": _shift(Emitter.shl),
    "shift_right_logical": _shift(Emitter.lshr),
    "shift_right_arithmetic": _shift(Emitter.ashr),
}
_OF_SIGNED = _OF_INTEGERS | {
    "maximum": _intrinsic("smax"),
    "minimum": _intrinsic("smin"),
    "abs": lambda emit, x: emit.lanewise("smax", x, emit.neg(x)),
}
_OF_UNSIGNED = _OF_INTEGERS | {"maximum": _intrinsic("umax"), "minimum": _intrinsic("umin")}
_DIRECTIONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}


def operations_of(element: ScalarType) -> dict[str, Operation]:
    """The ops whose operands and result all have this type."""
    if element.is_float:
        return _OF_F32 if element is f32 else _OF_FLOATS
    return _OF_BITS if element.is_bool else _OF_UNSIGNED if element.is_unsigned else _OF_SIGNED


def is_known(kind: str, element: ScalarType) -> bool:
    """Whether `compute` has this op of StableHLO, for a result of type `element`."""
    needed = "maximum" if kind == "clamp" else kind
    return kind in ("compare", "convert", "select") or needed in operations_of(element)


def compute(emit: Emitter, processor: InstructionSet, node: Node, source: ScalarType, operands: Sequence[Llvm]) -> Llvm:
    """The value of an elementwise node whose first operand has the type `source`."""
    operations = operations_of(node.element)
    match node.kind:
        case "convert":
            return convert(emit, operands[0], source, node.element)
        case "quantize":
            return _quantize(emit, processor, node, *operands)
        case "compare":
            return _compare(emit, _DIRECTIONS[str(node.detail)], source, *operands)
        case "select":
            return emit.select(*operands)
        case "clamp" if node.element.is_float and node.detail:
            return clamped(emit, *operands)
        case "clamp":
            low, x, high = operands
            return operations["minimum"](emit, operations["maximum"](emit, x, low), high)
    return operations[node.kind](emit, *operands)


def combine(emit: Emitter, reduction: Node, total: Llvm, term: Llvm) -> Llvm:
    """One step of a reduction. The extreme of floats may be either zero, which saves most of its instructions."""
    if not reduction.element.is_float or reduction.detail == "add":
        return operations_of(reduction.element)[str(reduction.detail)](emit, total, term)
    extreme = emit.select(emit.fcmp_ordered(">" if reduction.detail == "maximum" else "<", term, total), term, total)
    return emit.select(emit.fcmp_unordered("uno", term, term), term, extreme)


def convert(emit: Emitter, x: Llvm, source: ScalarType, element: ScalarType) -> Llvm:
    """As in XLA, a float saturates to an integer type, and NaN becomes zero."""
    type = vector_of(element, x.type.count)
    if source is element:
        return x
    if element.is_bool:
        return _compare(emit, "!=", source, x, x.type(None))
    if source.is_float and element.is_float:
        return (emit.fpext if element.bits > source.bits else emit.fptrunc)(x, type)
    if source.is_float:
        name = "fptoui" if element.is_unsigned else "fptosi"
        return emit.external(f"llvm.{name}.sat.{suffix(type)}.{suffix(x.type)}", type, x)
    if element.is_float:
        return (emit.sitofp if source.min else emit.uitofp)(x, type)
    if element.bits < source.bits:
        return emit.trunc(x, type)
    return x if element.bits == source.bits else (emit.sext if source.min else emit.zext)(x, type)


def _compare(emit: Emitter, direction: str, element: ScalarType, a: Llvm, b: Llvm) -> Llvm:
    if element.is_float:
        return (emit.fcmp_unordered if direction == "!=" else emit.fcmp_ordered)(direction, a, b)
    return (emit.icmp_signed if element.min else emit.icmp_unsigned)(direction, a, b)


def _quantize(emit: Emitter, processor: InstructionSet, node: Node, low: Llvm, x: Llvm, high: Llvm) -> Llvm:
    """A value that fits 32 bits is clamped last, when a register holds up to four times as many."""
    if not node.detail:
        x = clamped(emit, low, x, high)
        x = emit.select(emit.fcmp_ordered("ord", x, x), x, x.type(None))
    parts = [processor.nearest_integers(emit, part) for part in emit.split(x, processor.lanes)]
    integers = emit.joined(parts, x.type.count)
    # With these limits LLVM narrows by the instructions that saturate, which are the quickest.
    integers = emit.lanewise("smax", integers, filled(integers.type, node.element.min))
    integers = emit.lanewise("smin", integers, filled(integers.type, node.element.max))
    integers, operations = convert(emit, integers, i32, node.element), operations_of(node.element)
    return operations["minimum"](emit, operations["maximum"](emit, integers, low), high) if node.detail else integers
