"""The released path of the registry of passes, which lives in `qdq_passes.pipelines`."""

from qdq_passes.pipelines.parser import parse_pipeline
from qdq_passes.pipelines.registry import PASSES, options_of, pass_class

__all__ = ["PASSES", "options_of", "parse_pipeline", "pass_class"]
