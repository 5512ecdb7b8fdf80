"""The composites of `xla-native`, as a back end reads them."""

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.attributes import BoolAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.transforms.cleanup import remove_unused_functions
from qdq_passes.transforms.inline import inline

KERNEL = "qdq.kernel"
"""The name of such a composite, and of the mark on its products once it is inlined."""


def has_kernel_layers(module: ModuleOp) -> bool:
    """Whether it has such composites, or had them until they were opened."""
    return any(_is_layer(op) or is_for_kernel(op) for op in walk(module))


def open_kernel_layers(module: ModuleOp) -> None:
    """If there are layers, mark the products in their decompositions, and inline those and all calls."""
    if not has_kernel_layers(module):
        return
    functions = module.functions
    for layer in filter(_is_layer, walk(module)):
        for op in walk(functions.get(layer.get("decomposition"), layer)):
            if isinstance(op, Contraction):
                op.attributes = op.attributes | {KERNEL: BoolAttr(True)}
    inline(module, lambda op: _is_layer(op) or not isinstance(op, hlo.CompositeOp))
    remove_unused_functions(module)


def is_for_kernel(op: Op) -> bool:
    return KERNEL in op.attributes


def _is_layer(op: Op) -> bool:
    return isinstance(op, hlo.CompositeOp) and op.composite_name.data == KERNEL
