"""Ops that apply a region to the elements of tensors."""

from xdsl.irdl import (
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    var_operand_def,
    var_result_def,
)

from qdq_dialect.builtin.attributes import BoolAttr, I64Array
from qdq_dialect.builtin.types import Element, Shape, TensorType, spell_types
from qdq_dialect.ir import Op, element_of, shape_of, type_of
from qdq_dialect.stablehlo import checks, regions, shapes
from qdq_dialect.stablehlo.attributes import (
    Window,
)
from qdq_dialect.stablehlo.checks import Ints
from qdq_dialect.stablehlo.kinds import (
    I64,
    I64_ELEMENTS,
    TENSOR,
)
from qdq_dialect.stablehlo.window import check_positive, check_window, window_of


class _ReducingOp(Op):
    sources = var_operand_def(TENSOR)
    init_values = var_operand_def(TENSOR)
    result = var_result_def(TENSOR)
    body = region_def()
    irdl_options = (SameVariadicOperandSize(),)

    def _check_count(self, label: str) -> None:
        if not 0 < len(self.sources) == len(self.outputs):
            raise self.fault(label, f"{len(self.sources)} inputs for {len(self.outputs)} results")

    def _check_body(self, label: str, sizes: Ints) -> list[Element]:
        elements, initial = [*map(element_of, self.sources)], [*map(type_of, self.init_values)]
        return regions.check_reducer(self, label, self.body, elements, initial, sizes)


def _check_window_dimensions(op: Op, rank: int) -> Shape:
    sizes: Shape = op.get("window_dimensions", ())
    checks.check_count(op, "C4", "window_dimensions", sizes, rank)
    check_positive(op, "C5", "window_dimensions", sizes)
    return sizes


@irdl_op_definition
class ReduceOp(_ReducingOp):
    name = "stablehlo.reduce"

    dimensions = prop_def(I64Array)

    def check(self) -> None:
        self._check_count("C3")
        checks.check_same_shapes(self, "C1", self.sources)
        source, dimensions = type_of(self.inputs[0]), self.dimensions.data
        checks.check_dimensions(self, "C4", dimensions, source.rank)
        checks.check_unique(self, "C5", dimensions)
        shape, limits = shapes.reduce(source.shape, dimensions), shapes.reduce(source.limits, dimensions)
        for index, element in enumerate(self._check_body("C6", shape)):
            checks.check_result(self, "C7", shape, limits=limits, index=index)
            checks.check_result(self, "C8", shape, element, index=index)


@irdl_op_definition
class ReduceWindowOp(_ReducingOp):
    name = "stablehlo.reduce_window"

    window_dimensions = prop_def(I64Array)
    window_strides = opt_prop_def(I64Array)
    base_dilations = opt_prop_def(I64Array)
    window_dilations = opt_prop_def(I64Array)
    padding = opt_prop_def(I64_ELEMENTS)

    @property
    def window(self) -> Window:
        return window_of(self, type_of(self.inputs[0]).rank)

    def check(self) -> None:
        self._check_count("C1")
        rank = len(checks.check_same_shapes(self, "C2", self.sources))
        sizes = _check_window_dimensions(self, rank)
        check_window(self, rank, "C12", {"window_strides": 6, "base_dilations": 8, "window_dilations": 10})
        for index, element in enumerate(self._check_body("C13", sizes)):
            source = type_of(self.inputs[index])
            shape, limits = (shapes.window(s, sizes, self.window) for s in (source.shape, source.limits))
            checks.check_result(self, "C15", shape, limits=limits, index=index)
            checks.check_result(self, "C16", shape, element, index=index)


@irdl_op_definition
class SelectAndScatterOp(Op):
    name = "stablehlo.select_and_scatter"

    operand = operand_def(TENSOR)
    source = operand_def(TENSOR)
    init_value = operand_def(TENSOR)
    result = result_def(TENSOR)
    select = region_def()
    scatter = region_def()
    window_dimensions = opt_prop_def(I64Array)
    window_strides = opt_prop_def(I64Array)
    padding = opt_prop_def(I64_ELEMENTS)

    @property
    def window(self) -> Window:
        return window_of(self, type_of(self.operand).rank)

    def check(self) -> None:
        operand, source = type_of(self.operand), type_of(self.source)
        if not regions.are_alike(operand.element, source.element):
            raise self.fault("C1", f"the element types {operand.element} and {source.element} differ")
        sizes = _check_window_dimensions(self, operand.rank)
        check_window(self, operand.rank, "C8", {"window_strides": 6})
        checks.check_shape(self, "C2", "source", source.shape, shapes.window(operand.shape, sizes, self.window))
        select = regions.signature_of(self, self.select)
        taken = regions.tensors(self, "C9", select.inputs)
        if len(taken) != 2 or not all(t.rank == 0 and regions.are_alike(t.element, operand.element) for t in taken):
            raise self.fault("C9", f"select takes {spell_types(taken)}, not two scalars of {operand.element}")
        regions.check_predicate(self, "C9", select)
        (element,) = regions.check_reducer(self, "C10", self.scatter, [source.element], [type_of(self.init_value)])
        checks.check_same_shapes(self, "C11", (self.operand, self.result))
        checks.check_result_like(self, "C12", self.operand, element)


@irdl_op_definition
class SortOp(Op):
    name = "stablehlo.sort"

    sources = var_operand_def(TENSOR)
    result = var_result_def(TENSOR)
    comparator = region_def()
    dimension = opt_prop_def(I64)
    is_stable = opt_prop_def(BoolAttr)

    def check(self) -> None:
        if not self.inputs:
            raise self.fault("C1", "there must be an operand")
        checks.check_types(self, "C2", "the results", [*map(type_of, self.outputs)], [*map(type_of, self.inputs)])
        rank = len(checks.check_same_shapes(self, "C3", (*self.inputs, *self.outputs)))
        dimension = self.get("dimension", -1)
        if not -rank <= dimension < rank:
            raise self.fault("C4", f"dimension {dimension} is outside [{-rank}, {rank})")
        signature = regions.signature_of(self, self.comparator)
        pairs = tuple(TensorType((), element_of(source)) for source in self.inputs for _ in range(2))
        if signature.inputs != pairs:
            raise self.fault("C5", f"the comparator takes {spell_types(signature.inputs)}, not {spell_types(pairs)}")
        regions.check_predicate(self, "C5", signature)


@irdl_op_definition
class MapOp(Op):
    name = "stablehlo.map"

    sources = var_operand_def(TENSOR)
    result = result_def(TENSOR)
    computation = region_def()
    dimensions = prop_def(I64Array)

    def check(self) -> None:
        if not self.inputs:
            raise self.fault("C2", "there must be an operand")
        rank = len(checks.check_same_shapes(self, "C1", (*self.inputs, self.result)))
        if self.dimensions.data != tuple(range(rank)):
            raise self.fault("C3", f"dimensions is {list(self.dimensions.data)}, not {list(range(rank))}")
        signature = regions.signature_of(self, self.computation)
        taken = [(type.shape, type.element) for type in regions.tensors(self, "C4", signature.inputs)]
        returned = regions.tensors(self, "C4", signature.outputs)
        if taken != [((), element_of(source)) for source in self.inputs] or [type.rank for type in returned] != [0]:
            raise self.fault("C4", f"the region must map an element of each operand to a scalar, but is {signature}")
        checks.check_result(self, "C4", shape_of(self.inputs[-1]), returned[0].element)
