"""What the user asks for: of the whole model, and of single layers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

from qdq.quantizer.algorithms.ranges import METHODS, RangeRule
from qdq.quantizer.algorithms.weight_rounding import GROUP_SIZE
from qdq.quantizer.chips import takes
from qdq.quantizer.schemes import SCHEMES, LayerPrecision
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion
from qdq_passes.rewriting import Chip, Target
from qdq_passes.targets.names import PORTABLE
from qdq_passes.targets.registry import TargetLike, named_target

_WIDEST_RANGES_FIRST = ("min-max", "least-error", "percentile")


@dataclass(frozen=True)
class Options:
    """For the whole model. The fields are keywords of `quantize` and top-level keys of a recipe."""

    scheme: str = "w8a8"
    symmetric: bool = False
    integer_only: bool = False
    keep_float: str | Sequence[str] = ()
    min_sqnr: float | None = None
    ranges: str = METHODS[0]
    smoothing: bool = True
    bias_correction: bool = True
    dynamic: bool = False
    group_size: int = GROUP_SIZE
    target: TargetLike = PORTABLE

    def __post_init__(self) -> None:
        if not self.resolved_target.has_float:
            object.__setattr__(self, "integer_only", True)

    @cached_property
    def resolved_target(self) -> Target:
        return self.target if isinstance(self.target, Target) else named_target(str(self.target))

    @property
    def chip(self) -> Chip | None:
        return self.resolved_target.chip

    def why_not_for_chip(self, precision: LayerPrecision) -> str | None:
        if self.chip is None or takes(self.chip, precision):
            return None
        name, most = self.resolved_target.name, self.chip.activation_bits
        if (precision.activations or 0) > most:
            return f"{name} has activations of up to {most} bits, and so no {precision}"
        return f"{name} has no product for {precision}, only {', '.join(self.chip.products)}"

    @property
    def precision(self) -> LayerPrecision:
        return SCHEMES[self.scheme]

    @property
    def kept_patterns(self) -> list[str]:
        given = self.keep_float
        patterns = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for pattern in patterns:
            if not isinstance(pattern, str):
                raise Error(f"keep_float takes the names of layers, and not a {type(pattern).__name__}")
        return patterns

    @property
    def range_rule(self) -> RangeRule:
        powers_of_two = self.chip is not None and self.chip.power_of_two_scales
        return RangeRule(self.ranges, self.symmetric, self.integer_only, powers_of_two)

    def check(self, has_samples: bool) -> None:
        scheme = self.scheme
        if scheme not in SCHEMES:
            raise Error(f"unknown scheme '{scheme}'; choose from {', '.join(SCHEMES)}")
        if self.ranges not in METHODS:
            raise Error(f"unknown kind of ranges '{self.ranges}'{suggestion(self.ranges, METHODS)}")
        if why := self.why_not_for_chip(self.precision):
            raise Error(why)
        without_floats = "--integer-only" if self.resolved_target.has_float else self.resolved_target.name
        if self.integer_only and not self.precision.activations:
            raise Error(f"{without_floats} needs quantized activations, and {scheme} quantizes only weights")
        if self.integer_only and (self.dynamic or self.precision.weights == 4):
            raise Error(f"{without_floats} takes neither --dynamic nor four-bit weights, whose scales are floats")
        if self.dynamic and self.precision.activations != 8:
            raise Error(f"--dynamic is for the activations of w8a8 and w4a8, and the scheme is {scheme}")
        if not is_group_size(self.group_size):
            raise Error(f"--group-size must be a whole number of 2 or more, not {self.group_size!r}")
        if self.min_sqnr is not None and not math.isfinite(self.min_sqnr):
            raise Error(f"--min-sqnr must be a number of decibels, not {self.min_sqnr}")
        if not has_samples and self.precision.activations and not self.dynamic:
            others = "choose w8 or w4, which quantize only weights, or w8a8 or w4a8 with --dynamic"
            raise Error(f"{scheme} needs samples: pass --calibration, or {others}")
        if not has_samples and self.min_sqnr:
            raise Error("--min-sqnr needs samples to measure on: pass --calibration")


def is_group_size(value: object) -> bool:
    return isinstance(value, Integral) and int(value) >= 2


@dataclass(frozen=True)
class Settings:
    """For one layer. The fields are the keys of a rule; `None` leaves one to the options."""

    scheme: str | None = None
    ranges: str | None = None
    symmetric: bool | None = None
    smoothing: bool | None = None
    bias_correction: bool | None = None

    @property
    def given(self) -> dict[str, str | bool]:
        return {key: value for key, value in vars(self).items() if value is not None}


def shared_rule(rule: RangeRule, readers: Sequence[Settings]) -> RangeRule:
    """For the one quantize of layers that read one value. Where they differ, the wider range and symmetry win."""
    methods = {own.ranges for own in readers}
    symmetries = [own.symmetric for own in readers if own.symmetric is not None]
    method = next((method for method in _WIDEST_RANGES_FIRST if method in methods), rule.method)
    return replace(rule, method=method, is_symmetric=max(symmetries, default=rule.is_symmetric))
