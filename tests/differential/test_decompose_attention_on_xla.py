import re

import jax
import jax.numpy as jnp
import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import users, walk
from qdq_dialect.stablehlo.constant_values import constant_number
from qdq_dialect.syntax import parse
from qdq_passes.analysis.shapes import ShapeAnalysis
from support import xla
from support.graph import count, floats, transform


def attention(query, key, value, mask):
    """With grouped heads, and a scale that is computed from the head size."""
    key, value = (jnp.repeat(x, 2, axis=2) for x in (key, value))
    scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) * jax.lax.rsqrt(jnp.float32(query.shape[3]))
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores + mask), value)


def test_dynamic_attention_with_a_mask_and_grouped_heads():
    batch, length = jax.export.symbolic_shape("batch, length")
    shapes = [(batch, length, 4, 16), (batch, length, 2, 16), (batch, length, 2, 16), (batch, 1, length, length)]
    exported = jax.export.export(jax.jit(attention))(*(jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes))
    call = r"call (@_wrapped_jax_export_main)\((.*?)\)"
    composite = r'stablehlo.composite "odml.scaled_dot_product_attention" \2 {decomposition = \1}'
    source, replaced = re.subn(call, composite, exported.mlir_module())
    assert replaced == 1

    output = transform(source, "qdq-decompose-attention")
    assert [count(output, op) for op in ("dot_general", "composite", "call", "rsqrt")] == [2, 0, 0, 0]
    module = parse(output)
    first, second = (op for op in walk(module) if isinstance(op, hlo.DotGeneralOp))
    assert [constant_number(user.inputs[1]) for user in users(first.result)] == [0.25]
    assert not any(map(ShapeAnalysis(module).is_shape_op, (first, second)))

    arguments = [floats(2, 5, heads, 16, seed=seed) for seed, heads in enumerate((4, 2, 2))] + [floats(2, 1, 5, 5)]
    np.testing.assert_allclose(xla.run(output, *arguments)[0], attention(*arguments), atol=1e-5)
