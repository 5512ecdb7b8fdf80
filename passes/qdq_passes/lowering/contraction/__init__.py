"""Dots and convolutions. Each becomes a `qdq.contract`, for which the patterns are written once."""

from qdq_passes.lowering.contraction.integer import IntegerProduct
from qdq_passes.lowering.contraction.single_op import ToContract
from qdq_passes.lowering.contraction.weight_only import WeightOnlyProduct
from qdq_passes.rewriting.patterns import AnyLowering

PATTERNS: list[AnyLowering] = [ToContract(), IntegerProduct(), WeightOnlyProduct()]
