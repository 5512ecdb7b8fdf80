"""The integer forms of whole layers give the same integers on IREE as on XLA."""

import jax
import jax.numpy as jnp
import numpy as np

from support import iree, xla
from support.layers import Layer, Operand, quant


def test_normalization_table_softmax_and_pool():
    x, mask = Operand.random((3, 20), quant("i16", 1e-4, 9)), Operand(np.arange(60, dtype=np.int32).reshape(3, 20) % 2)

    def function(x, mask):
        scores = jax.nn.softmax(x + (1 - mask.astype(float)) * jnp.finfo(np.float32).min)
        return jnp.concatenate([jax.nn.standardize(x), jax.nn.gelu(x), scores, x.mean(1, keepdims=True)], 1)

    layer = Layer(function, [x, mask], quant("i16", 1e-4))
    assert sorted(layer.layers(integer_only=True)) == ["chain", "norm", "pool", "softmax", "sum"]
    assert layer.error(integer_only=True) < 0.6
    text = layer.lowered(integer_only=True, target="iree-cpu")
    got = iree.load(text)("main", x.data.astype(np.int16), mask.data)
    np.testing.assert_array_equal(got, xla.run(text, *layer.arguments)[0])
