"""For a chip of 32 bits: narrowing the 64-bit integers that exporters use for indices and sizes."""

import warnings

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr, compact
from qdq_dialect.builtin.func import CallOp, FuncOp
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.core.scalars import i32, i64, ui32, ui64
from qdq_dialect.ir import Op, Value, blocks_of, set_type, type_of, walk
from qdq_passes.analysis.float_limits import converts_exactly
from qdq_passes.analysis.shapes import ShapeAnalysis, is_assertion
from qdq_passes.rewriting import LoweringError

_NARROW = {i64: i32, ui64: ui32}
_NEED_ALL_BITS = (
    *(hlo.ShiftLeftOp, hlo.ShiftRightLogicalOp, hlo.BitcastConvertOp, hlo.PopcntOp, hlo.CountLeadingZerosOp),
    *(hlo.RngBitGeneratorOp, hlo.CustomCallOp, hlo.DotGeneralOp, hlo.DotOp, hlo.ConvolutionOp, hlo.TupleOp, UnknownOp),
)
_GROW = (hlo.AddOp, hlo.SubtractOp, hlo.MultiplyOp, hlo.PowerOp, hlo.AbsOp, hlo.NegateOp, hlo.DivideOp)


def narrow_integers(module: ModuleOp) -> None:
    """Give each 64-bit integer of `module` 32 bits, in the signatures too.

    Warns if a value might not fit. Raises `LoweringError` where one does not, or where the width matters.
    """
    ops = [op for op in walk(module) if any(map(_is_wide, (*op.inputs, *_defined_by(op))))]
    if not ops:
        return
    reasons = {op: _why_wide(op) for op in ops}
    faults = [(op, f"{why}, and the chip's widest integer has 32 bits") for op, why in reasons.items() if why]
    if faults:
        raise LoweringError(faults)
    shapes = ShapeAnalysis(module)
    doubtful = [op for op in ops if _takes_wide(op) or (_may_grow(op) and not shapes.is_shape_op(op))]
    if doubtful:
        message = "64-bit integers become 32-bit ones for this chip, in the signature too; their values must fit"
        warnings.warn(QdqWarning(message, doubtful[0].location), stacklevel=2)
    for op in ops:
        for value in filter(_is_wide, _defined_by(op)):
            set_type(value, type_of(value).with_element(_NARROW[type_of(value).stored]))
        if isinstance(op, hlo.ConstantOp):
            type = type_of(op.output)
            array = compact(op.value.array).clip(type.stored.min, type.stored.max)
            op.value = DenseAttr.of(array, type.stored, type.shape)
    for op in walk(module):
        if isinstance(op, FuncOp) and not op.is_declaration:
            op.update_signature()


def _is_wide(value: Value) -> bool:
    return isinstance(value.type, TensorType) and value.type.element in _NARROW


def _defined_by(op: Op) -> list[Value]:
    return [*op.outputs, *(argument for block in blocks_of(op) for argument in block.args)]


def _takes_wide(op: Op) -> bool:
    return isinstance(op, FuncOp) and op.is_public


def _may_grow(op: Op) -> bool:
    if isinstance(op, hlo.ConvertOp) and _is_wide(op.result):
        source, narrow = type_of(op.operand).stored, _NARROW[type_of(op.result).stored]
        return source.is_float or not converts_exactly(source, narrow)
    return isinstance(op, _GROW)


def _why_wide(op: Op) -> str | None:
    if isinstance(op, hlo.ConstantOp):
        wide, array = type_of(op.output).stored, compact(op.array)
        narrow, is_limit = _NARROW[wide], np.isin(array, (wide.min, wide.max))  # a limit stands for no bound at all
        return None if (is_limit | ((narrow.min <= array) & (array <= narrow.max))).all() else "holds a 64-bit number"
    is_opaque = isinstance(op, (*_NEED_ALL_BITS, CallOp)) and not is_assertion(op)
    return "needs all of its 64 bits" if is_opaque else None
