"""`qdq.lower`: from any quantized form to plain StableHLO."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from qdq.explaining import explanation, summary
from qdq.frontends.loading import ProgramLike, load_program
from qdq.io.program import Program
from qdq_dialect.ir import collector_paused
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting.journal import Journal
from qdq_passes.rewriting.patterns import AnyRule
from qdq_passes.targets.names import PORTABLE
from qdq_passes.targets.registry import TargetLike


@dataclass(frozen=True, repr=False)
class LoweredProgram(Program):
    journal: Journal = field(default_factory=Journal)

    @property
    def summary(self) -> str:
        """How much runs in integers, and what fell back."""
        return "\n".join(summary(self.journal))

    @property
    def explanation(self) -> str:
        """For each op, the pattern that took it and why each one above it declined."""
        return "\n".join(explanation(self.journal))


def lower(
    program: ProgramLike,
    *,
    target: TargetLike = PORTABLE,
    integer_only: bool = False,
    strip_bits: int | None = None,
    quantized_io: bool = False,
    patterns: Sequence[AnyRule] = (),
) -> LoweredProgram:
    """Plain StableHLO that computes in integers.

    Args:
        target: `portable`, `xla-cpu`, `xla-native` or `iree-cpu`, which change the form of the output and not its
            values; a chip, which is `int32`, `tosa` or the path of a TOML file; or a `Target`.
        integer_only: Use no float between the first quantize and the last dequantize, or raise an error.
        strip_bits: First remove the quantization of activations of this many bits.
        quantized_io: Take and give stored integers. `journal.moved_parameters` then has their types.
        patterns: Lowering patterns, grouping rules and workarounds of your own, ranked among ours by benefit.
    """
    lowering = Lower(
        target=target,
        integer_only=integer_only,
        strip_bits=strip_bits,
        quantized_io=quantized_io,
        patterns=tuple(patterns),
    )
    with collector_paused():
        loaded, journal = load_program(program), Journal()
        lowering.run(loaded.module, journal)
    return LoweredProgram(loaded.module, loaded.jax, journal)
