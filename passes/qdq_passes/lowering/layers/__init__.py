"""Patterns for the fused ops other than `qdq.contract`."""

from typing import Any

from qdq_passes.rewriting import Lowering


def patterns(target: str, integer_only: bool) -> list[Lowering[Any]]:
    return []
