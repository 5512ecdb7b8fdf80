"""Seeded products of awkward sizes and extreme values, and graphs around them. All is in integers, so all is exact."""

from math import prod

import jax.numpy as jnp
import numpy as np
from jax import lax

from support.native import layer


class Draw:
    def __init__(self, seed, has_halves=True):
        self.halves = np.int16 if has_halves else np.int8
        self.rng, self.arguments = np.random.default_rng(seed), []

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def order(self, count):
        return self.rng.permutation(count).tolist()

    def data(self, shape, dtype):
        """Like trained weights, or all over the range, or only at its ends."""
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return self.pick(
            lambda: (self.rng.standard_t(4, shape) * high / 7).clip(low, high),
            lambda: (self.rng.standard_t(4, shape) * high / 7).clip(low, high),
            lambda: self.rng.integers(low, high + 1, shape),
            lambda: self.rng.choice([low, high], shape, p=self.pick((0.5, 0.5), (0.98, 0.02), (0.02, 0.98))),
        )().astype(dtype)

    def operand(self, shape, dtype, is_constant=False):
        """A function that gives it from the arguments of the program."""
        data, place = self.data(shape, dtype), len(self.arguments)
        self.arguments += [] if is_constant else [data]
        return lambda arguments: data if is_constant else arguments[place]


def _product(d, multiply, lhs_shape, rhs_shape, constant_sides=(1, 1, 1, None)):
    dtype, constant = d.pick(np.int8, np.int8, np.int8, d.halves), d.pick(*constant_sides)
    lhs, rhs = (d.operand(shape, dtype, side == constant) for side, shape in enumerate((lhs_shape, rhs_shape)))
    return lambda *arguments: layer(multiply)(lhs(arguments), rhs(arguments))


def dot(d):
    batch = [d.pick(1, 2, 3) for _ in range(d.pick(0, 0, 1, 2))]
    summed = d.pick([1], [3], [16], [33], [70], [4, 5], [300], [])
    rows = d.pick([], [1], [5], [13], [67], [3, 7])
    columns = d.pick([], [2], [8], [17], [24], [65], [150], [3, 16], [700])
    shapes, numbers = [], []
    for free in (rows, columns):
        sizes = [*batch, *summed, *free]
        order = d.order(len(sizes)) if d.pick(0, 1) else list(range(len(sizes)))
        shapes.append([sizes[dim] for dim in order])
        numbers.append([order.index(dim) for dim in range(len(batch) + len(summed))])
    dimensions = tuple(dims[len(batch) :] for dims in numbers), tuple(dims[: len(batch)] for dims in numbers)

    def multiply(a, b):
        return lax.dot_general(a, b, dimensions, preferred_element_type=np.int32)

    return _product(d, multiply, *shapes, constant_sides=(1, 1, 1, 0, None))


def _convolution(d, groups, inputs, outputs, window, space, plain=False):
    rank = len(window) + 2
    strides, dilations, holes = ([1 if plain else d.pick(1, 1, 1, 2, 3) for _ in window] for _ in range(3))
    holes = holes if d.pick(0, 0, 1) else [1] * len(window)
    padding = [(d.pick(0, 1, 1, 3), d.pick(0, 1, 2, -1)) for _ in window]
    space = [size + (taps - 1) * step + 1 for size, taps, step in zip(space, window, dilations, strict=True)]
    specs = [d.order(rank) if d.pick(0, 0, 1) else [0, rank - 1, *range(1, rank - 1)] for _ in range(3)]
    numbers, fill = lax.ConvDimensionNumbers(*map(tuple, specs)), d.pick(0, -128, 7)

    def multiply(x, kernel):
        edges, gaps = padding, holes
        if fill:  # as for a zero point
            config = [(0, 0, 0)] * 2 + [(*ends, hole - 1) for ends, hole in zip(padding, holes, strict=True)]
            x = lax.pad(x, x.dtype.type(fill), [config[dim] for dim in np.argsort(specs[0])])
            edges, gaps = [(0, 0)] * len(window), None
        return lax.conv_general_dilated(
            x, kernel, strides, edges, gaps, dilations, numbers, groups, preferred_element_type=np.int32
        )

    shapes = ([d.pick(1, 1, 2), groups * inputs, *space], [groups * outputs, inputs, *window])
    return _product(
        d, multiply, *(np.take(shape, np.argsort(spec)) for shape, spec in zip(shapes, specs, strict=False))
    )


