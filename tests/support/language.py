"""A small language model with a cache, as a function for any number of tokens."""

import jax
import numpy as np
from jax import numpy as jnp

from support.trials import export, normal, weights

VOCABULARY, WIDTH, HEADS, GROUP, POSITIONS, LAYERS = 96, 64, 2, 2, 12, 2
_HEAD_WIDTH = WIDTH // HEADS // GROUP
TABLE = normal(50, VOCABULARY, WIDTH)


def tied_head(x):
    return jnp.einsum("ti,oi->to", x, TABLE)


def model(ids, start, cache, head=tied_head):
    positions = start + jnp.arange(len(ids))
    angles = positions[:, None, None] * np.float32(100.0 ** -np.linspace(0, 1, _HEAD_WIDTH // 2))

    def rotate(x):
        a, b = jnp.split(x, 2, -1)
        return jnp.concatenate(
            [a * jnp.cos(angles) - b * jnp.sin(angles), b * jnp.cos(angles) + a * jnp.sin(angles)], -1
        )

    def normalize(x):
        return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    x, updated = jnp.asarray(TABLE)[ids], []
    for seed, (keys, values) in zip(range(0, 10 * LAYERS, 10), cache, strict=True):
        sizes = (WIDTH, WIDTH // GROUP, WIDTH // GROUP)
        q, k, v = (
            (normalize(x) @ weights(seed + i, WIDTH, n)).reshape(len(ids), -1, _HEAD_WIDTH) for i, n in enumerate(sizes)
        )
        keys, values = (
            jax.lax.dynamic_update_slice_in_dim(*pair, start, 0) for pair in ((keys, rotate(k)), (values, v))
        )
        scores = jnp.einsum("thgd,shd->hgts", rotate(q).reshape(len(ids), HEADS, GROUP, -1), keys) / _HEAD_WIDTH**0.5
        scores = jnp.where(jnp.arange(POSITIONS) <= positions[:, None], scores, -jnp.inf)
        x += jnp.einsum("hgts,shd->thgd", jax.nn.softmax(scores), values).reshape(x.shape) @ weights(
            seed + 3, WIDTH, WIDTH
        )
        y = normalize(x)
        x += (jax.nn.silu(y @ weights(seed + 4, WIDTH, 128)) * (y @ weights(seed + 5, WIDTH, 128))) @ weights(
            seed + 6, 128, WIDTH
        )
        updated.append((keys, values))
    return head(normalize(x)), updated


def empty_cache():
    return [tuple(jnp.zeros((POSITIONS, HEADS, _HEAD_WIDTH)) for _ in "kv") for _ in range(LAYERS)]


def tokens(seed, length=POSITIONS):
    return np.random.default_rng(seed).integers(0, VOCABULARY, length, np.int32)


def exported(length, head=tied_head):
    return export(lambda *arguments: model(*arguments, head), tokens(0, length), np.int32(0), empty_cache())


def samples(length, count=6):
    return [(tokens(seed, length), np.int32(0), empty_cache()) for seed in range(count)]
