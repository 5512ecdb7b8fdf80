"""Pairing the dots and convolutions of a float model with those of a quantized one, by order and shape."""

from difflib import SequenceMatcher

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import Shape
from qdq_dialect.ir import Op, shape_of, walk
from qdq_dialect.stablehlo.traits import Contraction


def pair_contractions(floating: ModuleOp, quantized: ModuleOp) -> list[tuple[Op, Op]]:
    """The pairs, in order. An op that has no partner is left out."""
    ours, theirs = _contractions(floating), _contractions(quantized)
    matcher = SequenceMatcher(None, list(map(_shapes, ours)), list(map(_shapes, theirs)), autojunk=False)
    return [(ours[i + k], theirs[j + k]) for i, j, length in matcher.get_matching_blocks() for k in range(length)]


def _contractions(module: ModuleOp) -> list[Op]:
    return [op for op in walk(module.main) if isinstance(op, Contraction)]


def _shapes(contraction: Op) -> tuple[Shape, ...]:
    """The shapes of the operands and the result. Those of operands are sorted, since producers transpose weights."""
    return *(tuple(sorted(shape_of(operand))) for operand in contraction.inputs), shape_of(contraction.output)
