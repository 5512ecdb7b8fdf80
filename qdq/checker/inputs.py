"""The inputs that a function is tried on: random ones at several sizes, and the corners."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import Array
from qdq_dialect.fused import BlockContractOp, BlockDequantizeOp, FusedOp
from qdq_dialect.interpreter.elements import convert, load, store
from qdq_dialect.ir import Value, quantized, type_of, users, walk
from qdq_dialect.quant import QuantizedType
from qdq_passes.analysis.shapes import shape_operands

_ELEMENTS_TO_TRY, _LEAST_ROUNDS, _MOST_ROUNDS = 1 << 15, 1, 8
_LARGE = 1 << 20
"""A function with a tensor of more elements is tried on fewer combinations of corners."""
_USUAL_MAGNITUDE = 4.0


@dataclass(frozen=True)
class Domain:
    """The values that one argument takes. The three arrays broadcast against `example`."""

    type: TensorType
    example: Array
    low: Array
    zero: Array
    high: Array
    is_fixed: bool = False
    """It holds sizes, which must stay as they are in `example`."""

    @property
    def is_whole(self) -> bool:
        return self.type.stored.is_integer or self.type.stored.is_bool

    def filled(self, values: Array) -> Array:
        if self.is_fixed:
            return self.example
        numbers = np.asarray(np.rint(values).astype(np.int64) if self.is_whole else values)
        return np.broadcast_to(convert(numbers, self.type.stored), self.example.shape)

    def random(self, rng: np.random.Generator, share: float | Array = 1.0) -> Array:
        """Uniform over the `share` of the range that is nearest to zero, which is at least a step each way."""
        step = int(self.is_whole)
        below, above = (
            np.maximum(share * side, step) + step / 2 for side in (self.zero - self.low, self.high - self.zero)
        )
        values = self.zero - below + rng.random(self.example.shape) * (below + above)
        return self.filled(np.clip(values, self.low, self.high))


def domains_of(function: FuncOp, example: Sequence[Array], indices: tuple[int, int] | None = None) -> list[Domain]:
    """Plain integers are taken for `indices`: by default, from just before to just past any dimension."""
    made = (value.type for op in walk(function) for value in op.inputs)
    longest = max((size for type in made if isinstance(type, TensorType) for size in type.shape), default=1)
    indices = indices or (-1, max(longest, *(size for x in example for size in x.shape), 1) + 1)
    return [_domain(value, x, indices) for value, x in zip(function.block.args, example, strict=True)]


def _domain(value: Value, example: Array, indices: tuple[int, int]) -> Domain:
    type = type_of(value)
    element = type.element
    if isinstance(element, QuantizedType):
        low, high = element.storage_min, element.storage_max
        return Domain(type, example, np.array(low), element.parameters(type.rank)[1].clip(low, high), np.array(high))
    if element.is_integer or element.is_bool:
        if _is_stored_in_blocks(value):
            return Domain(type, example, np.array(element.min), np.array(0), np.array(element.max))
        low, high = max(element.min, indices[0]), min(element.max, indices[1])
        return Domain(type, example, np.array(low), np.array(0), np.array(high), _holds_sizes(value))
    target = next((quantized(user.output) for user in users(value) if user.mnemonic == "uniform_quantize"), None)
    if target is None:
        return Domain(type, example, np.array(-_USUAL_MAGNITUDE), np.array(0.0), np.array(_USUAL_MAGNITUDE))
    # A little past the range that it is quantized to.
    scales, zero_points = target.parameters(type.rank)
    margin = (target.storage_max - target.storage_min) / 16
    ends = ((end - zero_points) * scales for end in (target.storage_min - margin, target.storage_max + margin))
    least, greatest = (np.clip(end, -_greatest(type), _greatest(type)) for end in ends)
    return Domain(type, example, least, np.clip(0.0, least, greatest), greatest)


def _is_stored_in_blocks(value: Value) -> bool:
    return any(isinstance(user, BlockDequantizeOp | BlockContractOp) for user in users(value))


def _holds_sizes(value: Value) -> bool:
    for user in users(value):
        places = [index for index, operand in enumerate(user.inputs) if operand is value]
        if isinstance(user, FusedOp) and any(_holds_sizes(user.body.block.args[index]) for index in places):
            return True
        if any(index in places for index in shape_operands(user)):
            return True
    return False


def _greatest(type: TensorType) -> float:
    import ml_dtypes

    return float(min(ml_dtypes.finfo(type.stored.dtype).max, np.finfo(np.float32).max))


def random_inputs(domains: Sequence[Domain], size: int, rng: np.random.Generator) -> Iterator[list[Array]]:
    """Wide values saturate a long sum, and hide a fault in it, so narrower ones are tried too.

    `size` is that of the largest argument or result.
    """
    bits = max(domain.type.stored.bits if domain.type.has_quantized else 8 for domain in domains)
    for _ in range(min(max(_ELEMENTS_TO_TRY // size, _LEAST_ROUNDS), _MOST_ROUNDS)):
        for share in (1, 1 / 4, 1 / 32):
            yield [domain.random(rng, share) for domain in domains]
        yield [domain.random(rng, 2 ** (-bits * rng.random(domain.example.shape))) for domain in domains]


def corner_inputs(domains: Sequence[Domain], size: int, rng: np.random.Generator) -> Iterator[list[Array]]:
    """Storage limits and zero points: throughout each argument, and then mixed."""
    choices = [[domain.example] if domain.is_fixed else [domain.zero, domain.low, domain.high] for domain in domains]
    alike = [[options[i % len(options)] for options in choices] for i in range(3)]
    for corner in product(*choices) if len(domains) <= 2 and size <= _LARGE else alike:
        yield [domain.filled(values) for domain, values in zip(domains, corner, strict=True)]
    yield [d.filled(np.choose(rng.integers(0, 3, d.example.shape), [d.low, d.zero, d.high])) for d in domains]


def tie_inputs(domains: Sequence[Domain], result: TensorType, rng: np.random.Generator) -> Iterator[list[Array]]:
    """One argument at a time lies halfway between two values of the result, and the others at zero."""
    element = result.element
    if not isinstance(element, QuantizedType):
        return
    scales, zero_points = element.parameters(result.rank)
    for chosen in domains:
        shape = chosen.example.shape
        is_real = chosen.type.has_quantized or chosen.type.stored.is_float
        if is_real and len(shape) == result.rank and (element.axis is None or shape[element.axis] == scales.size):
            for spread in (element.storage_max - element.storage_min, 4):
                steps = np.clip(
                    zero_points + rng.integers(-spread, spread, shape), element.storage_min - 1, element.storage_max
                )
                ties = store((steps + 0.5 - zero_points) * scales, chosen.type)
                yield [ties if domain is chosen else domain.filled(domain.zero) for domain in domains]


def extreme_inputs(domains: Sequence[Domain], rng: np.random.Generator) -> Iterator[list[Array]]:
    """Floats far beyond any storage type, for an elementwise function."""
    if any(domain.type.stored.is_float for domain in domains):
        for size in (np.inf, 2.0**100, 2.0**31, 2.0**15):
            for sign in (1, -1):
                yield [
                    domain.filled(np.array(sign * size)) if domain.type.stored.is_float else domain.random(rng)
                    for domain in domains
                ]


def distance_from_zero(array: Array, domain: Domain) -> Array:
    return np.asarray(
        np.abs(load(array, domain.type.with_element(domain.type.stored)).astype(np.float64) - domain.zero)
    )
