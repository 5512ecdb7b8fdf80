"""From a JAX function to an int8 one, and back to JAX: python examples/jax_function.py"""

import jax
import jax.numpy as jnp
import numpy as np

import qdq

random = np.random.default_rng(0)
params = {
    "conv": random.normal(0, 0.2, (16, 3, 3, 3)).astype(np.float32),
    "dense": {"kernel": random.normal(0, 0.03, (1024, 10)).astype(np.float32), "bias": np.zeros(10, np.float32)},
}
images = list(random.normal(size=(33, 1, 3, 16, 16)).astype(np.float32))


def model(params: dict, image: jax.Array) -> dict[str, jax.Array]:
    features = jax.nn.relu(jax.lax.conv(image, params["conv"], (2, 2), "SAME"))
    logits = features.reshape(len(image), -1) @ params["dense"]["kernel"] + params["dense"]["bias"]
    return {"logits": logits, "label": logits.argmax(-1)}


unseen, *calibration = images
exported = jax.export.export(jax.jit(model))(params, unseen)
quantized = qdq.quantize(exported, calibration, params=params)
lowered = qdq.lower(quantized, target="xla-native")
int8_model = jax.jit(qdq.to_jax(lowered).call)

want, got = model(params, unseen), int8_model(unseen)
sqnr = 20 * jnp.log10(jnp.linalg.norm(want["logits"]) / jnp.linalg.norm(want["logits"] - got["logits"]))
print(quantized.summary, lowered.summary, sep="\n")
print(f"On an unseen image: label {got['label'][0]} for {want['label'][0]}, SQNR {sqnr:.1f} dB")
