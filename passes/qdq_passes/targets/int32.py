"""Any processor with 32-bit integers and no floats."""

from qdq_passes.rewriting import Chip, Target
from qdq_passes.targets.names import INT32

TARGET = Target(INT32, chip=Chip())
