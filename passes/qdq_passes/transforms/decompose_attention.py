"""`qdq-decompose-attention`: attention composites to ops that can be quantized."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.passes import Pass
from qdq_passes.transforms.cleanup import remove_unused_functions
from qdq_passes.transforms.fold import Fold
from qdq_passes.transforms.inline import inline


@dataclass(frozen=True)
class DecomposeAttention(Pass):
    """Replace each attention composite by its decomposition, and fold that, so that the scale ends as a constant."""

    name: ClassVar[str] = "qdq-decompose-attention"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        if inline(module, _is_attention):
            remove_unused_functions(module)
            Fold().run(module, journal)


def _is_attention(op: Op) -> bool:
    return isinstance(op, hlo.CompositeOp) and op.get("name") == "odml.scaled_dot_product_attention"
