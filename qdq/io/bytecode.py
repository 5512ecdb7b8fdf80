"""MLIR bytecode and StableHLO's portable artifacts, through the MLIR that JAX carries."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import deserialize_portable_artifact, ir, serialize_portable_artifact
from jax.extend.mlir.dialects import stablehlo
from jax.extend.mlir.passmanager import PassManager
from jax.interpreters.mlir import make_ir_context

from qdq.wording import first_lines
from qdq_dialect import syntax
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import walk
from qdq_dialect.syntax.weights import CONSTANT_OPS, constant_values, large_constants


class Unreadable(Exception):
    """JAX refused the bytes or the text. The message is its reason."""


def unpack_export(data: bytes) -> bytes:
    """The module inside what `Exported.serialize` gave."""
    try:
        return bytes(jax.export.deserialize(bytearray(data)).mlir_module_serialized)
    except Exception as error:  # flatbuffers checks nothing, so a damaged file can raise anything
        raise Unreadable(_first_line(error)) from None


def to_text(bytecode: bytes) -> str:
    try:
        with _context():
            module = ir.Module.parse(bytecode)
            if any(op.name.startswith("vhlo.") for op in (view.operation for view in module.body)):
                module = deserialize_portable_artifact(bytecode)
            return str(module.operation.get_asm(enable_debug_info=True))
    except (ir.MLIRError, RuntimeError, ValueError) as error:
        raise Unreadable(_first_line(error)) from None


def to_bytecode(module: ModuleOp) -> bytes:
    """For the MLIR in this process."""
    with _as_mlir(module) as parsed:
        stream = io.BytesIO()
        parsed.operation.write_bytecode(stream)
        return stream.getvalue()


def to_artifact(module: ModuleOp) -> bytes:
    """The portable artifact of a program, for the same readers as one that `jax.export` makes."""
    version = stablehlo.get_version_from_compatibility_requirement(stablehlo.StablehloCompatibilityRequirement.WEEK_4)
    with _as_mlir(module) as parsed:
        return bytes(serialize_portable_artifact(parsed, version, True))


@contextmanager
def _as_mlir(module: ModuleOp) -> Iterator[Any]:
    """MLIR parses the text without the weights, and is then handed their buffers."""
    if any(op.name.startswith("tosa.") for op in walk(module)):
        raise Unreadable("it is TOSA, which only the interpreter and Arm's tools take, as text")
    spellings = {id(value): f"dense_resource<weights> : {value.type}" for value in large_constants(module)}
    # Constants are paired by their order, as MLIR's bindings cannot read a complex one.
    values = iter(constant_values(module))

    def fill(op: Any) -> Any:
        if op.name in CONSTANT_OPS and id(weights := next(values)) in spellings:
            assert isinstance(weights, DenseAttr)
            data, type = np.frombuffer(weights.data, np.uint8), ir.Type.parse(str(weights.type))
            op.attributes["value"] = ir.DenseElementsAttr.get(data, type=type)
        return ir.WalkResult.ADVANCE

    try:
        with _context(), ir.Location.unknown():
            parsed = ir.Module.parse(syntax.to_text(module, spellings=spellings))
            parsed.operation.walk(fill)
            yield parsed
    except (ir.MLIRError, RuntimeError, ValueError) as error:
        raise Unreadable(_first_line(error)) from None


def _context() -> Any:
    """JAX does not register the `quant` dialect, but the VHLO passes load it as one that they depend on."""
    context = make_ir_context()
    stablehlo.register_stablehlo_passes()
    pipeline = PassManager.parse("builtin.module(stablehlo-legalize-to-vhlo,vhlo-legalize-to-stablehlo)", context)
    pipeline.run(ir.Module.parse("", context).operation)
    return context


def _first_line(error: Exception) -> str:
    diagnostics = getattr(error, "error_diagnostics", None)
    return first_lines(Exception(diagnostics[0].message) if diagnostics else error, lines=1)
