"""Inputs that make the sum of a dot or convolution as large as it can be."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from qdq.checker.inputs import Domain
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.interpreter.elements import load
from qdq_dialect.ir import Value, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction


def largest_sums(module: ModuleOp, name: str, domains: Sequence[Domain]) -> Iterator[list[Array]]:
    """An argument is at one limit where the heaviest channel has positive weights, and at the other elsewhere."""
    products: list[Any] = [op for op in walk(module.functions[name]) if isinstance(op, Contraction)]
    if not products:
        return
    product, operands = products[0], dict[Value, Array]()
    arguments = [domain.filled(domain.high) for domain in domains]

    def observe(value: Value, array: Array) -> None:
        if value in product.inputs:
            operands[value] = load(array, type_of(value)).astype(np.float64)

    Interpreter(module).run(name, arguments, observe)
    if not all(value in operands and operands[value].size for value in product.inputs):
        return
    lhs, rhs = (operands[value] for value in product.inputs)
    if isinstance(product, hlo.ConvolutionOp):
        patterns = [_under_kernel(product, lhs.shape, rhs)]
    else:
        left_batch, right_batch, left, right = product.dimensions
        patterns = [
            _facing(lhs.shape, left_batch + left, rhs, right_batch + right),
            _facing(rhs.shape, right_batch + right, lhs, left_batch + left),
        ]
    for weights in patterns:
        fitting = [i for i, d in enumerate(domains) if d.example.shape == weights.shape and not d.is_fixed]
        for index, sign in itertools.product(fitting[:1], (1, -1)):
            chosen = domains[index]
            extreme = chosen.filled(np.where(sign * weights > 0, chosen.high, chosen.low))
            yield [*arguments[:index], extreme, *arguments[index + 1 :]]


def _heaviest(columns: Array) -> Array:
    """Of the last axis. Scales differ by channel, so each is measured against its own greatest weight."""
    sizes = np.abs(columns.reshape(-1, columns.shape[-1]))
    return np.asarray(columns[..., np.argmax(sizes.sum(0) / np.maximum(sizes.max(0), 1e-300))])


def _facing(shape: tuple[int, ...], shared: Sequence[int], weights: Array, weights_shared: Sequence[int]) -> Array:
    """For each element of one operand of a dot, the weight that it meets."""
    moved = np.moveaxis(weights, weights_shared, range(len(shared)))
    column = _heaviest(moved.reshape(*moved.shape[: len(shared)], -1))
    padded = column.reshape(column.shape + (1,) * (len(shape) - len(shared)))
    return np.broadcast_to(np.moveaxis(padded, range(len(shared)), shared), shape)


def _under_kernel(op: hlo.ConvolutionOp, shape: tuple[int, ...], kernel: Array) -> Array:
    """The kernel tiled over the input, in step with the first window that has no padding before it."""
    numbers, window = op.dimension_numbers.data, op.window
    kernel_order = (*numbers.kernel_spatial_dimensions, *numbers[3:5])
    column = _heaviest(kernel.transpose(kernel_order))
    taps = []
    for d, dimension in enumerate(numbers.input_spatial_dimensions):
        start = -window.padding[d][0] % window.strides[d]
        tap = (np.arange(shape[dimension]) * window.base_dilations[d] - start) // window.window_dilations[d]
        taps.append((~tap if window.reversal[d] else tap) % column.shape[d])
    taps.append(np.arange(shape[numbers.input_feature_dimension]) % column.shape[-1])
    order = (numbers.input_batch_dimension, *numbers.input_spatial_dimensions, numbers.input_feature_dimension)
    return np.broadcast_to(column[np.ix_(*taps)][None].transpose(np.argsort(order)), shape)