def convolution(d):
    rank = d.pick(1, 2, 2, 2, 3)
    window, space = [d.pick(1, 2, 3, 3, 5) for _ in range(rank)], [d.pick(1, 3, 6) for _ in range(rank)]
    return _convolution(d, d.pick(1, 1, 1, 2, 3), d.pick(1, 3, 3, 7, 16, 20), d.pick(1, 2, 9, 16, 40), window, space)


def depthwise(d):
    window = d.pick([3, 3], [3, 3], [5, 5], [7, 7], [4], [1, 1], [35], [2, 2, 3])
    return _convolution(d, d.pick(2, 5, 8, 24, 43, 72), 1, 1, window, [d.pick(1, 4, 7) for _ in window])


def winograd(d):
    """Large enough for that form to pay."""
    space = [d.pick(15, 16, 18), d.pick(13, 16, 19)]
    return _convolution(d, 1, d.pick(32, 45), d.pick(32, 50), [3, 3], space, plain=True)


def _factors(d, size):
    sizes = []
    for _ in range(d.pick(0, 1, 2, 3)):
        sizes.append(d.pick(*(factor for factor in range(1, min(size, 200) + 1) if size % factor == 0)))
        size //= sizes[-1]
    return [[*sizes, size][dim] for dim in d.order(len(sizes) + 1)]


def _step(d, x, earlier):
    dims = sorted(d.order(x.ndim)[: d.pick(1, 1, 2)]) if d.pick(0, 1) else list(range(x.ndim))[-1:]
    reduce = d.pick(jnp.sum, jnp.max, jnp.min)
    other = d.pick(*(y for y in earlier if y.size == x.size), x)
    window = [d.pick(1, 2, 3) if size > 2 and dim < x.ndim - 1 else 1 for dim, size in enumerate(x.shape)]
    strides = [d.pick(1, 2) for _ in x.shape]
    cuts = tuple(slice(d.pick(0, 0, size // 2), None, d.pick(1, 1, 2)) for size in x.shape)

    def dense():
        lhs = jnp.atleast_1d(x).astype(np.int8)
        weights = d.data([lhs.shape[-1], d.pick(5, 16, 36) if lhs.size < 500 * lhs.shape[-1] else 1], np.int8)
        return layer(lambda a, b: jnp.matmul(a, b, preferred_element_type=np.int32))(lhs, weights)

    return d.pick(
        lambda: x.transpose(d.order(x.ndim)),
        lambda: x.reshape(_factors(d, x.size)),
        lambda: x.reshape(_factors(d, x.size)),
        lambda: x[cuts],
        lambda: lax.pad(x, np.int32(9), [d.pick((0, 0, 0), (0, 0, 0), (1, 0, 0), (2, 1, 1)) for _ in x.shape]),
        lambda: jnp.broadcast_to(jnp.expand_dims(x, -1), (*x.shape, 3)),
        lambda: x + other.reshape(x.shape),
        lambda: jnp.where(x > other.reshape(x.shape), x >> 2, -x),
        lambda: x * d.data([d.pick(1, size) for size in x.shape], np.int8),
        lambda: x - reduce(x, tuple(dims), keepdims=True),
        lambda: x ^ reduce(x, tuple(dims), keepdims=True),
        lambda: reduce(x, tuple(dims)),
        lambda: jnp.any(x % 64 == 0, tuple(dims), keepdims=True) + x,
        lambda: lax.reduce_window(x, np.int32(0), lax.add, window, strides, "SAME"),
        lambda: x.astype(d.pick(np.int8, np.uint8, np.int16)).astype(np.int32) * 3,
        lambda: jnp.concatenate([jnp.atleast_1d(x)] * 2, -1),
        lambda: jnp.flip(x),
        dense,
        dense,
    )()


def graph(d):
    """A product, and then ops that kernels take or leave to XLA, in any layout."""
    first, seed = d.pick(dot, dot, convolution, depthwise)(d), d.rng.integers(2**32)

    def function(*arguments):
        steps, values = Draw(seed), [first(*arguments)]
        for _ in range(steps.pick(4, 8, 14)):
            x = steps.pick(*values[-2:], values[-1])
            values.append(_step(steps, x, values) if prod(x.shape) < 50_000 else x.max(0))
        return [values[-1], *(value for value in values[:-1] if not steps.rng.integers(5))]

    return function


KINDS = {kind.__name__: kind for kind in (dot, convolution, depthwise, winograd, graph)}


def draw(kind, seed, has_halves=True):
    """A function and its arguments."""
    d = Draw([seed, list(KINDS).index(kind)], has_halves)
    return KINDS[kind](d), d.arguments
