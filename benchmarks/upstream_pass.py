"""The peer: upstream's C++ `stablehlo-legalize-quant-to-math`. As a command it lowers a file to standard output."""

import os
import sys
from pathlib import Path
from typing import Any

from support.upstream import CONTEXT, ir, parse, run_passes, stablehlo

LOWER = "func.func(stablehlo-legalize-quant-to-math)"


def lower(text: str) -> str:
    """Upstream's lowering, in plain StableHLO.

    The pass emits CHLO broadcasts, and upstream's CHLO legalization refuses the per-axis ones.
    They are expanded here, so that only the pass itself is judged.
    """
    module = parse(run_passes(text, LOWER))
    broadcasts = []

    def collect(op: ir.Operation) -> ir.WalkResult:
        if op.name.startswith("chlo.broadcast_"):
            broadcasts.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(collect)
    for op in broadcasts:
        with CONTEXT, ir.InsertionPoint(op), op.location:
            full = max(op.operands, key=lambda value: value.type.rank)
            dims = op.attributes["broadcast_dimensions"] if "broadcast_dimensions" in op.attributes else []  # noqa: SIM401
            operands = [v if v.type.rank == full.type.rank else _broadcast(v, full, dims) for v in op.operands]
            name = op.name.replace("chlo.broadcast_", "stablehlo.")
            op.result.replace_all_uses_with(ir.Operation.create(name, [op.result.type], operands).result)
        op.erase()
    module.operation.verify()
    return str(module)


def _broadcast(value: ir.Value, like: ir.Value, dims: Any) -> ir.Value:
    result = ir.RankedTensorType.get(like.type.shape, value.type.element_type)
    if result.has_static_shape:
        return stablehlo.broadcast_in_dim(result, value, dims)
    one = ir.RankedTensorType.get([1], ir.IntegerType.get_signless(32))
    sizes = [stablehlo.reshape(one, stablehlo.get_dimension_size(like, i)) for i in range(result.rank)]
    return stablehlo.dynamic_broadcast_in_dim(result, value, stablehlo.concatenate(sizes, 0), dims)


def lower_apart(text: str) -> str:
    """As `lower`, in a child process, since the pass aborts on some programs."""
    read_end, write_end = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            with os.fdopen(write_end, "w") as pipe:
                pipe.write(lower(text))
        finally:
            os._exit(0)
    os.close(write_end)
    with os.fdopen(read_end) as pipe:
        lowered = pipe.read()
    os.waitpid(child, 0)
    if not lowered:
        raise RuntimeError("upstream refused the program")
    return lowered


if __name__ == "__main__":
    sys.stdout.write(run_passes(Path(sys.argv[1]).read_text(), LOWER))
