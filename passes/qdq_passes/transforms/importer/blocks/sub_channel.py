"""MLIR's sub-channel types. A value of one becomes its stored integers, and each cast an op for blocks."""

from __future__ import annotations

from qdq_dialect.builtin.func import CallOp, FuncOp, ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.sub_channel import SubChannelTensorType
from qdq_dialect.builtin.types import FunctionType, TensorType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error
from qdq_dialect.fused import Blocks
from qdq_dialect.ir import Op, Value, blocks_of, erase, replace_uses, set_type, type_of, walk
from qdq_dialect.stablehlo.casts import CastOp, DequantizeCastOp, QuantizeCastOp
from qdq_dialect.verifier import verify_op
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.blocks.building import build_dequantize, build_quantize, constant_parameters
from qdq_passes.transforms.importer.casts import retyped


def import_sub_channel_types(module: ModuleOp) -> None:
    """Replace each such type. An op other than a cast, a call or a return that has one is an error."""
    found = {op: types for op in walk(module) if (types := _sub_channel_types(op))}
    for op in found:
        if not isinstance(op, CastOp | FuncOp | CallOp | ReturnOp):
            raise Error(f"{op.name} has a sub-channel type, which only quant's casts and functions may", op.location)
    for op in found:
        for value in (*op.outputs, *(argument for block in blocks_of(op) for argument in block.args)):
            set_type(value, _stored(value.type))
        if isinstance(op, FuncOp):
            inputs, outputs = op.signature.inputs, op.signature.outputs
            op.properties["function_type"] = FunctionType(map(_stored, inputs), map(_stored, outputs))
    for op, (type, *_) in found.items():
        if isinstance(op, CastOp):
            build = Builder(op)
            result = build.expr(_replacement(op, type, build)).cast(type_of(op.output)).value
            for made in build.created:
                verify_op(made)
            replace_uses(op.output, result)
            erase(op)


def _sub_channel_types(op: Op) -> list[SubChannelTensorType]:
    types = [value.type for value in (*op.inputs, *op.outputs)]
    if isinstance(op, FuncOp):
        types = [*op.signature.inputs, *op.signature.outputs]
    return [type for type in types if isinstance(type, SubChannelTensorType)]


def _stored(type: Type) -> Type:
    return TensorType(type.shape, type.element.listed.storage) if isinstance(type, SubChannelTensorType) else type


def _why_no_blocks(op: CastOp, type: SubChannelTensorType) -> str | None:
    """Why no op for blocks stands for a quantize or a dequantize of `type`, if none does."""
    listed = type.element.listed
    if listed.bits not in (2, 4, 8, 16):
        return f"its storage type is {listed.storage}, and integers in blocks have 2, 4, 8 or 16 bits"
    if isinstance(op, QuantizeCastOp) and not listed.storage_min <= 0 <= listed.storage_max:
        return f"its range, {listed.storage_min} to {listed.storage_max}, does not hold 0"
    return None


def _replacement(op: CastOp, type: SubChannelTensorType, build: Builder) -> Value:
    if not isinstance(op, QuantizeCastOp | DequantizeCastOp):
        return retyped(op.inputs[0], type_of(op.output), build)
    why = _why_no_blocks(op, type)
    if why:
        raise Error(f"{op.name} of a sub-channel type cannot be imported: {why}", op.location)
    listed, grid = type.element.listed, type.element.grid
    data = build.expr(op.inputs[0]).cast(type_of(op.inputs[0]).with_shape(type.sizes)).value
    scales, zero_points = constant_parameters(build, listed.scales.reshape(grid), listed.zero_points.reshape(grid))
    block_shape = tuple(type.element.block_sizes.get(dim, 1) for dim in range(len(grid)))
    blocks = Blocks(data, scales, zero_points, block_shape, type.sizes)
    if isinstance(op, DequantizeCastOp):
        return build_dequantize(build, blocks, listed.expressed)
    limits = listed.storage_min, listed.storage_max
    return build_quantize(build, data, blocks.parameters, block_shape, listed.storage, limits).stored
