"""XLA on the CPU, through JAX."""

from collections.abc import Sequence

import jax
import numpy as np
from jax.extend import backend, mlir
from jaxlib import xla_client

from qdq.backends.loading import Model
from qdq_dialect.scalars import Array


def compile_program(text: str, is_dynamic: bool) -> Model:
    program: str | bytes = text
    if is_dynamic:  # XLA needs every shape, and they all follow from those of the arguments
        program = mlir.refine_polymorphic_shapes(
            text.encode(), enable_shape_assertions=True, validate_static_shapes=True
        )
    client = backend.get_backend("cpu")
    device = client.local_devices()[0]
    executable = client.compile_and_load(program, xla_client.DeviceList((device,)), xla_client.CompileOptions())

    def model(arguments: Sequence[Array]) -> list[Array]:
        with jax.enable_x64(True):
            return [np.asarray(result) for result in executable.execute([jax.device_put(x, device) for x in arguments])]

    return model
