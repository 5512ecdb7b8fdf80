"""JAX functions give the same results on the interpreter as on XLA."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.scipy import special

import qdq
from qdq_dialect.interpreter import Interpreter
from support import xla


@pytest.fixture(autouse=True)
def _x64():
    with jax.enable_x64():
        yield


def data(shape, dtype=np.float32, seed=0):
    rng, name = np.random.default_rng(seed), np.dtype(dtype).name
    if name == "bool":
        return rng.random(shape) < 0.5
    if "int" in name:
        limits = ml_dtypes.iinfo(dtype)
        wide = np.uint64 if name[0] == "u" else np.int64
        return np.asarray(rng.integers(limits.min, limits.max, shape, wide, endpoint=True)).astype(dtype)
    values = 2 * rng.standard_normal(shape) + (2j * rng.standard_normal(shape) if "complex" in name else 0)
    return np.asarray(values).astype(dtype)


def assert_agrees(function, *arguments, tolerance=0.0):
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    expected = jax.tree.leaves(lowered.compile({"xla_backend_optimization_level": 0})(*arguments))
    actual = Interpreter(qdq.load(lowered.as_text())).run("main", arguments)
    for index, (got, want) in enumerate(zip(actual, map(np.asarray, expected), strict=True)):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if "int" in want.dtype.name or want.dtype == bool:
            assert got.tolist() == want.tolist(), f"result {index}"
        else:
            got, want = got.astype(np.complex128), want.astype(np.complex128)
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=f"result {index}")


INTEGERS = [np.int8, np.uint16, np.int64, np.uint64, ml_dtypes.int4, ml_dtypes.uint4]
FLOATS = {np.float32: 1e-5, np.float64: 1e-12, np.float16: 2e-3, ml_dtypes.bfloat16: 2e-2, ml_dtypes.float8_e5m2: 0.26}


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_arithmetic_wraps(dtype):
    limits = ml_dtypes.iinfo(dtype)
    corners = np.array([limits.min, limits.max, 0, 1, 3, limits.bits, -1 if limits.min else 2], object).astype(dtype)
    a, b = (np.concatenate([x.ravel(), data(40, dtype, i)]) for i, x in enumerate(np.meshgrid(corners, corners)))
    binary = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.bitwise_xor, lax.bitwise_and, lax.lt]
    binary += [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]
    unary = [lax.neg, lax.bitwise_not, lax.clz, lax.sign]
    unary += [lax.population_count] * (limits.bits > 4)  # XLA counts the sign extension of an i4
    assert_agrees(lambda a, b: [f(a, b) for f in binary] + [f(a) for f in unary], a, b)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_functions(dtype):
    a, b = np.append(data(60, dtype), np.array([0, 0.5, 1.5, -2.5], dtype)), data(64, dtype, 1)
    unary = [lax.exp, lax.expm1, lax.log, lax.log1p, lax.tanh, lax.sin, lax.cos, lax.tan, lax.sqrt, lax.rsqrt, lax.cbrt]
    unary += [lax.floor, lax.ceil, lax.round, jnp.rint, lax.sign, lax.abs, lax.is_finite, lax.square]
    binary = [lax.add, lax.mul, lax.div, lax.rem, lax.pow, lax.atan2, lax.max, lax.ge]
    assert_agrees(lambda a, b: [f(a) for f in unary] + [f(a, b) for f in binary], a, b, tolerance=FLOATS[dtype])


def test_activations_of_large_tensors():
    assert_agrees(lambda x: [lax.exp(x), lax.tanh(x), lax.logistic(x)], 5 * data((300, 300)), tolerance=1e-6)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_functions(dtype):
    unary = [
        lax.exp,
        lax.log,
        lax.log1p,
        lax.expm1,
        lax.tanh,
        lax.sin,
        lax.sqrt,
        lax.rsqrt,
        lax.sign,
        lax.abs,
        lax.real,
    ]
    binary = [lax.mul, lax.div, lax.pow, lax.atan2, lax.eq]
    a, b = data(20, dtype), data(20, dtype, 1)
    assert_agrees(lambda a, b: [f(a) for f in unary] + [f(a, b) for f in binary], a, b, tolerance=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chlo_functions(dtype):
    unary = [lax.erf, lax.erfc, lax.erf_inv, lax.lgamma, lax.digamma, special.i1e, lax.sinh, lax.cosh, lax.asin]
    unary += [lax.acos, lax.asinh, lax.acosh, lax.atanh, lambda x: lax.nextafter(x, x * x), lambda x: lax.top_k(x, 5)]
    x = np.append(data(100, dtype), np.array([1e-6, 30.5, -9.5], dtype))
    assert_agrees(lambda x: [f(x) for f in unary], x, tolerance=20 * FLOATS[dtype])


@pytest.mark.parametrize(
    "source", [np.float32, np.float64, ml_dtypes.bfloat16, np.int32, np.uint8, ml_dtypes.int4, bool]
)
def test_conversions_saturate_and_wrap(source):
    x = data(30, source)
    if "float" in np.dtype(source).name:
        x = np.append(
            x, np.array([np.nan, np.inf, -np.inf, 2.0**31, -(2.0**31), 2.0**63, 2.0**64, 255.5, -0.9], source)
        )
    targets = [*INTEGERS, np.int32, np.float32, ml_dtypes.bfloat16, np.complex64, bool]
    assert_agrees(lambda x: [lax.convert_element_type(x, target) for target in targets], x)


@pytest.mark.parametrize(
    ("source", "target", "shape"),
    [
        (np.float32, np.uint8, (3,)),
        (np.int16, np.int64, (3, 4)),
        (np.int8, ml_dtypes.int4, (5,)),
        (np.int32, np.uint32, ()),
    ],
)
def test_bitcast(source, target, shape):
    assert_agrees(lambda x: lax.bitcast_convert_type(x, target), data(shape, source))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, ml_dtypes.bfloat16, bool])
def test_select_among_many(dtype):
    x = data((40, 50), dtype)
    assert_agrees(lambda p, x: [jnp.where(p, x, x[0]), jnp.where(p, x[1, 1], x[::-1])], data(x.shape, bool, 1), x)


def test_reduce_precision():
    x = np.append(data(50), np.array([1e-7, 7e4, np.inf, np.nan, 1 + 2.0**-11, 1 + 3 * 2.0**-11], np.float32))
    assert_agrees(lambda x: [lax.reduce_precision(x, *bits) for bits in ((5, 10), (8, 7), (2, 1), (8, 23))], x)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.int8, np.complex64, bool])
def test_movement(dtype):
    def function(x, i):
        return [
            lax.pad(x, x[0, 0, 0], [(1, -2, 1), (-1, 2, 0), (-3, -1, 2)]),
            lax.broadcast_in_dim(x[:, :1], (4, 2, 3, 6), (0, 2, 3)),
            jnp.concatenate([x.transpose(1, 0, 2)[1::2, ::-1], x[:, :4]]).reshape(-1, 2),
            lax.dynamic_slice(x, (i, -i, i - 5), (2, 3, 1)),
            lax.dynamic_update_slice(x, x[:2, 1:, 3:], (i, i, i - 6)),
            lax.select(x == x[::-1], x, x[:, ::-1]),
            x[:0].sum(0),
        ]

    assert_agrees(function, data((4, 5, 6), dtype), np.int32(7))


@pytest.mark.parametrize("dtype", [np.float32, np.int16, ml_dtypes.bfloat16])
def test_gather_and_scatter(dtype):
    def function(x, i):
        return [
            x.at[i].get(mode="clip"),
            x[:, i[0] % 5, i[1] % 6],
            jnp.take_along_axis(x, (i % 4)[:, :, None].repeat(6, 2), 0),
            jax.vmap(lambda row, at: lax.dynamic_slice(row, at[:2], (2, 3)))(x[:3], i),
            x.at[i[0]].add(x[0]),
            x.at[:, i[1]].max(x[:, ::-1]),
            x.at[i[2] % 4, 1].multiply(x[0]),
            x.at[jnp.array([3, 9, 1])].set(x[:3]),
            jax.vmap(lambda row, at: row.at[at].min(row[::-1]))(x[:3], i),
        ]

    indices = np.random.default_rng(1).integers(-2, 8, (3, 5), np.int32)
    assert_agrees(function, data((4, 5, 6), dtype), indices, tolerance=FLOATS.get(dtype, 0))


@pytest.mark.parametrize("length", [1, 7, 333])
def test_reductions(length):
    def function(x, n):
        last_positive = lax.reduce(n, np.int32(0), lambda a, b: jnp.where(b > 0, b, a), (1,))
        return [x.sum(1), x.max((0, 1)), n.prod(1), (n > 0).all(0), x.argmax(1), n.argmin(1), last_positive]

    assert_agrees(function, data((3, length)), data((3, length), np.int32), tolerance=1e-4)


def test_pooling():
    def function(x):
        window = ((1, 3, 2), (1, 2, 1), ((0, 0), (1, 2), (1, 0)))

        def pooled(x):
            return lax.reduce_window(x, -jnp.inf, lax.max, *window)

        dilated = lax.reduce_window(x, 0.0, lax.add, *window, (1, 2, 1), (1, 2, 3))
        general = lax.reduce_window(x, np.float32(0), lambda a, b: jnp.maximum(jnp.abs(a), jnp.abs(b)), *window)
        return [pooled(x), dilated, general, jax.grad(lambda x: (pooled(x) ** 2).sum())(x), lax.cummax(x, 1)]

    assert_agrees(function, data((2, 9, 8)), tolerance=1e-5)


@pytest.mark.parametrize("length", [0, 1, 5, 37])
def test_sorting_is_stable(length):
    x = np.rint(data((3, length)))
    x[:, ::4] = np.nan
    n = data((3, length), np.int8) % 3

    def function(x, n):
        return [jnp.argsort(x), jnp.argsort(n, 0, descending=True), lax.sort((n, x, x + n), 1, num_keys=2)]

    assert_agrees(function, x, n)


@pytest.mark.parametrize(
    ("dtype", "result", "terms"),
    [
        (np.int8, np.int32, 10),
        (np.int8, np.int32, 3000),
        (np.uint8, np.uint8, 9),
        (np.int32, np.int32, 50),
        (np.int32, np.int64, 50),
        (np.uint64, np.uint64, 50),
        (np.float32, np.float32, 3000),
        (ml_dtypes.bfloat16, np.float32, 20),
        (np.complex64, np.complex64, 20),
    ],
)
def test_dots_of_integers_are_exact(dtype, result, terms):
    def function(a, b):
        return lax.dot_general(a, b, (((2, 0), (0, 3)), ((1,), (2,))), preferred_element_type=result)

    assert_agrees(function, data((2, 3, terms, 4), dtype), data((terms, 5, 3, 2), dtype, 1), tolerance=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize(
    ("lhs", "rhs", "options"),
    [
        ((2, 3, 9, 8), (4, 3, 3, 2), {"window_strides": (2, 1), "padding": ((1, 2), (-1, 0))}),
        ((2, 6, 7, 7), (4, 3, 2, 2), {"feature_group_count": 2, "lhs_dilation": (2, 1), "rhs_dilation": (1, 3)}),
        ((1, 3, 6, 6), (6, 1, 3, 3), {"feature_group_count": 3}),
        ((4, 2, 5, 5), (6, 2, 2, 2), {"batch_group_count": 2}),
        ((2, 20, 20, 8), (3, 3, 8, 16), {"dimension_numbers": ("NHWC", "HWIO", "CNWH")}),
        ((1, 1, 2, 2), (1, 1, 5, 5), {}),
    ],
)
def test_convolutions(dtype, lhs, rhs, options):
    options = {"window_strides": (1, 1), "padding": ((1, 0), (0, 1))} | options
    assert_agrees(
        lambda a, b: lax.conv_general_dilated(a, b, **options), data(lhs, dtype), data(rhs, dtype, 1), tolerance=1e-4
    )


def test_fourier_transforms():
    def function(x):
        return [jnp.fft.fft2(x), jnp.fft.ifft(x), jnp.fft.rfftn(x), jnp.fft.irfft2(jnp.fft.rfft2(x), x.shape[1:])]

    assert_agrees(function, data((2, 4, 7)), tolerance=1e-4)


def test_control_flow_and_random_bits():
    def function(x, i):
        scanned = lax.scan(lambda carry, row: (carry * 0.5 + row, carry.sum()), x[0], x)
        switched = lax.switch(i, [jnp.sin, lambda y: y + x, jnp.abs], x)
        looped = lax.while_loop(lambda y: y.sum() < 100, lambda y: y + jnp.abs(x), x)
        return [scanned, switched, looped, jax.random.bits(jax.random.key(i), (5,), np.uint32)]

    assert_agrees(function, data((5, 3)), np.int32(1), tolerance=1e-5)


def test_a_window_of_dynamic_size():
    def function(x):
        return lax.reduce_window(x, 0.0, lax.add, (x.shape[0],), (1,), ((x.shape[0] - 1, 0),))

    exported = jax.export.export(jax.jit(function))(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32))
    assert Interpreter(qdq.load(exported)).run("main", [[1, 2, 3, 4]])[0].tolist() == [1, 3, 6, 10]


def test_dynamic_shapes_and_their_assertions():
    def function(x):
        padded = jnp.pad(x, ((0, x.shape[0]), (1, 0)))[1:]
        return [jax.nn.softmax(padded @ padded.T), x.reshape(-1, 2)[::-1], jnp.arange(x.shape[0]) + x.argmax(0)[0]]

    exported = jax.export.export(jax.jit(function))(
        jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 2*k"), np.float32)
    )
    interpreter = Interpreter(qdq.load(exported))
    for shape in ((1, 2), (3, 6)):
        for got, want in zip(interpreter.run("main", [data(shape)]), function(data(shape)), strict=True):
            np.testing.assert_allclose(got, want, 1e-4, 1e-6)
    with pytest.raises(qdq.Error, match=r"(?s)shape_assertion.*remainder 1"):
        interpreter.run("main", [data((3, 5))])


@pytest.mark.parametrize(
    ("name", "operands", "results"),
    [("inference", "xvvvv", "x"), ("training", "xvv", "xvv"), ("grad", "xvvvx", "xvv")],
)
def test_batch_normalization(name, operands, results):
    types = {"x": "tensor<2x3x4xf32>", "v": "tensor<3xf32>"}
    rng = np.random.default_rng(0)
    arguments = [rng.uniform(0.5, 2, (2, 3, 4) if kind == "x" else 3).astype(np.float32) for kind in operands]
    inputs, outputs = (", ".join(types[kind] for kind in kinds) for kinds in (operands, results))
    names, returned = (
        ", ".join(f"%a{i}" for i in range(len(operands))),
        ", ".join(f"%r{i}" for i in range(len(results))),
    )
    signature = ", ".join(f"%a{i}: {types[kind]}" for i, kind in enumerate(operands))
    text = f"""module {{ func.func @main({signature}) -> ({outputs}) {{
      {returned} = "stablehlo.batch_norm_{name}"({names}) {{epsilon = 0.01 : f32, feature_index = 1 : i64}}
        : ({inputs}) -> ({outputs})
      return {returned} : {outputs}
    }} }}"""
    for got, want in zip(Interpreter(qdq.load(text)).run("main", arguments), xla.run(text, *arguments), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-4)
