"""MLIR bytecode and StableHLO's portable artifacts, through the MLIR that JAX carries."""

from __future__ import annotations

from typing import Any

import jax
from jax.extend.mlir import deserialize_portable_artifact, ir, serialize_portable_artifact
from jax.extend.mlir.dialects import stablehlo
from jax.extend.mlir.passmanager import PassManager
from jax.interpreters.mlir import make_ir_context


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


def to_artifact(text: str) -> bytes:
    """The portable artifact of a program, for the same readers as one that `jax.export` makes."""
    version = stablehlo.get_version_from_compatibility_requirement(stablehlo.StablehloCompatibilityRequirement.WEEK_4)
    try:
        with _context():
            return bytes(serialize_portable_artifact(ir.Module.parse(text), version, True))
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
    return str(diagnostics[0].message if diagnostics else error).partition("\n")[0][:300]
