"""What a chip forbids: in the source, and in what patterns make."""

from collections.abc import Iterator, Sequence

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, Value, blocks_of, producer, quantized, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.lowering.chip.products import pairs_for
from qdq_passes.rewriting import Chip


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
            if element is not None and element not in given:
                for scale in element.scales[np.frexp(element.scales)[0] != 0.5][:1]:
                    yield (
                        op,
                        f"has the scale {scale:g}, and the chip takes only powers of two; quantize for this target",
                    )


def unfit_products(module: ModuleOp, chip: Chip) -> Iterator[tuple[Op, str]]:
    """Each dot or convolution of plain integers whose types the chip lacks."""
    for op in walk(module, lambda op: not isinstance(op, FusedOp)):
        if isinstance(op, Contraction) and all(_is_plain_integer(x) for x in op.inputs[:2]):
            types = [_type_before_widening(x) for x in op.inputs[:2]]
            if not any(all(map(_holds, pair, types)) for pair in pairs_for(op, chip)):
                yield op, f"multiplies {types[0]} by {types[1]}, and the chip has only {', '.join(chip.products)}"


def _is_plain_integer(value: Value) -> bool:
    return not value.type.has_quantized and type_of(value).stored.is_integer


def _type_before_widening(value: Value) -> ScalarType:
    op, type = producer(value), type_of(value).stored
    is_widened = isinstance(op, hlo.ConvertOp) and _is_plain_integer(op.operand)
    return type_of(op.inputs[0]).stored if op and is_widened and _holds(type, type_of(op.inputs[0]).stored) else type


def _holds(wide: ScalarType, narrow: ScalarType) -> bool:
    return wide.min <= narrow.min and narrow.max <= wide.max
