"""What a chip forbids: in the source, and in what patterns make."""

from collections.abc import Iterator, Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, blocks_of, producer, quantized, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.analysis.float_limits import converts_exactly
from qdq_passes.analysis.whole_numbers import is_power_of_two
from qdq_passes.rewriting import Chip
from qdq_passes.rewriting.chip import pairs_for


def why_too_wide(op: Op, chip: Chip) -> str | None:
    values = (*op.inputs, *op.outputs, *(argument for block in blocks_of(op) for argument in block.args))
    for type in (value.type for value in values):
        if isinstance(type, TensorType) and type.stored.is_integer and type.stored.bits > chip.widest_integer:
            return f"computes in {type.stored}, and the chip's widest integer has {chip.widest_integer} bits"
    return None


def why_replacement_is_too_wide(replacement: Sequence[Op], chip: Chip) -> str | None:
    """The first op that a pattern made and that the chip cannot run, in words."""
    computing = (op for op in replacement if op.inputs and op.outputs and not isinstance(op, FusedOp))
    return next((f"a {op.name} that {why}" for op in computing if (why := why_too_wide(op, chip))), None)


def unfit_scales(module: ModuleOp) -> Iterator[tuple[Op, str]]:
    """Each op that brings a scale that is no power of two into the program."""
    for op in walk(module):
        given = {quantized(value) for value in op.inputs}
        for value in (*op.outputs, *(x for block in blocks_of(op) for x in block.args)):
            element = quantized(value)
            if element is None or element in given:
                continue
            unfit = element.scales[~is_power_of_two(element.scales)]
            if unfit.size:
                why = f"has the scale {unfit[0]:g}, and the chip takes only powers of two; quantize for this target"
                yield op, why


def unfit_products(module: ModuleOp, chip: Chip) -> Iterator[tuple[Op, str]]:
    """Each dot or convolution of plain integers whose types the chip lacks."""
    for op in walk(module, lambda op: not isinstance(op, FusedOp)):
        if isinstance(op, Contraction) and all(_is_plain_integer(x) for x in op.inputs[:2]):
            types = [_type_before_widening(x) for x in op.inputs[:2]]
            if not any(all(map(converts_exactly, types, pair)) for pair in pairs_for(op, chip)):
                yield op, f"multiplies {types[0]} by {types[1]}, and the chip has only {', '.join(chip.products)}"


def _is_plain_integer(value: Value) -> bool:
    return not value.type.has_quantized and type_of(value).stored.is_integer


def _type_before_widening(value: Value) -> ScalarType:
    op, wide = producer(value), type_of(value).stored
    if not isinstance(op, hlo.ConvertOp) or not _is_plain_integer(op.operand):
        return wide
    narrow = type_of(op.operand).stored
    return narrow if converts_exactly(narrow, wide) else wide
