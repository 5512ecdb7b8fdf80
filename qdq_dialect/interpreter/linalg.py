"""Linear algebra, Fourier transforms, batch normalization and random numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import as_double, from_bits, to_bits
from qdq_dialect.interpreter.errors import RunError
from qdq_dialect.interpreter.kernels import arithmetic, checked_shape, integers, structural
from qdq_dialect.interpreter.scope import Scope
from qdq_dialect.ir import Op, type_of


@arithmetic("cholesky")
def cholesky(op: Op, a: Array) -> Array:
    """Only one triangle of `a` is read. A matrix that is not positive definite gives NaN."""
    is_lower = op.get("lower", False)
    a = as_double(a if is_lower else a.mT.conj())
    factor = np.zeros(a.shape, a.dtype)
    for j in range(a.shape[-1]):
        column = a[..., j:, j] - (factor[..., j:, :j] @ factor[..., j, :j, None].conj())[..., 0]
        factor[..., j:, j] = column / np.sqrt(column[..., :1].real)
    return factor if is_lower else factor.mT.conj()


@arithmetic("triangular_solve")
def triangular_solve(op: Op, a: Array, b: Array) -> Array:
    is_lower, is_left, transpose = op.get("lower"), op.get("left_side"), op.get("transpose_a")
    a = as_double(a.conj() if transpose == "ADJOINT" else a)
    # x a = b is the transpose of a' x' = b'.
    if (transpose != "NO_TRANSPOSE") == is_left:
        a, is_lower = a.mT, not is_lower
    x = np.array(b if is_left else b.mT, a.dtype)
    size = a.shape[-1]
    for i in range(size) if is_lower else reversed(range(size)):
        solved = slice(i) if is_lower else slice(i + 1, size)
        x[..., i, :] -= (a[..., i, None, solved] @ x[..., solved, :])[..., 0, :]
        if not op.get("unit_diagonal"):
            x[..., i, :] /= a[..., i, i, None]
    return x if is_left else x.mT


@arithmetic("fft")
def fft(op: Op, operand: Array) -> Any:
    kind, length = op.get("fft_type"), op.get("fft_length")
    if not operand.size or 0 in length:
        last = {"RFFT": length[-1] // 2 + 1 if length[-1] else 0, "IRFFT": length[-1]}.get(kind, operand.shape[-1])
        return np.zeros((*operand.shape[:-1], last))
    transforms: dict[str, Any] = {
        "FFT": np.fft.fftn,
        "IFFT": np.fft.ifftn,
        "RFFT": np.fft.rfftn,
        "IRFFT": np.fft.irfftn,
    }
    return transforms[kind](as_double(operand), length if kind == "IRFFT" else None, range(-len(length), 0))


def _per_feature(op: Op, operand: Array, *vectors: Array) -> list[Array]:
    return [vector.reshape(-1, *[1] * (operand.ndim - op.get("feature_index") - 1)) for vector in vectors]


def _other_dimensions(op: Op, operand: Array) -> tuple[int, ...]:
    return tuple(d for d in range(operand.ndim) if d != op.get("feature_index"))


@arithmetic("batch_norm_inference")
def batch_norm_inference(op: Op, operand: Array, scale: Array, offset: Array, mean: Array, variance: Array) -> Any:
    scale, offset, mean, variance = _per_feature(op, operand, scale, offset, mean, variance)
    return scale * ((operand - mean) / np.sqrt(variance + op.get("epsilon"))) + offset


@arithmetic("batch_norm_training")
def batch_norm_training(op: Op, operand: Array, scale: Array, offset: Array) -> tuple[Array, ...]:
    operand, axes = as_double(operand), _other_dimensions(op, operand)
    count = np.float64(operand.size) / len(scale)
    mean = operand.sum(axes) / count
    variance = np.square(operand - _per_feature(op, operand, mean)[0]).sum(axes) / count
    return batch_norm_inference(op, operand, scale, offset, mean, variance), mean, variance


@arithmetic("batch_norm_grad")
def batch_norm_grad(
    op: Op, operand: Array, scale: Array, mean: Array, variance: Array, grad_output: Array
) -> tuple[Array, ...]:
    operand, grad_output, axes = as_double(operand), as_double(grad_output), _other_dimensions(op, operand)
    count = np.float64(operand.size) / len(scale)
    scale, mean, variance = _per_feature(op, operand, scale, mean, as_double(variance))
    stddev = np.sqrt(variance + op.get("epsilon"))
    normalized = (operand - mean) / stddev
    grad_scale, grad_offset = (grad_output * normalized).sum(axes), grad_output.sum(axes)
    along_scale, along_offset = _per_feature(op, operand, grad_scale, grad_offset)
    return scale / stddev * (grad_output - (along_offset + normalized * along_scale) / count), grad_scale, grad_offset


@arithmetic("rng")
def rng(op: Op, a: Array, b: Array, shape: Array) -> Any:
    """Seeded by the op's place, so that a run can be repeated."""
    generator, sizes = np.random.default_rng(op.location.offset), checked_shape(integers(shape))
    if op.get("rng_distribution") == "NORMAL":
        return a + b * generator.standard_normal(sizes)
    if not a < b:
        raise RunError(f"the interval from {a} to {b} is empty")
    if a.dtype.kind == "f":
        return np.minimum((a + (b - a) * generator.random(sizes)).astype(a.dtype), np.nextafter(b, a))
    return generator.integers(int(a), int(b), sizes, a.dtype)


@structural("rng_bit_generator")
def rng_bit_generator(scope: Scope, op: Op, operands: Sequence[Array]) -> list[Array]:
    """The specification asks only that the bits be a function of the state."""
    (state,) = operands
    state_type, output = map(type_of, op.outputs)
    generator = np.random.Philox(list(integers(to_bits(state, state_type.stored.bits))))
    return [
        from_bits(generator.random_raw(shape) >> np.uint64(64 - type.stored.bits), type.stored)
        for type, shape in ((state_type, state.shape), (output, checked_shape(output.shape)))
    ]
