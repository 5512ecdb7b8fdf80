"""Seeded float models: a few blocks in a row, each from values of shape (2, 8, 16) to the same shape."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn

SHAPE = (2, 8, 16)


class Draws:
    """What a block may use: seeded choices and weights, a padding mask, and the values of earlier blocks."""

    def __init__(self, seed, keep):
        self.random, self.keep, self.earlier, self.also_returned = np.random.default_rng(seed), keep, [], []

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def normal(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def dense(self, x, size=16):
        return x @ (self.normal(x.shape[-1], size) / np.sqrt(x.shape[-1]).item()) + self.normal(size) / 4

    def shown(self, x):
        """A value inside a layer, which the model may return as well."""
        if self.pick(False, False, True):
            self.also_returned.append(x)
        return x

    def masked(self, x, keep):
        fill = self.pick(-1e4, -1e9, float(np.finfo(np.float32).min))
        return self.pick(jnp.where(keep, x, fill), x + (1 - keep.astype(np.float32)) * fill)


def convolution(d, x):
    groups = d.pick(1, 4, 16)
    kernel = d.normal(3, 16 // groups, 16) / np.sqrt(48 / groups).item()
    y = lax.conv_general_dilated(x, kernel, (1,), "SAME", None, None, ("NWC", "WIO", "NWC"), groups)
    return nn.relu(d.shown(y * np.exp(d.normal(16) / 4)) + d.pick(*d.earlier))


def epilogue_behind_moves(d, x):
    heads = d.dense(x).reshape(2, 8, 4, 4).swapaxes(1, 2)
    return jnp.clip(d.shown(heads * 0.7 + d.normal(4, 1, 4)), -1, 2).swapaxes(1, 2).reshape(SHAPE)


def activation(d, x):
    return d.pick(
        nn.gelu, nn.silu, nn.elu, nn.softplus, nn.hard_swish, jnp.tanh, lambda y: y * nn.sigmoid(d.shown(y * y))
    )(x)


def long_function(d, x):
    for _ in range(d.pick(3, 70)):
        x = x + jnp.sin(x) * jnp.tanh(x) / 100
    return x


def norm(d, x):
    axes = d.pick((2,), (1,), (1, 2))
    centered = d.shown(x - x.mean(axes, keepdims=True)) if d.pick(False, True) else x
    factor = d.shown(lax.rsqrt((centered * centered).mean(axes, keepdims=True) + 1e-5))
    return d.shown(centered * factor) * np.exp(d.normal(16) / 4)


def group_norm(d, x):
    return d.shown(nn.standardize(x.reshape(2, 8, 4, 4), (1, 3))).reshape(SHAPE) + d.normal(16)


def attention(d, x):
    query, key, value = (d.dense(x).reshape(2, 8, 2, 8) for _ in range(3))
    scores = d.shown(jnp.einsum("bqhd,bkhd->bhqk", query, key) / 3)
    scores = d.pick(scores, 4 * jnp.tanh(scores / 4), scores + d.normal(2, 8, 8))
    keep = d.pick(None, np.tri(8, dtype=bool), d.keep[:, None, None])
    weights = d.shown(nn.softmax(scores if keep is None else d.masked(scores, keep)))
    return d.dense(jnp.einsum("bhqk,bkhd->bqhd", weights, value).reshape(SHAPE)) + x


def softmax(d, x):
    axis = d.pick(1, 2)
    powers = d.shown(jnp.exp(x - d.shown(x.max(axis, keepdims=True))))
    return d.pick(8 * (powers / powers.sum(axis, keepdims=True)), nn.log_softmax(x, axis) / 2)


def gate(d, x):
    return d.pick(nn.silu(d.dense(x)) * d.dense(x), x / (2 + jnp.abs(d.dense(x))), jnp.maximum(x, d.pick(*d.earlier)))


def pool(d, x):
    keep = d.keep[..., None]
    mean = (x * keep).sum(1, keepdims=True) / keep.sum(1, keepdims=True)
    windows = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 1), (1, 1, 1), "SAME")
    return d.pick(x - mean, windows, x * nn.sigmoid(d.dense(x.mean(1)))[:, None])


def cumulative(d, x):
    axis = d.pick(1, 2)
    return d.pick(jnp.cumsum(x, axis) / 3, lax.cummax(x, axis), jnp.cumprod(1 + jnp.tanh(x) / 4, axis))


def order(d, x):
    return d.pick(jnp.sort(x, d.pick(1, 2)), d.dense(lax.top_k(x, 5)[0]), x - jnp.median(x, -1, keepdims=True))


def scatter(d, x):
    at, updates = x.at[:, np.array([1, 5, 1])], jnp.tanh(d.dense(x[:, :3]))
    return d.pick(at.add(updates), at.multiply(updates), at.max(updates), x.at[:, 0].set(d.normal(16)))


def rotary(d, x):
    positions = jnp.cumsum(d.keep, 1).astype(np.float32)
    angles = positions[..., None] @ np.float32(0.5 ** np.arange(1, 17))[None]
    return x * jnp.cos(angles) + jnp.roll(x, 8, -1) * jnp.sin(angles)


def loop(d, x):
    kernel = d.normal(16, 16) / 8
    step = lambda state, row: (jnp.tanh(state @ kernel + row),) * 2  # noqa: E731
    return lax.scan(step, jnp.zeros((2, 16)), x.swapaxes(0, 1))[1].swapaxes(0, 1)


BLOCKS = (convolution, epilogue_behind_moves, activation, long_function, norm, group_norm, attention, softmax)
BLOCKS += (gate, pool, cumulative, order, scatter, rotary, loop)


def model(seed):
    """Consecutive seeds start with each block in turn."""

    def function(x, keep):
        draws = Draws(seed, keep)
        draws.earlier.append(draws.dense(x))
        for block in (BLOCKS[seed % len(BLOCKS)], draws.pick(*BLOCKS), draws.pick(*BLOCKS)):
            draws.earlier.append(block(draws, draws.earlier[-1]))
        return draws.earlier[-1], *draws.also_returned

    return jax.jit(function, keep_unused=True)


def samples(seed, count=4):
    random = np.random.default_rng(seed)
    lengths = random.integers(3, 9, (count, 2, 1))
    return list(zip(random.normal(size=(count, *SHAPE)).astype(np.float32), np.arange(8) < lengths, strict=True))
