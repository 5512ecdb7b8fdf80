"""A quantized test program, and the answers that the StableHLO specification allows for it.

The answers come from the program's float twin: the same text with f64 for every quantized
type, run by XLA on dequantized inputs. No lowering takes part.
"""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from string import Template

import numpy as np

from support import xla

# Relative error that arithmetic in the expressed type may cause: a few units in the last place.
SLACK = {"f64": 2.0**-21, "f32": 2.0**-21, "f16": 2.0**-9, "bf16": 2.0**-6}


@dataclass(frozen=True)
class Quant:
    storage: str
    bits: int
    low: int
    high: int
    expressed: str
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None

    def __str__(self) -> str:
        narrow = f"<{self.low}:{self.high}>" if self.high - self.low < 2**self.bits - 1 else ""
        pairs = ",".join(f"{s:.17e}:{z}" for s, z in zip(self.scales, self.zero_points, strict=True))
        parameters = f", {pairs}" if self.axis is None else f":{self.axis}, {{{pairs}}}"
        return f"!quant.uniform<{self.storage}{narrow}:{self.expressed}{parameters}>"

    def parameters(self, rank: int) -> tuple[np.ndarray, np.ndarray]:
        shape = [-1 if axis == self.axis else 1 for axis in range(rank)]
        return np.reshape(self.scales, shape), np.reshape(self.zero_points, shape)


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    element: Quant | str
    dynamic: tuple[int, ...] = ()

    def __str__(self) -> str:
        dims = "".join("?x" if i in self.dynamic else f"{d}x" for i, d in enumerate(self.shape))
        return f"tensor<{dims}{self.element}>"

    def twin(self) -> "Tensor":
        is_real = isinstance(self.element, Quant) or self.element in SLACK
        return Tensor(self.shape, "f64" if is_real else self.element)


@dataclass
class Program:
    """`body` computes `%r`; `$x` in it stands for `types[x]`, and `%x` holds `inputs[x]`."""

    body: str
    types: dict[str, Tensor]
    inputs: dict[str, np.ndarray]
    constants: frozenset[str] = frozenset()
    helpers: str = ""
    accumulates: bool = False
    expected: np.ndarray | None = None
    arguments: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.arguments = [name for name in self.inputs if name not in self.constants]

    def text(self, name: str = "case") -> str:
        signature = ", ".join(f"%{a}: ${a}" for a in self.arguments)
        lines = [self._constant(c) for c in sorted(self.constants)] + [self.body, "return %r : $r"]
        body = "\n".join(lines).replace("\n", "\n    ")
        module = f"module @{name} {{\n  func.func @main({signature}) -> $r {{\n    {body}\n  }}\n{self.helpers}}}\n"
        return Template(module).substitute(self.types)

    def _constant(self, name: str) -> str:
        tensor = self.types[name]
        # Spelled `u8`, the storage type is a signless i8 that is read as unsigned; spelled `ui8`, it is ui8.
        stored = replace(tensor, element=re.sub(r"^u(?=\d)", "i", tensor.element.storage))
        value = f"dense<{self.inputs[name].tolist()}> : {stored}"
        return f'%{name} = "stablehlo.constant"() <{{value = {value}}}> : () -> ${name}'

    @cached_property
    def allowed(self) -> tuple[np.ndarray, np.ndarray]:
        """Least and greatest right answer for each element; NaN where any answer is right."""
        if self.expected is not None:
            return self.expected, self.expected
        body = re.sub(r"uniform_(de)?quantize", "convert", self.body)
        twin = Program(body, {k: t.twin() for k, t in self.types.items()}, self.inputs, helpers=self.helpers)
        real = [self._real(name) for name in self.inputs]
        function = xla.load(twin.text(), real)
        slack = max(SLACK.get(t.element, SLACK["f32"]) for t in self.types.values())

        def run(values: list[np.ndarray]) -> np.ndarray:
            return function(values)[0].astype(np.float64)

        exact = run(real)
        with np.errstate(all="ignore"):
            if self.accumulates:
                error = slack * run([np.abs(x) if x.dtype.kind == "f" else x for x in real])
                return self._stored(exact - error, exact + error, slack)
            samples = [exact] + [
                run([*real[:i], x * (1 + sign * slack), *real[i + 1 :]])
                for i, x in enumerate(real)
                if x.dtype.kind == "f"
                for sign in (1, -1)
            ]
            return self._stored(np.min(samples, 0), np.max(samples, 0), slack)

    def misses(self, got: np.ndarray) -> np.ndarray:
        """How far each element of `got` is from a right answer."""
        low, high = self.allowed
        assert got.shape == low.shape
        with np.errstate(invalid="ignore"):
            miss = np.where(np.isnan(low + high) | (got == low), 0, np.maximum(low - got, got - high))
        return np.nan_to_num(miss, nan=np.inf).clip(0)

    def _real(self, name: str) -> np.ndarray:
        element, value = self.types[name].element, self.inputs[name]
        if not isinstance(element, Quant):
            return value
        scales, zero_points = element.parameters(value.ndim)
        return np.asarray((value - zero_points) * scales)

    def _stored(self, low: np.ndarray, high: np.ndarray, slack: float) -> tuple[np.ndarray, np.ndarray]:
        element = self.types["r"].element
        if not isinstance(element, Quant):
            slack = slack if element in SLACK else 0
            subnormal = 2.0**-25 if element == "f16" else 0
            return low - slack * np.abs(low) - subnormal, high + slack * np.abs(high) + subnormal
        scales, zero_points = element.parameters(low.ndim)

        def quantize(real: np.ndarray, side: int) -> np.ndarray:
            steps = np.clip(real / scales, -1e30, 1e30)
            steps = steps + zero_points + side * slack * (np.abs(steps) + np.abs(zero_points))
            return np.rint(np.clip(steps, element.low, element.high))

        return quantize(low, -1), quantize(high, 1)
