"""Run StableHLO text on IREE's CPU back end."""

import numpy as np
from iree import compiler, runtime

FLAGS = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3", "--iree-opt-data-tiling"]
WITHOUT_64_BITS = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-i64-to-i32"]


def load(text, flags=FLAGS):
    """The module's functions by name. Each takes arrays and gives one."""
    binary = compiler.compile_str(text, input_type="stablehlo", target_backends=["llvm-cpu"], extra_args=flags)
    module = runtime.load_vm_flatbuffer(binary, driver="local-sync")
    return lambda name, *arguments: np.array(module[name](*arguments).to_host())
