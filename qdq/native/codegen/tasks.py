"""A kernel as a function that does one of its tasks."""

from __future__ import annotations

from math import prod

from qdq.native.codegen.emitter import I8, I64, POINTER, Emitter, Llvm
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.products import IntegerProduct
from qdq.native.codegen.rows import RowProgram
from qdq.native.codegen.scaled_products import ScaledProduct
from qdq.native.codegen.tiling import tiling_of
from qdq.native.kernel import Kernel

SIGNATURE = (I8, POINTER, POINTER, I64)
"""`task(buffers, arguments, index)`. The arguments are of 8 bytes each: for each slot the index of its buffer and an
offset in that, and then the parameters. The result is `DONE` or `OUT_OF_MEMORY`."""
DONE, OUT_OF_MEMORY = I8(0), I8(1)


def emit_task(module: Llvm, name: str, kernel: Kernel, processor: InstructionSet) -> None:
    emit, tiling = Emitter(module, name, *SIGNATURE), tiling_of(kernel, processor)
    buffers, arguments, task = emit.function.args
    slots = []
    for slot in range(kernel.slot_count):
        buffer, offset = (emit.read(emit.at(arguments, plus=16 * slot + part), I64) for part in (0, 8))
        slots.append(emit.at(emit.read(emit.at(buffers, (buffer, 8))), (offset, 1)))
    parameters = emit.at(arguments, plus=16 * len(slots))
    program = RowProgram(emit, processor, kernel, tiling.step, slots, parameters)

    batches, row_blocks, column_blocks = tiling.blocks
    if tiling.rows_first:
        batch, column_block, row_block = emit.unravel(task, (batches, column_blocks, row_blocks))
    else:
        batch, row_block, column_block = emit.unravel(task, tiling.blocks)
    batch = emit.unravel(batch, kernel.batch)
    first_row, first_column = emit.linear((row_block, tiling.rows)), emit.linear((column_block, tiling.columns))
    rows = tiling.rows
    if prod(kernel.rows) % tiling.rows:
        rows = emit.least(tiling.rows, emit.linear((first_row, -1), plus=prod(kernel.rows)))
    columns = tiling.columns
    if left_over := kernel.columns % tiling.columns:
        is_last = emit.icmp_signed("==", column_block, I64(column_blocks - 1))
        columns = emit.select(is_last, I64(columns + left_over), I64(columns))

    product = None
    if kernel.product is not None:
        kind = ScaledProduct if kernel.product.kind == "scaled" else IntegerProduct
        product = kind(emit, processor, kernel, tiling, slots, batch)
    emit.finish_if_out_of_memory(OUT_OF_MEMORY)
    if product is not None:
        product.run((first_row, rows), (first_column, columns))
    with emit.loop(rows) as row:
        indices = [*batch, *emit.unravel(emit.linear((first_row, 1), (row.index, 1)), kernel.rows)]
        sums = None if product is None else emit.at(product.sums, (row.index, product.row_bytes))
        program.run(indices, first_column, columns, sums)
    emit.finish(DONE)
