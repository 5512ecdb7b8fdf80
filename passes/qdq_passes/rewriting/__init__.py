"""Patterns, the drivers that apply them, and the builder in which a replacement reads as a formula."""

from qdq_passes.rewriting.builder import Builder, ConversionBuilder
from qdq_passes.rewriting.chip import Chip
from qdq_passes.rewriting.conversion import LoweringError, convert
from qdq_passes.rewriting.expression import Expr
from qdq_passes.rewriting.greedy import apply_patterns
from qdq_passes.rewriting.passes import Pass
from qdq_passes.rewriting.patterns import Benefit, Declined, Lowering, Pattern, Replacement
from qdq_passes.rewriting.target import Target

__all__ = [
    "Benefit",
    "Builder",
    "Chip",
    "ConversionBuilder",
    "Declined",
    "Expr",
    "Lowering",
    "LoweringError",
    "Pass",
    "Pattern",
    "Replacement",
    "Target",
    "apply_patterns",
    "convert",
]
