"""The composites and custom calls that carry their own parameters: those of qwix, XLA and torch_xla."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import DictAttr, StringAttr
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.ir import Op, Value, producer, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.syntax import parse_attribute
from qdq_passes.rewriting import Builder, Declined, Pattern
from qdq_passes.rewriting.constants import build_constant
from qdq_passes.transforms.importer.parameters import OTHER, read_type

# Whether each one takes floats, and whether it gives floats. The other side holds stored integers.
_SPELLINGS = {
    "quant.fake_quant": (True, True),
    "quant.quantize": (True, False),
    "quant.dequantize": (False, True),
    "mhlo.uniform_quantize": (True, False),
    "mhlo.uniform_dequantize": (False, True),
}


class DropMark(Pattern[hlo.CustomCallOp]):
    """litert-torch brackets what is to become a composite with these identities."""

    root = hlo.CustomCallOp

    def match(self, op: hlo.CustomCallOp) -> Declined | None:
        if op.call_target_name.data != "mark_tensor":
            return OTHER
        is_identity = [value.type for value in op.inputs] == [value.type for value in op.outputs]
        return None if is_identity else Declined("its results are not of the types of its operands")

    def rewrite(self, op: hlo.CustomCallOp, found: None, build: Builder) -> tuple[Value, ...]:
        return op.inputs


class ImportCall(Pattern[Op]):
    """Where a producer holds plain integers, a bitcast joins them to the quantized type, so no signature changes."""

    root = (hlo.CompositeOp, hlo.CustomCallOp)

    def match(self, op: Op) -> QuantizedType | Declined:
        if _name(op) not in _SPELLINGS:
            return OTHER
        try:
            return _element(op)
        except Error as error:
            return Declined(error.message)

    def rewrite(self, op: Op, found: QuantizedType, build: Builder) -> Value:
        takes_floats, gives_floats = _SPELLINGS[_name(op)]
        data, result = op.inputs[-1], type_of(op.output)
        type = type_of(data).with_element(found)
        stored = build.make(hlo.UniformQuantizeOp, [data], type).value if takes_floats else _retyped(data, type, build)
        op.attributes.pop("mhlo.backend_config", None)
        return (
            build.make(hlo.UniformDequantizeOp, [stored], result).value
            if gives_floats
            else _retyped(stored, result, build)
        )


def _name(op: Op) -> str:
    name: str = op.get("name" if isinstance(op, hlo.CompositeOp) else "call_target_name")
    return name


def _element(op: Op) -> QuantizedType:
    takes_floats, gives_floats = _SPELLINGS[_name(op)]
    if not op.inputs or len(op.outputs) != 1:
        raise Error("it must have an operand and one result")
    if len(op.inputs) > 1 and not (takes_floats and gives_floats):  # qwix passes its parameters again, data last
        raise Error("its parameters are operands, so they may be computed at run time")
    source, result = op.inputs[-1].type, op.output.type
    if not isinstance(source, TensorType) or not isinstance(result, TensorType) or source.shape != result.shape:
        raise Error("its data and its result are not tensors of one shape")
    real, other = (source, result) if takes_floats else (result, source)
    if not real.stored.is_float or (takes_floats and gives_floats and source is not result):
        raise Error(f"it goes from {source.element} to {result.element}")
    if takes_floats and gives_floats:
        return read_type(_attributes(op), real, None)
    element = read_type(_attributes(op), real, other.stored)
    if not other.stored.is_integer or other.stored.bits != element.bits:
        raise Error(f"its {other.element} tensor cannot hold {element.storage} storage")
    return element


def _attributes(op: Op) -> Mapping[str, Any]:
    if isinstance(op, hlo.CompositeOp):
        attributes: Mapping[str, Any] = op.get("composite_attributes", {})
        return attributes
    config = op.attributes.get("mhlo.backend_config", op.properties.get("backend_config"))
    if isinstance(config, StringAttr) and config.data:
        config = parse_attribute(config.data)
    if not isinstance(config, DictAttr):
        raise Error("its backend_config is not a dictionary")
    return config.data


def _retyped(value: Value, type: TensorType, build: Builder) -> Value:
    """The same stored integers under another type."""
    source = producer(value)
    if isinstance(source, hlo.BitcastConvertOp) and type_of(source.operand).shape == type.shape:
        value = source.operand
    if value.type is type:
        return value
    if isinstance(source, hlo.ConstantOp):
        return build_constant(build, source.array, type)
    return build.make(hlo.BitcastConvertOp, [value], type).value
