"""The target for any back end: the shared patterns alone."""

from qdq_passes.rewriting import Target
from qdq_passes.targets.names import PORTABLE

TARGET = Target(PORTABLE)
