"""Dots and convolutions. Each becomes a `qdq.contract`, for which the patterns are written once."""

from typing import Any

from qdq_passes.lowering.contraction.integer import IntegerProduct
from qdq_passes.lowering.contraction.single_op import ToContract
from qdq_passes.lowering.contraction.weight_only import WeightOnlyProduct
from qdq_passes.rewriting import Lowering

PATTERNS: list[Lowering[Any]] = [ToContract(), IntegerProduct(), WeightOnlyProduct()]
