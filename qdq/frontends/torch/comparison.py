"""Holding a converted program to what PyTorch computes, since torch-mlir converts some ops to other values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from qdq.frontends.torch.exporting import Call, results_of
from qdq.frontends.torch.signature import TorchSignature
from qdq.io.conforming import as_array
from qdq.metrics import Noise
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import Op, Value, producer


def first_difference(
    graph_module: Any, inputs: Sequence[Any], module: ModuleOp, arguments: Sequence[Any], nodes: Mapping[Op, Any]
) -> Any:
    """The first node that differs, if a result does. `inputs` are the graph's, and `arguments` those of `@main`."""
    interpreter, arrays = Interpreter(module), [as_array(tensor, "an example") for tensor in arguments]
    try:
        actual = interpreter.run("main", arrays)
    except Error:  # whoever runs it is told why
        return None
    with torch.no_grad():
        if not any(map(_differs, torch.fx.Interpreter(graph_module).run(*inputs), actual)):
            return None
        traced = torch.fx.Interpreter(graph_module, garbage_collect_values=False)
        traced.run(*inputs)
    is_wrong: dict[Any, bool] = {}

    def compare(value: Value, array: Array) -> None:
        """A node is right if the last of its ops that has its shape is."""
        node = nodes.get(producer(value))  # type: ignore[arg-type]
        expected = traced.env.get(node)
        expected = expected[0] if isinstance(expected, tuple | list) else expected
        if isinstance(expected, torch.Tensor) and expected.shape == array.shape:
            is_wrong[node] = _differs(expected, array)

    interpreter.run("main", arrays, compare)
    graph = graph_module.graph
    return next((node for node in graph.nodes if is_wrong.get(node)), graph.output_node())


def sizes_that_differ_at_one(
    source: Any, example: Call, tensors: Sequence[Any], signature: TorchSignature, run_graph: Callable[..., Any]
) -> set[Any]:
    """The dynamic sizes for which, at 1, the module computes other results than its graph.

    Tracing takes each to be 2 or more, and so notes no branch on `size > 1`. `tensors` are the graph's among `example`.
    """
    axes: dict[Any, list[tuple[Any, int]]] = defaultdict(list)
    for tensor, leaf in zip(tensors, signature.tensors, strict=True):
        for axis, size in enumerate(leaf.value.shape):
            if isinstance(size, torch.SymInt):
                axes[size.node.expr].append((tensor, axis))

    def differs_at_one(places: list[tuple[Any, int]]) -> bool:
        def cut(tensor: Any) -> Any:
            own = [axis for other, axis in places if other is tensor]
            return tensor[tuple(slice(1 if axis in own else None) for axis in range(tensor.dim()))].clone()

        try:
            expected = results_of(source, pytree.tree_map_only(torch.Tensor, cut, example))
            expected = [result.reshape(-1) for result in expected]  # `squeeze` changes the rank, and no value
        except Exception:  # the model itself takes no such size, so there is nothing to differ from
            return False
        try:
            with torch.no_grad():
                actual = [as_array(result, "a result").ravel() for result in run_graph(map(cut, tensors))]
        except Exception:
            return True
        return len(expected) != len(actual) or any(map(_differs, expected, actual))

    return {size for size, places in axes.items() if differs_at_one(places)}


def _differs(expected: Any, actual: Array) -> bool:
    """Another order of operations costs a few of the type's digits. A wrong op costs over half of them."""
    reference = as_array(expected, "a result")
    if reference.shape != actual.shape or not (expected.is_floating_point() or expected.is_complex()):
        return not np.array_equal(reference, actual)
    noise = Noise()
    noise.add(reference, actual)
    return bool(noise.noise > noise.signal * torch.finfo(expected.dtype).eps)
