"""The ops for blocks as composites, which is how a saved program has them. `docs/blocks.md` has the format."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import DictAttr, I64Array, IntAttr, SymbolRef
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.fused import BlockDequantizeOp, BlockOp, BlockQuantizeOp
from qdq_dialect.ir import Value, erase, region_of, replace_uses, types_of, walk
from qdq_dialect.verifier import verify_op
from qdq_passes.analysis.calls import module_around
from qdq_passes.rewriting import Builder, ConversionBuilder, Declined, Pattern
from qdq_passes.transforms.blocks.arithmetic import plain_form
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION

VERSION = 1
_KINDS: dict[str, type[BlockOp]] = {kind.name: kind for kind in (BlockQuantizeOp, BlockDequantizeOp)}


def write_composites(module: ModuleOp) -> None:
    """Put a composite in the place of each op for blocks. Those that are alike share their decomposition."""
    build, decompositions = ConversionBuilder(module), dict[Hashable, str]()
    for op in [op for op in walk(module) if isinstance(op, BlockOp)]:
        build.move_before(op)
        key = (op.name, module_around(op), *types_of((op.output, *op.inputs)), *op.properties.items())
        if key not in decompositions:
            body = region_of(argument_types=types_of(op.inputs))
            inner = Builder.at_end(body.block, module.location)
            copy = op.make(body.block.args, [op.output.type], op.properties)
            inner.op(ReturnOp, [plain_form(copy, inner)], ())
            erase(copy)
            decompositions[key] = build.add_function(op.name, body)
        # StableHLO's portable artifacts have tensors, and no arrays.
        attributes = {
            name: DenseAttr.of(value.data, i64) if isinstance(value, I64Array) else value
            for name, value in op.properties.items()
        }
        composite = build.op(
            hlo.CompositeOp,
            op.inputs,
            [op.output.type],
            name=op.name,
            composite_attributes=DictAttr(attributes),
            decomposition=SymbolRef(decompositions[key]),
            version=IntAttr(VERSION, i32),
        )
        replace_uses(op.output, composite.output)
        erase(op)


class ImportBlockComposite(Pattern[hlo.CompositeOp, None]):
    """Read a composite of our own. A damaged one is an error, and one of a later version is left to its body."""

    root = hlo.CompositeOp

    def match(self, op: hlo.CompositeOp) -> Declined | None:
        if op.composite_name.data not in _KINDS:
            return NOT_QUANTIZATION
        version = op.get("version", 0)
        return None if version == VERSION else Declined(f"it has version {version}, and this qdq reads {VERSION}")

    def rewrite(self, op: hlo.CompositeOp, found: None, build: Builder) -> tuple[Value, ...]:
        properties: dict[str, Any] = {
            name: I64Array(value.array.tolist()) if _is_short_vector(value) else value
            for name, value in op.get("composite_attributes", {}).items()
        }
        made = build.op(_KINDS[op.composite_name.data], op.inputs, types_of(op.outputs), **properties)
        verify_op(made)
        return made.outputs


def _is_short_vector(value: object) -> bool:
    return (
        isinstance(value, DenseAttr)
        and value.type.rank == 1
        and value.type.element is i64
        and value.type.size <= MAX_RANK
    )
