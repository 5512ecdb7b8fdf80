"""The edits behind a quantized program: from its log, or from the notes that stood on ops before there was a log."""

from qdq.quantizer.edits import kinds
from qdq.quantizer.edits.editor import replay
from qdq.quantizer.edits.kinds import Edit, MisfitError, references_to
from qdq.quantizer.edits.storage import read_factors, read_log
from qdq.quantizer.pairing import pair_contractions
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, clone, walk
from qdq_passes.pipelines import notes


def edits_of(quantized: ModuleOp, float_model: ModuleOp) -> list[Edit]:
    """The edits that the quantizer made to `float_model`; none if another tool made `quantized`."""
    if notes.EDIT_LOG in quantized.attributes:
        return read_log(quantized)
    if notes.PREPARED in quantized.attributes:
        return _edits_from_notes(quantized, float_model)
    return []


def _edits_from_notes(quantized: ModuleOp, float_model: ModuleOp) -> list[Edit]:
    """Notes stand on the quantized program's ops, so a prepared copy of the float model tells which ops they mean."""
    preparation: list[Edit] = [kinds.ExposeLayers(), kinds.FoldConstants()]
    prepared = clone(float_model)
    assert isinstance(prepared, ModuleOp)
    replay(prepared, preparation)
    float_op_of = {noted: op for op, noted in pair_contractions(prepared, quantized)}

    def references(ops: list[Op]) -> tuple[kinds.OpReference, ...]:
        for op in ops:
            if op not in float_op_of:
                raise MisfitError(f"nothing in it is like the {op.mnemonic} at {op.location.place}")
        return references_to([float_op_of[op] for op in ops], prepared)

    kept = [op for op in float_op_of if notes.KEEP_FLOAT in op.attributes]
    divided = [op for op in walk(quantized) if notes.DIVIDES_AFTER in op.attributes]
    smoothed = [op for op in walk(quantized) if notes.SMOOTHING in op.attributes]
    return [
        *preparation,
        kinds.KeepFloat(references(kept)),
        kinds.DivideAfter(references(divided)),
        kinds.Smooth(references(smoothed), tuple(map(_noted_factors, smoothed))),
    ]


def _noted_factors(op: Op) -> Array:
    factors = read_factors(op.attributes[notes.SMOOTHING])
    if factors is None:
        raise Error(f"'{notes.SMOOTHING}' is not a vector of positive, finite f32", op.location)
    return factors
