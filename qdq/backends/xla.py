"""XLA on the CPU, through JAX."""

from collections.abc import Sequence

import jax
import numpy as np
from jax.extend import backend
from jaxlib import xla_client

from qdq.backends.model import Model
from qdq.frontends.jax.refining import refined_bytecode
from qdq.io import bytecode
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_passes.targets.names import XLA_CPU
from qdq_passes.transforms.kernel_layers import open_kernel_layers

TARGET = XLA_CPU


def compile_program(module: ModuleOp, dynamic_sample: Sequence[Array] | None) -> Model:
    open_kernel_layers(module)  # JAX cannot refine the shapes of a composite
    program = bytecode.to_bytecode(module)
    if dynamic_sample is not None:  # XLA needs every shape, and they all follow from those of the arguments
        program = refined_bytecode(program)
    return compile_bytecode(program)


def compile_bytecode(program: bytes) -> Model:
    """Compile a program whose shapes are all static."""
    client = backend.get_backend("cpu")
    device = client.local_devices()[0]
    executable = client.compile_and_load(program, xla_client.DeviceList((device,)), xla_client.CompileOptions())

    def model(arguments: Sequence[Array]) -> list[Array]:
        with jax.enable_x64(True):
            return [np.asarray(result) for result in executable.execute([jax.device_put(x, device) for x in arguments])]

    return model
