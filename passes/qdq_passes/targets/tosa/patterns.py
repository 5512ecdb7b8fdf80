"""What legalization leaves for the translation: calls of TOSA's instructions, and products with their zero points."""

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import Array, i8, i16
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.lowering.chip.products import ChipProduct
from qdq_passes.lowering.contraction.integer import Operand
from qdq_passes.rewriting import Chip, Expr
from qdq_passes.rewriting.chip import EVEN, MOST_SEGMENTS, TWICE, Multiplier, Pair, Unfit

RESCALE, RESCALE_TWICE, HIGH_PRODUCT, TABLE = "tosa.rescale", "tosa.rescale_twice", "tosa.mul", "tosa.table"


class CallInstructions:
    def scale(self, x: Expr, multiplier: Multiplier, rounding: str, zero_point: Array) -> Expr:
        if rounding == EVEN:
            raise Unfit("TOSA rounds half up or twice, and not to even")
        return _call(RESCALE_TWICE if rounding == TWICE else RESCALE, x, *map(x.like, multiplier)) + zero_point

    def high_product(self, a: Expr, b: Expr) -> Expr:
        return _call(HIGH_PRODUCT, a, b)

    def interpolate(self, x: Expr, knots: Array) -> Expr:
        if len(knots) != MOST_SEGMENTS + 1:
            raise Unfit(f"a table of TOSA has {MOST_SEGMENTS + 1} entries")
        return _call(TABLE, x.to(i16), x.build.constant(knots, i16), like=x)


def _call(name: str, *operands: Expr, like: Expr | None = None) -> Expr:
    model = like or operands[0]
    return model.build.make(hlo.CustomCallOp, operands, model.type, call_target_name=name)


class TosaProduct(ChipProduct):
    """TOSA's products subtract the zero point of an 8-bit operand themselves, and pad with it."""

    def pairs(self, product: Contraction, chip: Chip) -> list[Pair]:
        is_convolution = isinstance(product, hlo.ConvolutionOp)
        return [pair for pair in super().pairs(product, chip) if not (is_convolution and pair[1].bits > 8)]

    def in_types(self, operands: tuple[Operand, Operand], types: Pair) -> tuple[Operand, Operand]:
        a, b = (
            x.centered_in_halves() if x.values.element is i8 and not np.ndim(x.zero_points) else x
            for x in super().in_types(operands, types)
        )
        return a, b
