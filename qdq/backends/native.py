"""XLA on the CPU, with our own kernels for the layers of `xla-native`."""

import warnings
from collections.abc import Sequence

from qdq.backends import xla
from qdq.backends.model import Model
from qdq.frontends.jax.refining import refined
from qdq.io import bytecode
from qdq.native.support import can_run_kernels
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.core.scalars import Array
from qdq_passes.targets.names import XLA_NATIVE
from qdq_passes.transforms.kernel_layers import has_kernel_layers, open_kernel_layers

TARGET = XLA_NATIVE


def compile_program(module: ModuleOp, dynamic_sample: Sequence[Array] | None) -> Model:
    if not has_kernel_layers(module):
        message = f"no layer gets a kernel; those are for integer layers lowered for {TARGET}"
        warnings.warn(QdqWarning(message), stacklevel=1)
    elif can_run_kernels():
        return _with_kernels(module, is_dynamic=dynamic_sample is not None)
    return xla.compile_program(module, dynamic_sample)


def _with_kernels(module: ModuleOp, is_dynamic: bool) -> Model:
    from qdq.native.swapping import swap_in_kernels

    open_kernel_layers(module)
    if is_dynamic:
        module = refined(module)
    swap_in_kernels(module)
    return xla.compile_bytecode(bytecode.to_bytecode(module))
