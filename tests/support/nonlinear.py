"""Functions, softmaxes and norms in the spellings of exporters, and data for them."""

import jax
import jax.numpy as jnp
import numpy as np

from support.layers import Layer, Operand, quant

RANDOM = np.random.default_rng(0)
LEAST = float(np.finfo(np.float32).min)


def every(element):
    return Operand(np.arange(element.storage_min, element.storage_max + 1), element)


FUNCTIONS = {
    "gelu-erfc": lambda x: jax.nn.gelu(x, approximate=False),
    "gelu-tanh": jax.nn.gelu,
    "silu": jax.nn.silu,
    "mish": jax.nn.mish,
    "elu": jax.nn.elu,
    "hard-swish": jax.nn.hard_swish,
    "leaky-relu": jax.nn.leaky_relu,
    "step": lambda x: (x > 0.31).astype(x.dtype) + jnp.cos(x),
}


SLOPES = RANDOM.uniform(0.1, 0.9, 5).astype(np.float32)


def unshifted(x):
    return jnp.exp(x) * (1 / jnp.exp(x).sum(-1, keepdims=True))


KEPT = Operand((np.arange(12) < np.array([12, 7, 1])[:, None]).astype(np.int32))
NONE_KEPT = Operand(KEPT.data * np.array([1, 0, 1], np.int32)[:, None])
CAUSAL = np.tril(np.ones((12, 12), bool))
DISTANCE = np.abs(np.arange(12)[:, None] - np.arange(12)).astype(np.float32)


SHARES = quant("ui16", 1 / 65535)


def penalty(mask, fill):
    return (1 - mask.astype(float)[:, None, :]) * fill


SOFTMAXES = {
    "plain": (jax.nn.softmax, []),
    "middle-axis": (lambda x: jax.nn.softmax(x, 1), []),
    "two-axes": (lambda x: jax.nn.softmax(x, (1, 2)), []),
    "no-maximum": (unshifted, []),
    "negative-factor": (lambda x: jax.nn.softmax(-x / 2.9), []),
    "added-least": (lambda x, m: jax.nn.softmax(x * 0.35 + penalty(m, LEAST)), [KEPT]),
    "added-least-to-a-whole-row": (lambda x, m: jax.nn.softmax(x + penalty(m, LEAST)), [NONE_KEPT]),
    "added-10000-to-a-whole-row": (lambda x, m: jax.nn.softmax(x + penalty(m, -1e4)), [NONE_KEPT]),
    "added-small": (lambda x, m: jax.nn.softmax(x + penalty(m, -2.7)), [KEPT]),
    "selected-infinity": (lambda x, m: jax.nn.softmax(jnp.where(m[:, None] > 0, x, -jnp.inf)), [KEPT]),
    "selected-in-a-whole-row": (lambda x, m: jax.nn.softmax(jnp.where(m[:, None] == 0, -1e9, x)), [NONE_KEPT]),
    "added-selection": (lambda x, m: jax.nn.softmax(x + jnp.where(m[:, None] > 0, 0, -1e9)), [KEPT]),
    "causal-constant": (lambda x: jax.nn.softmax(x + np.where(CAUSAL, 0, -np.inf).astype("f")), []),
    "causal-and-padding": (lambda x, m: jax.nn.softmax(jnp.where(CAUSAL, x, LEAST) + penalty(m, -1e4)), [NONE_KEPT]),
    "distance-bias": (lambda x, m: jax.nn.softmax(x - 0.37 * DISTANCE + penalty(m, LEAST)), [KEPT]),
    "multiplied-mask": (lambda x: jax.nn.softmax(x * CAUSAL.astype("f") - 1e4 * (1 - CAUSAL.astype("f"))), []),
    "quantized-bias": (lambda x, b: jax.nn.softmax(x / 2 + b), [Operand.random((12, 12), quant("i8", 0.021))]),
    "quantized-mask": (
        lambda x, m: jax.nn.softmax(x + m[:, None]),
        [Operand(KEPT.data * 255, quant("ui8", 1e36, 255))],
    ),
    "where": (lambda x, m: jax.nn.softmax(x, where=m[:, None] > 0), [KEPT]),
    "reshaped-after-the-mask": (
        lambda x, m: jax.nn.softmax((x * 0.5 + penalty(m, -1e9) + np.where(CAUSAL, 0, -1e4)).reshape(-1, 6, 12)),
        [KEPT],
    ),
    "transposed-scores": (lambda x: jax.nn.softmax(jnp.where(CAUSAL, (x * 0.5).swapaxes(1, 2), LEAST)), []),
}


