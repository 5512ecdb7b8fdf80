"""TOSA 1.0, in its integer profile with the `int16` extension.

Layers are lowered as for any chip, with calls that stand for TOSA's own instructions. That is then translated.
"""

from qdq_passes.rewriting import Chip, Target
from qdq_passes.rewriting.chip import HALF_UP, MOST_SEGMENTS
from qdq_passes.targets.names import TOSA
from qdq_passes.targets.tosa.patterns import CallInstructions, TosaProduct
from qdq_passes.targets.tosa.translation import translate

TARGET = Target(
    TOSA,
    patterns=(TosaProduct(),),
    channels_last=False,
    chip=Chip(multiplier_bits=32, rounding=HALF_UP, table_entries=MOST_SEGMENTS + 1, instructions=CallInstructions()),
    translate=translate,
)
