"""The ops of MLIR's `quant` dialect. Unlike StableHLO's, they also take scalars and unranked tensors."""

import re
from typing import ClassVar, NamedTuple

from xdsl.irdl import irdl_op_definition, operand_def, result_def

from qdq_dialect.builtin.constraints import Kind
from qdq_dialect.builtin.sub_channel import SubChannelTensorType, SubChannelType
from qdq_dialect.builtin.types import OpaqueType, TensorType, spell_sizes
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.scalars import FLOATS
from qdq_dialect.ir import Op
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.conversion import BitcastConvertOp, UniformDequantizeOp, UniformQuantizeOp
from qdq_dialect.stablehlo.kinds import ANY_TENSOR

# Unranked tensors, and `!quant.any` and `!quant.calibrated`, are opaque types, so their parts are read from their text.
_TENSOR = re.compile(r"tensor<((?:[*?\d]+x)*)(.*)>")
_SIGNLESS = re.compile(r"i\d+")
_PARAMETERS = re.compile(r"!quant\.\w+<\s*(?:(?P<storage>[su]?i?\d+)\s*(?:<[^>]*>)?\s*:?)?\s*(?P<expressed>\w+)?")


class _Parts(NamedTuple):
    sizes: str | None
    """Such as `2x?x` or `*x`; `None` for a scalar."""
    element: str


def _parts(type: Type) -> _Parts:
    if isinstance(type, TensorType):
        return _Parts(spell_sizes(type.shape), str(type.element))
    found = _TENSOR.fullmatch(str(type)) if isinstance(type, OpaqueType) else None
    return _Parts(found[1], found[2]) if found else _Parts(None, str(type))


def _is_quantized(type: Type) -> bool:
    return _PARAMETERS.match(_parts(type).element) is not None


def _parameter(type: Type, name: str) -> str:
    """The spelling of the `storage` or the `expressed` type of a quantized one."""
    found = _PARAMETERS.match(_parts(type).element)
    return (found and found[name]) or "none"


_FLOAT = Kind(Type, "a float or a tensor of floats", lambda type: _parts(type).element in FLOATS)
_QUANTIZED = Kind(Type, "a quantized scalar or tensor", _is_quantized)
_STORED = Kind(
    Type,
    "a scalar or a tensor of signless integers or of a quantized type",
    lambda type: _is_quantized(type) or _SIGNLESS.fullmatch(_parts(type).element) is not None,
)


class CastOp(Op):
    """Takes one value to or from a quantized type of the same shape."""

    COUNTERPART: ClassVar[type[Op]]
    """The op of StableHLO that does the same to a ranked tensor."""

    def check(self) -> None:
        source, result = self.inputs[0].type, self.output.type
        if _parts(source).sizes != _parts(result).sizes:
            raise self.fault("", f"{source} and {result} must both be scalars, or tensors of one shape")
        quantized, plain = (source, result) if _is_quantized(source) else (result, source)
        self._check_elements(quantized, plain)
        if isinstance(quantized, TensorType):
            quantized.check_quantized_axis()
        elif isinstance(quantized, SubChannelTensorType):
            quantized.check_blocks()
        elif isinstance(quantized, SubChannelType) or (isinstance(quantized, QuantizedType) and quantized.is_per_axis):
            raise self.fault("", "a scalar cannot be quantized per axis")

    def why_outside_stablehlo(self) -> str | None:
        """Why StableHLO has no op for these types, if it has none."""
        for type in (self.inputs[0].type, self.output.type):
            try:
                if not ANY_TENSOR.accepts(type):
                    return "StableHLO has only ranked tensors, of uniform quantized types"
            except VerifyError as error:
                return f"StableHLO has no such {error.message}"
        return None

    def _check_elements(self, quantized: Type, plain: Type) -> None:
        expressed, element = _parameter(quantized, "expressed"), _parts(plain).element
        if expressed != element:
            raise self.fault("", f"the quantized type is expressed in {expressed}, not in {element}")


@irdl_op_definition
class QuantizeCastOp(CastOp):
    """MLIR leaves its rounding open. We round as `stablehlo.uniform_quantize` does."""

    name = "quant.qcast"
    COUNTERPART: ClassVar[type[Op]] = UniformQuantizeOp

    input = operand_def(_FLOAT)
    result = result_def(_QUANTIZED)


@irdl_op_definition
class DequantizeCastOp(CastOp):
    name = "quant.dcast"
    COUNTERPART: ClassVar[type[Op]] = UniformDequantizeOp

    input = operand_def(_QUANTIZED)
    result = result_def(_FLOAT)


@irdl_op_definition
class StorageCastOp(CastOp):
    """The same bits, as a quantized value or as its stored integers. Those of `u8` storage are an `i8`."""

    name = "quant.scast"
    COUNTERPART: ClassVar[type[Op]] = BitcastConvertOp

    input = operand_def(_STORED)
    result = result_def(_STORED)

    def _check_elements(self, quantized: Type, plain: Type) -> None:
        if _is_quantized(quantized) == _is_quantized(plain):
            raise self.fault("", "one of the operand and the result must be quantized, and the other an integer")
        # MLIR has no cast for storage spelled `ui8`. It is the spelling that we write, so we take it as we take `u8`.
        storage, element = _parameter(quantized, "storage"), _parts(plain).element
        if f"i{storage.removeprefix('u').removeprefix('i')}" != element:
            raise self.fault("", f"the quantized type is stored in {storage}, not in {element}")
