"""The composites and custom calls that carry their own parameters: those of qwix, XLA and torch_xla."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Attribute

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import DictAttr, StringAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.ir import Op, Value, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.syntax import parse_attribute
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.transforms.importer.blocks.composites import has_blocks
from qdq_passes.transforms.importer.casts import retyped
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION, Unconvertible, read_type


class _Spelling(NamedTuple):
    """Which sides of an op are floats. A side that is not holds stored integers."""

    takes_floats: bool
    gives_floats: bool


_QUANTIZE = _Spelling(takes_floats=True, gives_floats=False)
_DEQUANTIZE = _Spelling(takes_floats=False, gives_floats=True)
_FAKE_QUANTIZE = _Spelling(takes_floats=True, gives_floats=True)
_SPELLINGS = {
    "quant.fake_quant": _FAKE_QUANTIZE,
    "quant.quantize": _QUANTIZE,
    "quant.dequantize": _DEQUANTIZE,
    "mhlo.uniform_quantize": _QUANTIZE,
    "mhlo.uniform_dequantize": _DEQUANTIZE,
    "stablehlo.uniform_quantize": _QUANTIZE,  # the names of the two calls in older versions of torch_xla
    "stablehlo.uniform_dequantize": _DEQUANTIZE,
}


class DropMark(Pattern[hlo.CustomCallOp, None]):
    """Remove `mark_tensor`, an identity with which litert-torch brackets what is to become a composite."""

    root = hlo.CustomCallOp

    def match(self, op: hlo.CustomCallOp) -> Declined | None:
        if op.call_target_name.data != "mark_tensor":
            return NOT_QUANTIZATION
        is_identity = [value.type for value in op.inputs] == [value.type for value in op.outputs]
        return None if is_identity else Declined("its results are not of the types of its operands")

    def rewrite(self, op: hlo.CustomCallOp, found: None, build: Builder) -> tuple[Value, ...]:
        return op.inputs


class ImportCall(Pattern[Op, QuantizedType]):
    """Replace one of the `_SPELLINGS` by a quantize, a dequantize or both.

    Where a producer holds plain integers, a bitcast joins them to the quantized type, so no signature changes.
    """

    root = (hlo.CompositeOp, hlo.CustomCallOp)

    def match(self, op: Op) -> QuantizedType | Declined:
        if _name(op) not in _SPELLINGS or (isinstance(op, hlo.CompositeOp) and has_blocks(op)):
            return NOT_QUANTIZATION
        try:
            return _quantized_type(op)
        except Error as error:
            return Declined(error.message)

    def rewrite(self, op: Op, found: QuantizedType, build: Builder) -> Value:
        spelling = _SPELLINGS[_name(op)]
        data, result = op.inputs[-1], type_of(op.output)
        op.attributes.pop("mhlo.backend_config", None)  # or the new op would inherit it
        type = type_of(data).with_element(found)
        if spelling.takes_floats:
            stored = build.make(hlo.UniformQuantizeOp, [data], type).value
        else:
            stored = retyped(data, type, build)
        if spelling.gives_floats:
            return build.make(hlo.UniformDequantizeOp, [stored], result).value
        return retyped(stored, result, build)


def _name(op: Op) -> str:
    name: str = op.get("name" if isinstance(op, hlo.CompositeOp) else "call_target_name")
    return name


def _quantized_type(op: Op) -> QuantizedType:
    """The type that `op` quantizes to or dequantizes from. It raises an `Error` if there is none."""
    spelling = _SPELLINGS[_name(op)]
    is_fake = spelling is _FAKE_QUANTIZE
    if not op.inputs or len(op.outputs) != 1:
        raise Unconvertible("it must have an operand and one result")
    if len(op.inputs) > 1 and not is_fake:  # qwix passes its parameters again, data last
        raise Unconvertible("its parameters are operands, so they may be computed at run time")
    source, result = op.inputs[-1].type, op.output.type
    if not isinstance(source, TensorType) or not isinstance(result, TensorType) or source.shape != result.shape:
        raise Unconvertible("its data and its result are not tensors of one shape")
    real, other = (source, result) if spelling.takes_floats else (result, source)
    if not real.stored.is_float or (is_fake and source is not result):
        raise Unconvertible(f"it goes from {source.element} to {result.element}")
    if is_fake:
        return read_type(_attributes(op), real, None)
    element = read_type(_attributes(op), real, other.stored)
    if not other.stored.is_integer or other.stored.bits != element.bits:
        raise Unconvertible(f"its {other.element} tensor cannot hold {element.storage} storage")
    return element


def _attributes(op: Op) -> Mapping[str, Attribute]:
    """The dictionary in which a composite or a custom call keeps its parameters."""
    if isinstance(op, hlo.CompositeOp):
        attributes: Mapping[str, Attribute] = op.get("composite_attributes", {})
        return attributes
    config = op.attributes.get("mhlo.backend_config", op.properties.get("backend_config"))
    if isinstance(config, StringAttr) and config.data:
        config = parse_attribute(config.data)
    if not isinstance(config, DictAttr):
        raise Unconvertible("its backend_config is not a dictionary")
    return config.data
