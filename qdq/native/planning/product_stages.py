"""The stage that a product starts."""

from __future__ import annotations

from math import prod

from qdq.native.codegen.tiling import SECOND_CACHE
from qdq.native.kernel import WORD, Node, Packing, split_window
from qdq.native.planning.memory import dense_strides, strided
from qdq.native.planning.products import Product
from qdq.native.planning.stage import Stage
from qdq.native.planning.storage import Home, Storage, placed
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.scalars import f32, i32
from qdq_dialect.ir import Op, shape_of
from qdq_passes.layers.layouts import axes_of, own_layout


def product_stage(storage: Storage, op: Op, product: Product) -> Home:
    if product.packing is not None:
        return _scaled_stage(storage, op, product, product.packing)
    shape, rhs = shape_of(op.output), storage.dense(op.inputs[1])
    rank, own = product.batch_rank, own_layout(shape)
    panel_size, packed = product.panel * prod(product.window), prod(shape_of(op.inputs[1])[1:])
    if product.panel:
        strides = [packed * stride for stride in dense_strides(shape[:rank])] + [0] * (len(shape) - rank)
        taps = [product.panel * stride for stride in dense_strides(product.window)]
    else:
        looped, unrolled = split_window(product.window)
        strides = [0] * (len(shape) - 1) + [1]
        taps = [packed * stride for stride in dense_strides(looped)] + [0] * len(unrolled)
    rhs = rhs._replace(layout=strided(shape, strides))
    if product.strides is not None:
        lhs = storage.dense(op.inputs[0])._replace(layout=strided(shape, product.strides))
    else:
        lhs = storage.memory(op.inputs[0])
        if [axis.stride for axis in axes_of(lhs.layout[-1:])] != [1]:
            lhs = storage.dense(op.inputs[0])
        lhs = lhs._replace(layout=(*lhs.layout[:-1], *strided(shape[-1:], [0])))
    stage = Stage(len(storage.stages), shape, rank, product.panel)
    storage.stages.append(stage)
    # To reduce, a task takes whole rows, and so reads all of the right side.
    stage.may_reduce = not product.panel or 2 * WORD * packed <= SECOND_CACHE
    node = Node("product" if product.panel else "depthwise", i32, window=product.window)
    placements = [placed(stage, lhs, own, product.taps), placed(stage, rhs, own, taps)]
    for further in op.inputs[2:]:
        starts = storage.dense(further)._replace(layout=strided(shape, [x // panel_size for x in strides]))
        placements.append(placed(stage, starts, own, [0] * len(taps)))
    return Home(stage, stage.add(node, placements), own)


def _scaled_stage(storage: Storage, op: Op, product: Product, packing: Packing) -> Home:
    shape, (blocks, length) = shape_of(op.output), product.window
    views, own = [storage.dense(operand) for operand in op.inputs], own_layout(shape)
    stage = Stage(len(storage.stages), shape, panel=product.panel)
    storage.stages.append(stage)
    stage.may_reduce = False  # the one row of a decoding step would be one task
    words = product.panel * packing.block_bytes(length) // WORD
    row_strides, taps = (blocks * length, 0, blocks, blocks), (product.taps, (words, 0), (1, 0), (1, 0))
    placements = [
        placed(stage, view._replace(layout=strided(shape, [stride, 0])), own, each)
        for view, stride, each in zip(views, row_strides, taps, strict=False)
    ]
    return Home(stage, stage.add(Node("scaled", f32, window=product.window, detail=packing), placements), own)


def dot_stage(storage: Storage, op: hlo.DotOp | hlo.DotGeneralOp) -> Home | None:
    """For a float dot that sums along one dimension. Its columns are the last dimension that the larger side keeps."""
    shape, batch_rank = shape_of(op.output), len(op.dimensions[0])
    sides = sorted(zip(op.inputs, op.geometry.operands, strict=True), key=lambda side: prod(shape_of(side[0])))
    free = [[dim for dim in side.kept.values() if dim >= batch_rank and shape[dim] > 1] for _, side in sides]
    if not free[1]:
        return None
    order = [*range(batch_rank), *sorted(free[0]), *sorted(free[1])]
    own = dict(zip(order, own_layout(tuple(shape[dim] for dim in order)), strict=True))
    layout = tuple(own.get(dim, ()) for dim in range(len(shape)))
    views = []
    for value, side in sides:
        view, (summed,) = storage.memory(value), side.summed
        single = [summed, *(dim for dim, place in side.kept.items() if place == order[-1])]
        view = view if all(len(axes_of([view.layout[dim]])) <= 1 for dim in single) else storage.dense(value)
        kept = {place: view.layout[dim] for dim, place in side.kept.items()}
        spread = tuple(kept.get(dim, repeats) for dim, repeats in enumerate(strided(shape, [0] * len(shape))))
        views.append((view._replace(layout=spread), [axis.stride for axis in axes_of([view.layout[summed]])] or [0]))
    stage = Stage(len(storage.stages), [shape[dim] for dim in order], batch_rank)
    lhs, rhs = (stage.place(view, layout, taps) for view, taps in views)
    if lhs is None or rhs is None:
        return None
    storage.stages.append(stage)
    return Home(stage, stage.add(Node("dot", f32, window=(op.geometry.depth,)), [lhs, rhs]), layout)
