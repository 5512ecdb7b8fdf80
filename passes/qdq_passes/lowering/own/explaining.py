"""What `--explain` says of a user's replacement, read from the ops that the pattern made."""

from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.ir import Op, Value, type_of
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.movement import reducer_of
from qdq_passes.lowering.integer_only import RESCALING
from qdq_passes.lowering.recording import computes_in_float
from qdq_passes.rewriting.arithmetic_notes import Accumulator, FloatRescale, Note, OtherFloats
from qdq_passes.rewriting.conversion import is_plain
from qdq_passes.rewriting.patterns import AnyLowering


def completed_notes(given: Sequence[Note], made: Sequence[Op]) -> list[Note]:
    """The notes that a builder was `given`, and those that the ops show where a pattern did without our helpers."""
    ops = _plain(made)
    sums = (op for op in ops if isinstance(op, Contraction) or reducer_of(op) is hlo.AddOp)
    accumulators = dict.fromkeys(type_of(op.output).stored for op in sums)
    floats = dict.fromkeys(type_of(x).stored for op in ops for x in op.outputs if is_float(x, least_bits=0))
    for note in given:
        if isinstance(note, Accumulator):
            accumulators.pop(note.element, None)
        elif isinstance(note, FloatRescale):
            floats.pop(note.real, None)
    return [*map(Accumulator, accumulators), *given, *map(OtherFloats, floats)]


def form_of(pattern: AnyLowering, root: Op, reads: Sequence[Value], made: Sequence[Op]) -> str | None:
    """How the replacement `made` computes. `integer` is only a pattern's default, so it is checked against the ops."""
    if pattern.form != "integer":
        return pattern.form
    in_float = [op for op in _plain(made) if computes_in_float(op) or _is_float_product(op)]
    if in_float and all(is_float(x, least_bits=0) for x in (*reads, *root.outputs, *(op.outputs[0] for op in made))):
        return "float"
    return pattern.form if all(isinstance(op, RESCALING) for op in in_float) else "fallback"


def _is_float_product(op: Op) -> bool:
    return isinstance(op, Contraction) and is_float(op.output, least_bits=0)


def _plain(ops: Sequence[Op]) -> list[Op]:
    """The ops that stay in the output. The others are lowered in turn, and have decisions of their own."""
    return [op for op in ops if is_plain(op)]
