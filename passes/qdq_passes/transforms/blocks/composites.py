"""The ops for blocks as composites, which is how a saved program has them. `docs/blocks.md` has the format."""

from __future__ import annotations

from collections.abc import Hashable

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import DictAttr, I64Array, IntAttr, SymbolRef
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.func import ReturnOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import i32, i64
from qdq_dialect.fused import BlockOp
from qdq_dialect.ir import erase, region_of, replace_uses, types_of, walk
from qdq_passes.analysis.calls import module_around
from qdq_passes.rewriting import Builder, ConversionBuilder
from qdq_passes.transforms.blocks.arithmetic import plain_form

VERSION = 1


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
