"""Calls of what is defined elsewhere: composites and custom calls."""

import re
from collections.abc import Mapping, Sequence

from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)

from qdq_dialect.builtin.attributes import ArrayAttr, BoolAttr, DictAttr, IntAttr, StringAttr, SymbolRef
from qdq_dialect.builtin.constraints import Kind, array_of
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import check_call
from qdq_dialect.builtin.types import Shape, TensorType, TupleType, leaves, spell_types
from qdq_dialect.core.attribute_base import Attr, Type
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import Op
from qdq_dialect.stablehlo import checks, kinds, records
from qdq_dialect.stablehlo.checks import Ints
from qdq_dialect.stablehlo.kinds import (
    I32,
)
from qdq_dialect.stablehlo.opaque import buffered_tensor, is_unranked

_COMPOSITE_NAME = re.compile(r"[a-zA-Z]\w*(\.[\w$]+)+", re.ASCII)
_COMPOSED = kinds.one_of("a tensor, a token or a tuple", kinds.TENSOR_OR_TOKEN.accepts, kinds.TUPLE.accepts)
_LAYOUTS = array_of(
    "vectors of index",
    lambda attr: isinstance(attr, DenseAttr) and (attr.type.rank, str(attr.type.element)) == (1, "index"),
)
_TYPED_FFI = 4
_BUFFER_CALLS = {"CreateBuffer": ([], [True]), "Pin": ([False], [True]), "Unpin": ([True], [False])}
"""Whether each operand, and each result, is a buffer."""


@irdl_op_definition
class CompositeOp(Op):
    name = "stablehlo.composite"

    sources = var_operand_def(_COMPOSED)
    result = var_result_def(_COMPOSED)
    composite_regions = var_region_def()
    composite_name = prop_def(StringAttr, prop_name="name")
    composite_attributes = opt_prop_def(DictAttr)
    decomposition = prop_def(SymbolRef)
    version = opt_prop_def(I32)

    def check(self) -> None:
        if not _COMPOSITE_NAME.fullmatch(self.composite_name.data):
            raise self.fault("C1", f"{self.composite_name} is not a name of the form namespace.op")

    def check_symbols(self, symbols: Mapping[str, Op]) -> None:
        check_call(self, self.decomposition.data, symbols, ("C2", "C3", "C4"))


@irdl_op_definition
class CustomCallOp(Op):
    name = "stablehlo.custom_call"

    sources = var_operand_def(kinds.CUSTOM_VALUE)
    result = var_result_def(kinds.CUSTOM_VALUE)
    call_target_name = prop_def(StringAttr)
    has_side_effect = opt_prop_def(BoolAttr)
    backend_config = opt_prop_def(Attr)
    api_version = opt_prop_def(
        Kind(IntAttr, "an i32 from 0 to 4", lambda a: a.type is i32 and 0 <= a.data <= _TYPED_FFI)
    )
    called_computations = opt_prop_def(array_of("symbols", lambda attr: isinstance(attr, SymbolRef)))
    operand_layouts = opt_prop_def(_LAYOUTS)
    result_layouts = opt_prop_def(_LAYOUTS)
    result_tilings = opt_prop_def(array_of("arrays of vectors of index", _LAYOUTS.accepts))
    output_operand_aliases = opt_prop_def(array_of("aliases", records.ALIAS.accepts))

    @property
    def has_effects(self) -> bool:
        """A `check.*` call has one, though upstream's tests often leave that unsaid."""
        return bool(self.get("has_side_effect", False)) or self.call_target_name.data.startswith("check.")

    def check(self) -> None:
        operands, results = [value.type for value in self.inputs], [value.type for value in self.outputs]
        output = results[0] if len(results) == 1 else TupleType(results)
        is_typed = self.get("api_version") == _TYPED_FFI
        config_class, noun = (DictAttr, "dictionary") if is_typed else (StringAttr, "string")
        if self.backend_config is not None and not isinstance(self.backend_config, config_class):
            raise self.fault("", f"backend_config must be a {noun} in this api_version")
        if self.operand_layouts is not None and self.result_layouts is not None:
            self._check_layouts(self.operand_layouts, operands)
            self._check_layouts(self.result_layouts, output.types if isinstance(output, TupleType) else results)
        elif self.operand_layouts is not self.result_layouts:
            raise self.fault("", "operand_layouts and result_layouts go together")
        aliased = self._check_aliases(operands, output)
        if self.call_target_name.data in _BUFFER_CALLS:
            self._check_buffer_call(operands, results)
            return
        buffers = [leaf for leaf in leaves(output) if kinds.is_buffer(leaf)]
        if not len(buffers) == len(aliased) == len(set(aliased)):
            raise self.fault("", "each buffer among the results must alias one operand")

    def _check_layouts(self, layouts: ArrayAttr, types: Sequence[Type]) -> None:
        checks.check_count(self, "", "a list of layouts", layouts.data, len(types))
        for layout, type in zip(layouts.data, types, strict=True):
            assert isinstance(layout, DenseAttr)
            rank = layout.type.size if is_unranked(type) else type.rank if isinstance(type, TensorType) else 0
            if isinstance(type, TupleType) or layout.type.size != rank or sorted(layout.array) != list(range(rank)):
                raise self.fault("", f"{layout} is not a layout of {type}")

    def _check_aliases(self, operands: Sequence[Type], output: Type) -> list[Shape]:
        """Return where the output has a buffer that is aliased."""
        buffers = []
        for alias in self.get("output_operand_aliases", ()):
            output_path, operand_path = records.paths_of(alias)
            source, target = self._part(TupleType(operands), operand_path), self._part(output, output_path)
            if source is not target:
                raise self.fault("", f"a result of {target} cannot alias an operand of {source}")
            if kinds.is_buffer(target):
                buffers.append(output_path)
        return buffers

    def _part(self, type: Type, path: Ints) -> Type:
        for index in path:
            if not (isinstance(type, TupleType) and 0 <= index < len(type.types)):
                raise self.fault("", f"an alias names part {index} of {type}")
            type = type.types[index]
        return type

    def _check_buffer_call(self, operands: Sequence[Type], results: Sequence[Type]) -> None:
        target = self.call_target_name.data
        tensors = [buffered_tensor(type) or type for type in (*operands, *results)]
        are_buffers = [*map(kinds.is_buffer, operands)], [*map(kinds.is_buffer, results)]
        if are_buffers != _BUFFER_CALLS[target] or not checks.types_agree(tensors[0], tensors[-1]):
            raise self.fault("", f"{target} cannot take {spell_types(operands)} and give {spell_types(results)}")
