"""The released path of the registry of passes, which lives in `qdq_passes.pipelines`."""

from qdq_passes.pipelines.parser import PASSES, options_of, parse_pipeline, pass_class

__all__ = ["PASSES", "options_of", "parse_pipeline", "pass_class"]