def softmax_layer(name, bits, **options):
    function, masks = SOFTMAXES[name]
    scores = Operand.random((3, 12, 12), quant(f"i{bits}", 14 / 2**bits, -9))
    return Layer(function, [scores, *masks], quant(f"i{bits}", 1 / (2**bits - 1), -(2 ** (bits - 1))), **options)


LOG_SOFTMAXES = {
    "shifted": (jax.nn.log_softmax, []),
    "middle-axis": (lambda x: jax.nn.log_softmax(x * 0.7, 1), []),
    "less-logsumexp": (lambda x: x - jax.nn.logsumexp(x, -1, keepdims=True), []),
    "no-maximum": (lambda x: x - jnp.log(jnp.exp(x).sum(-1, keepdims=True)), []),
    "log-of-softmax": (lambda x: jnp.log(jax.nn.softmax(x)), []),
    "masked": (lambda x, m: jax.nn.log_softmax(x + penalty(m, -1e9)), [KEPT]),
    "penalty-within-the-range": (lambda x, m: jax.nn.log_softmax(x + penalty(m, -50)), [KEPT]),
}


GAMMA, BETA = RANDOM.normal(0.5, 1, (2, 24)).astype(np.float32)


def mean(x):
    return x.mean(-1, keepdims=True)


def by_moments(x):
    variance = jnp.maximum(0, (x * x).mean(-1) - x.mean(-1) ** 2)
    return (x - x.mean(-1)[..., None]) * (jax.lax.rsqrt(variance[..., None] + 1e-6) * GAMMA) + BETA


def as_batch_norm(x):
    inverse = jax.lax.rsqrt(mean(jnp.square(x - mean(x))) + 1e-3) * GAMMA
    return x * inverse + (BETA - mean(x) * inverse)


NORMS = {
    "layer": lambda x: (d := x - mean(x)) * jax.lax.rsqrt(mean(d * d) + 1e-12) * GAMMA + BETA,
    "moments": by_moments,
    "as-batch-norm": as_batch_norm,
    "var-and-sqrt": lambda x: (x - mean(x)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-5),
    "unbiased": lambda x: (x - mean(x)) / jnp.sqrt(x.var(-1, ddof=1, keepdims=True) + 0.5),
    "standardize": jax.nn.standardize,
    "two-axes-then-relu": lambda x: jax.nn.relu(jax.nn.standardize(x, (1, 2)) * GAMMA + BETA) * 0.8,
    "rms": lambda x: GAMMA * (x * jax.lax.rsqrt(mean(x**2) + 1e-6)),
    "rms-by-power": lambda x: x * (mean(x * x) + 1e-6) ** -0.5,
    "l2": lambda x: 4 * (x / jnp.maximum(jnp.sqrt((x * x).sum(-1, keepdims=True)), 1e-12)),
    "l2-with-high-floor": lambda x: 4 * x * jax.lax.rsqrt(jnp.maximum((x * x).sum(-1, keepdims=True), 0.3)),
}


def groups_by_reshapes(x):
    """As PyTorch spells it."""
    grouped = jax.nn.standardize(x.reshape(4, 3, 4, 6), (1, 3))
    return grouped.reshape(x.shape) * GAMMA + BETA


def groups_by_repeats(x):
    """As Flax spells it: only the statistics are of the groups."""
    grouped = x.reshape(4, 3, 4, 6)
    means, squares = (jnp.repeat(y.mean((1, 3)), 6, -1)[:, None] for y in (grouped, grouped * grouped))
    return (x - means) * (jax.lax.rsqrt(jnp.maximum(0, squares - means * means) + 1e-5) * GAMMA) + BETA


NORMS |= {"groups-by-reshapes": groups_by_reshapes, "groups-by-repeats": groups_by_repeats}


def rows(element):
    """Ordinary rows, then nearly constant ones, one with an outlier, and the widest there can be."""
    operand, zero = Operand.random((4, 3, 24), element), element.zero_point
    operand.data[1] = [[zero], [zero], [element.storage_max - 1]]
    operand.data[1, 1:, 3] += 1
    operand.data[2, 0] = np.where(np.arange(24) == 5, element.storage_min, element.storage_max)
    operand.data[2, 1] = np.where(np.arange(24) % 2, element.storage_min, element.storage_max)
    return operand
