"""The journal of a lowering: one decision for each op of the source."""

from collections.abc import Mapping, Sequence
from weakref import ref

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused import FusedOp
from qdq_dialect.fused.contraction import namesake_of
from qdq_dialect.ir import Op, type_of, walk
from qdq_dialect.stablehlo.constant_values import is_constant
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.rewriting import ConversionBuilder
from qdq_passes.rewriting.journal import Decision, Journal, Reasons
from qdq_passes.rewriting.patterns import AnyLowering

_ARITHMETIC = (
    *(hlo.ElementwiseOp, hlo.ReduceOp, hlo.ReduceWindowOp, hlo.DynamicConvOp),
    *(hlo.BatchNormInferenceOp, hlo.BatchNormTrainingOp, hlo.BatchNormGradOp),
    *(hlo.CholeskyOp, hlo.TriangularSolveOp, hlo.FftOp),
)


def computes_in_float(op: Op) -> bool:
    """Whether `op` does arithmetic on floats, as opposed to moving, converting or quantizing them."""
    is_computing = isinstance(op, _ARITHMETIC) or op.name.startswith("chlo.")
    return is_computing and not isinstance(op, hlo.ConvertOp | hlo.UniformQuantizeOp) and any(map(is_float, op.inputs))


class Recorder:
    """Notes the ops that are not quantized at once, and each quantized op as it is lowered."""

    def __init__(
        self, module: ModuleOp, journal: Journal, grouping_reasons: Mapping[Op, Reasons], build: ConversionBuilder
    ) -> None:
        self._decisions, self._grouping_reasons, self._build = journal.decisions, grouping_reasons, build
        self._handed_on: tuple[Op, Reasons] | None = None
        """An op whose pattern left the decision to the op that it made, with the reasons so far."""
        for op in walk(module, enter=lambda op: not (isinstance(op, FusedOp) or computes_in_float(op))):
            if isinstance(op, Contraction):
                self._note_plain_product(op)
            elif computes_in_float(op):
                journal.float_ops.append(op.name)

    def _note_plain_product(self, op: Contraction) -> None:
        types = [type_of(value) for value in (*op.inputs, op.output)]
        if not any(type.has_quantized for type in types):
            form = "integer" if types[0].stored.is_integer else "float"
            why, macs = self._grouping_reasons.get(op, ()), op.geometry.multiply_accumulates
            self._decisions.append(Decision(op.name, op.location, None, why, form, macs, ref(op)))

    def __call__(self, op: Op, pattern: AnyLowering, declined: Reasons, covered: Sequence[Op] | None = None) -> None:
        """`covered` is given for the match of a user's pattern."""
        if op.IS_TERMINATOR or op.name == "sdy.return" or isinstance(op, FuncOp):
            return
        if self._handed_on is None or self._build.notes is None:
            self._build.notes = []  # the rewrite fills it
        source, earlier = self._handed_on or (op, self._grouping_reasons.get(op, ()))
        declined = earlier + declined
        if pattern.form is None:
            self._handed_on = source, declined
            return
        self._handed_on = None
        named = namesake_of(op)
        others = [namesake_of(other) for other in reversed(covered or ()) if not all(map(is_constant, other.outputs))]
        macs = sum(each.geometry.multiply_accumulates for each in (named, *others) if isinstance(each, Contraction))
        notes = () if pattern.form == "fallback" and covered is None else self._build.notes
        names = tuple(other.name for other in others)
        self._decisions.append(
            Decision(named.name, op.location, pattern.name, declined, pattern.form, macs, ref(source), notes, names)
        )
