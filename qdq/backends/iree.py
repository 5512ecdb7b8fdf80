"""IREE on the CPU."""

import atexit
import gc
from collections.abc import Sequence

import numpy as np
from iree import compiler, runtime

from qdq.backends.model import Model
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_passes.pipelines.legalize import fit_to_back_end
from qdq_passes.targets.names import IREE_CPU
from qdq_passes.targets.registry import resolve_target
from qdq_passes.transforms.inline import Inline
from qdq_passes.transforms.jax_convention import drop_meshes
from qdq_passes.transforms.kernel_layers import open_kernel_layers
from qdq_passes.transforms.specializing import specialize

TARGET = IREE_CPU
FLAGS = [
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-stack-allocation-limit=131072",
    # By default IREE computes f64 in f32, and says nothing.
    "--iree-input-demote-f64-to-f32=false",
]

# The commands freeze the collector to exit quickly. IREE reports each object of its own that is then left as a leak.
atexit.register(gc.unfreeze)


def compile_program(module: ModuleOp, dynamic_sample: Sequence[Array] | None) -> Model:
    if dynamic_sample is not None:  # IREE takes few of the dynamic ops
        specialize(module, dynamic_sample)
    # The program may have been lowered for another target. IREE inlines, so the workarounds must see across calls.
    open_kernel_layers(module)
    Inline().run(module)
    drop_meshes(module)
    fit_to_back_end(module, resolve_target(TARGET))
    text = syntax.to_text(module)
    binary = compiler.compile_str(text, input_type="stablehlo", target_backends=["llvm-cpu"], extra_args=FLAGS)
    loaded = runtime.load_vm_flatbuffer(binary, driver="local-task")

    def model(arguments: Sequence[Array]) -> list[Array]:
        results = loaded.main(*[np.asarray(x, order="C") for x in arguments])
        if not isinstance(results, tuple | list):
            results = () if results is None else (results,)
        return [np.array(result.to_host()) for result in results]

    return model
