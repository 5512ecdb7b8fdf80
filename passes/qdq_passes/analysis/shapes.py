"""Which ops compute shapes, and not data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import CallOp, FuncOp
from qdq_dialect.builtin.module import ModuleOp, UnknownOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.fused import BlockOp, FusedOp
from qdq_dialect.ir import Op, Value, blocks_of, producer, terminator, walk
from qdq_dialect.stablehlo.constant_values import SMALL
from qdq_dialect.stablehlo.traits import SumsProducts
from qdq_passes.analysis.calls import is_entry, modules_in, symbols_in
from qdq_passes.analysis.flow import passed_on
from qdq_passes.analysis.graphs import reachable, reversed_edges

# The first operand that is a shape. Those after it are shapes too.
_FIRST_SHAPE_OPERAND: dict[type[Op], int] = {
    hlo.DynamicIotaOp: 0,
    **dict.fromkeys((hlo.DynamicBroadcastInDimOp, hlo.DynamicReshapeOp), 1),
    **dict.fromkeys((hlo.RealDynamicSliceOp, hlo.SetDimensionSizeOp), 1),
    **dict.fromkeys((hlo.DynamicPadOp, hlo.DynamicGatherOp, hlo.DynamicConvOp, hlo.RngOp), 2),
}
_SIZE_READERS = ("stablehlo.get_dimension_size", "shape.shape_of", "tensor.dim")


def shape_operands(op: Op) -> Sequence[int]:
    """The indices of the operands that only give sizes."""
    if not isinstance(op, hlo.CustomCallOp):
        first = _FIRST_SHAPE_OPERAND.get(type(op), len(op.inputs))
        return range(first, len(op.inputs))
    if is_assertion(op):
        return range(len(op.inputs))
    indices = op.attributes.get("indices_of_shape_operands")
    return list(indices.array.flat) if isinstance(indices, DenseAttr) else ()


class ShapeAnalysis:
    """An op is a shape op if it computes only on dimension sizes and small constants, or serves only as a shape.

    Both are decided by reachability in the data-flow graph, which also leads through calls, loops and branches.
    A constant is no shape op, since it computes nothing and data may share it.
    """

    def __init__(self, module: ModuleOp) -> None:
        self._flows: dict[Value, list[Value]] = defaultdict(list)
        self._sizes: list[Value] = []
        self._data: list[Value] = []
        self._used_as_shape: list[Value] = []
        self._used_as_data: list[Value] = []
        self._candidates: list[Op] = []
        self._shape_ops: set[Op] = set()
        for scope in modules_in(module):
            functions = scope.functions
            for function in functions.values():
                self._add_function(function, functions)
        self._solve()

    def is_shape_op(self, op: Op) -> bool:
        return op in self._shape_ops

    def is_shape(self, value: Value) -> bool:
        """Whether `value` is made of sizes or serves only as a shape. It may be an argument or a constant."""
        return value in self._shapes

    def _add_function(self, function: FuncOp, functions: dict[str, FuncOp]) -> None:
        """Add the values of `function` to the data-flow graph."""
        if is_entry(function):
            self._mark_regions_as_data(function)
        for op in walk(function):
            if op is function or op.IS_TERMINATOR:
                continue
            pairs = passed_on(op, functions)
            if pairs is not None:
                for source, target in pairs:
                    self._flows[source].append(target)
                self._used_as_data.extend(_conditions(op))
            else:
                self._mark_regions_as_data(op)
                self._add_computation(op)
                if isinstance(op, hlo.CustomCallOp | UnknownOp):
                    for name in filter(functions.__contains__, symbols_in(op)):
                        self._mark_regions_as_data(functions[name])

    def _mark_regions_as_data(self, op: Op) -> None:
        """Take what the regions of `op` receive and return for data, since the flow into them is not followed."""
        for block in blocks_of(op):
            self._data.extend(block.args)
            if block.last_op is not None:
                self._used_as_data.extend(terminator(block).inputs)

    def _add_computation(self, op: Op) -> None:
        """Add an op that computes its results, where others forward their operands."""
        shapes = shape_operands(op)
        self._used_as_shape.extend(operand for index, operand in enumerate(op.inputs) if index in shapes)
        operands = [operand for index, operand in enumerate(op.inputs) if index not in shapes]
        if op.name in _SIZE_READERS or is_assertion(op):
            self._shape_ops.add(op)
            self._sizes.extend(op.outputs)
            self._used_as_data.extend(operands)
        elif _is_always_data(op):
            self._data.extend(op.outputs)
            self._used_as_data.extend(operands)
        else:
            for operand in operands:
                self._flows[operand].extend(op.outputs)
            if shapes or not all(map(_is_shape_sized, op.outputs)):  # merely sized by a shape, or too large to be one
                self._data.extend(op.outputs)
            if not isinstance(op, hlo.ConstantOp):
                self._candidates.append(op)

    def _solve(self) -> None:
        """Find the shapes: forwards from the ops that read sizes, then backwards from the shape operands."""
        made_of_sizes = reachable(self._sizes, self._flows) - reachable(self._data, self._flows)
        size_arithmetic = [op for op in self._candidates if op.outputs and made_of_sizes.issuperset(op.outputs)]
        size_operands = [operand for op in size_arithmetic for operand in op.inputs]

        # What is made of sizes is a shape whatever it goes on to serve, so the backward searches stop there.
        predecessors = reversed_edges(self._flows)
        sources = {value: found for value, found in predecessors.items() if value not in made_of_sizes}
        serve_shapes = reachable(self._used_as_shape + size_operands, sources)
        serve_data = reachable(self._used_as_data, sources)

        self._shapes = made_of_sizes | (serve_shapes - serve_data)
        self._shape_ops.update(filter(self._gives_only_shapes, self._candidates))

    def _gives_only_shapes(self, op: Op) -> bool:
        """Whether a result of `op` is a shape, and each other one is a shape or unused."""
        if self._shapes.isdisjoint(op.outputs):
            return False
        return all(result in self._shapes or result.first_use is None for result in op.outputs)


def _conditions(op: Op) -> Sequence[Value]:
    """The values that steer a loop or a branch."""
    if isinstance(op, hlo.WhileOp):
        return terminator(op.cond.block).inputs
    return op.inputs if isinstance(op, hlo.IfOp | hlo.CaseOp) else ()


def is_assertion(op: Op) -> bool:
    return isinstance(op, hlo.CustomCallOp) and op.call_target_name.data == "shape_assertion"


def _is_shape_sized(value: Value) -> bool:
    """Whether `value` is small enough to be a shape. One of another dialect's type, such as `index`, always is."""
    type = value.type
    return not isinstance(type, TensorType) or (type.is_static and type.size <= SMALL)


def _is_always_data(op: Op) -> bool:
    if op.has_effects or isinstance(op, (SumsProducts, FusedOp, BlockOp, hlo.CustomCallOp, hlo.CompositeOp, CallOp)):
        return True
    return any(value.type.has_quantized for value in op.inputs + op.outputs) or any(map(_is_weight, op.inputs))


def _is_weight(value: Value) -> bool:
    op = producer(value)
    if isinstance(op, hlo.UniformDequantizeOp):
        return isinstance(producer(op.operand), hlo.ConstantOp)
    return isinstance(op, hlo.ConstantOp) and not _is_shape_sized(value) and not op.value.is_splat
