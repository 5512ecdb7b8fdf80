"""The language model SmolLM2-135M-Instruct in plain JAX, with a cache of keys and values, and text to feed it."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from .prose import paragraphs, tokenizer_of

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS, SHARED_HEADS, GROUP, HEAD_WIDTH = 30, 3, 3, 64
TOKENS = 64
EPSILON, THETA = 1e-5, 100_000.0

Cache = list[tuple[jax.Array, jax.Array]]
Model = Callable[[jax.Array, jax.Array, Cache], tuple[jax.Array, Cache]]


def load_weights() -> dict[str, np.ndarray]:
    stored = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    return {name.removeprefix("model.").removesuffix(".weight"): x.astype(np.float32) for name, x in stored.items()}


def load() -> Model:
    return with_weights({name: jnp.asarray(array) for name, array in load_weights().items()})


def with_weights(weights: dict[str, jax.Array]) -> Model:
    """From token ids, the position of the first and the cache, to logits and the cache with these tokens in it."""

    def dense(x: jax.Array, name: str) -> jax.Array:
        return jnp.einsum("ti,oi->to", x, weights[name])

    def normalize(x: jax.Array, name: str) -> jax.Array:
        return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weights[name]

    def smollm2(ids: jax.Array, start: jax.Array, cache: Cache) -> tuple[jax.Array, Cache]:
        (count,), room = ids.shape, len(cache[0][0])
        positions = start + jnp.arange(count)
        angles = positions[:, None, None] * THETA ** -(np.arange(0, HEAD_WIDTH, 2, dtype=np.float32) / HEAD_WIDTH)
        cos, sin, is_seen = jnp.cos(angles), jnp.sin(angles), jnp.arange(room) <= positions[:, None]

        def rotate(x: jax.Array) -> jax.Array:
            a, b = jnp.split(x, 2, -1)
            return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

        x, updated = weights["embed_tokens"][ids], []
        for layer, (keys, values) in ((f"layers.{number}", pair) for number, pair in enumerate(cache)):
            y = normalize(x, f"{layer}.input_layernorm")
            q, k, v = (dense(y, f"{layer}.self_attn.{part}_proj").reshape(count, -1, HEAD_WIDTH) for part in "qkv")
            keys = jax.lax.dynamic_update_slice_in_dim(keys, rotate(k), start, 0)
            values = jax.lax.dynamic_update_slice_in_dim(values, v, start, 0)
            q = rotate(q).reshape(count, SHARED_HEADS, GROUP, HEAD_WIDTH)
            scores = jnp.where(is_seen, jnp.einsum("thgd,shd->hgts", q, keys) / HEAD_WIDTH**0.5, -jnp.inf)
            y = jnp.einsum("hgts,shd->thgd", jax.nn.softmax(scores), values).reshape(x.shape)
            x = x + dense(y, f"{layer}.self_attn.o_proj")
            y = normalize(x, f"{layer}.post_attention_layernorm")
            y = jax.nn.silu(dense(y, f"{layer}.mlp.gate_proj")) * dense(y, f"{layer}.mlp.up_proj")
            x = x + dense(y, f"{layer}.mlp.down_proj")
            updated.append((keys, values))
        return dense(normalize(x, "norm"), "embed_tokens"), updated

    return smollm2


def empty_cache(room: int, layers: int = LAYERS) -> Cache:
    return [tuple(jnp.zeros((room, SHARED_HEADS, HEAD_WIDTH), np.float32) for _ in "kv") for _ in range(layers)]


def arguments(room: int, layers: int = LAYERS) -> tuple[jax.ShapeDtypeStruct, np.int32, Cache]:
    """For any number of tokens that the cache has room for, so that one program reads a prompt and decodes."""
    ids = jax.ShapeDtypeStruct(jax.export.symbolic_shape("tokens", constraints=[f"tokens <= {room}"]), np.int32)
    return ids, np.int32(0), empty_cache(room, layers)


def export(room: int) -> jax.export.Exported:
    return jax.export.export(jax.jit(load()))(*arguments(room))


def samples(calibration: int, evaluation: int) -> tuple[np.ndarray, np.ndarray]:
    """Different paragraphs for the two uses, each of `TOKENS` ids."""
    tokenizer = tokenizer_of(REPOSITORY)
    rows = (tokenizer.encode(text).ids[:TOKENS] for text in paragraphs())
    ids = np.random.default_rng(0).permutation(np.array([row for row in rows if len(row) == TOKENS], np.int32))
    return ids[:calibration], ids[calibration : calibration + evaluation]
