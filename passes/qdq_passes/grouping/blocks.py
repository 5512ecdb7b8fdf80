"""A dot or convolution with an operand in blocks becomes a `qdq.block_contract`."""

from __future__ import annotations

from qdq_dialect.builtin.value_kinds import is_float
from qdq_dialect.fused import BlockContractOp, BlockDequantizeOp
from qdq_dialect.ir import Value, producer, set_operand
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.grouping.outline import Input, Outline
from qdq_passes.grouping.rules import Ending, GroupingRule, Site, Worklist
from qdq_passes.rewriting import Benefit, Builder, Declined
from qdq_passes.transforms.blocks.building import in_blocks


class BlockContraction(GroupingRule[None]):
    """If the other operand has a quantized type, it is written in blocks too."""

    root = Contraction
    endings = Ending.CONTRACTION
    benefit = Benefit.INTEGER - 2

    def match(self, site: Site) -> Declined | None:
        if not any(isinstance(producer(operand), BlockDequantizeOp) for operand in site.op.inputs):
            return Declined("neither operand is quantized in blocks")
        return None if all(map(is_float, (*site.op.inputs, site.result))) else Declined("not all its types are floats")

    def rewrite(self, site: Site, found: None, build: Worklist) -> Value:
        product, inputs = site.op, list[Value]()
        for side, operand in enumerate(product.inputs):
            set_operand(product, side, in_blocks(operand, Builder(product)))
            source = producer(product.inputs[side])
            inputs += source.inputs if isinstance(source, BlockDequantizeOp) else [operand]
        return Outline(product.output, [Input(x, x) for x in dict.fromkeys(inputs)]).replace(BlockContractOp)
