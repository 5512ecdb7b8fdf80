"""Take a small JAX function through `qdq.quantize` and `qdq.lower`, and run the result on XLA."""

from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import producer, quantized, type_of, walk
from support import upstream

PRODUCTS = (hlo.DotGeneralOp, hlo.ConvolutionOp)


def normal(seed, *shape, scale=1.0):
    return np.random.default_rng(seed).normal(0, scale, shape).astype(np.float32)


def weights(seed, *shape):
    return normal(seed, *shape, scale=shape[0] ** -0.5)


def draws(*shape, count=16, seed=100):
    return [(x,) for x in normal(seed, count, *shape)]


def decibels(want, got, axis=None):
    want, got = np.asarray(want, np.float64), np.asarray(got, np.float64)
    with np.errstate(divide="ignore"):
        return 10 * np.log10(np.square(want).sum(axis) / np.square(want - got).sum(axis))


def export(function, *arguments):
    return jax.export.export(jax.jit(function))(*arguments)


def quickly_compiled(function):
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def ops(program, kind):
    return [op for op in walk(program.module) if isinstance(op, kind)]


def read_type(op, side):
    """The quantized type behind an operand; `None` for a plain float."""
    source = producer(op.inputs[side])
    return quantized(source.operand) if isinstance(source, hlo.UniformDequantizeOp) else None


def convolve(x, kernel, **options):
    options = {"window_strides": (1, 1), "padding": "SAME", "dimension_numbers": ("NHWC", "HWIO", "NHWC")} | options
    return jax.lax.conv_general_dilated(x, kernel, **options)


def layer_norm(x, gain=1.0, bias=0.0):
    x = x - x.mean(-1, keepdims=True)
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain + bias


def attention(x, hide=lambda scores: scores, seed=0, heads=2):
    width = x.shape[-1]
    query, key, value = ((x @ weights(seed + i, width, width)).reshape(*x.shape[:2], heads, -1) for i in range(3))
    scores = hide(jnp.einsum("bqhd,bkhd->bhqk", query, key) / (width / heads) ** 0.5)
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), value).reshape(x.shape)


@dataclass
class Trial:
    function: object
    samples: list
    quantized: qdq.Program
    integer_only: bool

    @cached_property
    def lowered(self):
        return qdq.lower(self.quantized, target="xla-cpu", integer_only=self.integer_only)

    @cached_property
    def call(self):
        return quickly_compiled(qdq.to_jax(self.lowered).call)

    def results(self, samples=None):
        """Those of the float function and of the lowered one, joined along the first dimension."""
        pair = (quickly_compiled(self.function), self.call)
        return [np.concatenate([np.asarray(f(*s), np.float64) for s in samples or self.samples]) for f in pair]

    def sqnr(self, samples=None):
        return decibels(*self.results(samples))

    @property
    def schemes(self):
        return [layer.scheme for layer in self.quantized.layers]

    @property
    def products(self):
        return ops(self.quantized, PRODUCTS)

    @property
    def runs_in_integers(self):
        """Whether there are dots or convolutions, each was lowered to an integer form, and none in float is left."""
        names = {kind.name for kind in PRODUCTS}
        forms = [decision.form for decision in self.lowered.journal.decisions if decision.op in names]
        operands = [operand for op in ops(self.lowered, PRODUCTS) for operand in op.inputs]
        is_each_lowered = len(forms) >= len(self.products) and set(forms) == {"integer"}
        return is_each_lowered and all(type_of(operand).stored.is_integer for operand in operands)


def trial(function, samples, shapes=None, **options):
    """`shapes` stand in for the first sample when the function is exported."""
    result = qdq.quantize(export(function, *(shapes or samples[0])), samples, **options)
    upstream.parse(str(result))
    return Trial(function, samples, result, options.get("integer_only", False))
