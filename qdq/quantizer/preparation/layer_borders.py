"""For a program without floats: edits that let each layer be cut out whole."""

from collections import Counter

from qdq.quantizer.integer_only import layers_of
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Value, clone, set_operand, shape_of
from qdq_passes.layers.kinds import LayerKind
from qdq_passes.layers.partition import only_origin, ops_with_control_flow
from qdq_passes.rewriting import Builder
from qdq_passes.transforms.cleanup import remove_dead_ops


def separate_layers(module: ModuleOp) -> None:
    """Give each softmax and norm its own copy of the ops that it shares.

    Another layer may then read quantized what this one computes within itself.
    """
    layers = layers_of(module)
    owners = Counter(op for layer in layers for op in layer.ops)
    for layer in layers:  # the later ones come first, so each copies its ops before any of them is changed
        *inner, last = layer.ops
        if layer.kind in (LayerKind.SOFTMAX, LayerKind.NORM) and any(owners[op] > 1 for op in inner):
            build, copies = Builder(last), dict[Value, Value]()
            for op in inner:
                build.insert(clone(op, copies))
            for side, operand in enumerate(last.inputs):
                set_operand(last, side, copies.get(operand, operand))
    remove_dead_ops(module)


def read_sizes_at_origins(module: ModuleOp) -> None:
    """Read each size that is read inside a function of one value from that value.

    JAX reads one inside `erf`, which would cut the function there.
    """
    origins: dict[Value, Value] = {}
    for op in ops_with_control_flow(module.main):
        if isinstance(op, hlo.GetDimensionSizeOp):
            set_operand(op, 0, origins.get(op.operand, op.operand))
        elif (origin := only_origin(op, origins)) is not None and shape_of(origin) == shape_of(op.output):
            origins[op.output] = origin
