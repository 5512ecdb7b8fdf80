"""Running and timing programs. Every back end uses all the cores that the process may."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

Model = Callable[..., np.ndarray]

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
TARGETS = {"XLA": "xla-cpu", "IREE": "iree-cpu"}
# All the stack that a worker of IREE has. Some f32 programs need more than the default.
IREE_STACK = "--iree-llvmcpu-stack-allocation-limit=131072"


@dataclass
class Figures:
    """What a benchmark found."""

    markdown: str
    headlines: dict[str, tuple[str, str]] = field(default_factory=dict)  # README rows: ours, and the strongest peer's
    speedups: dict[str, dict[str, float]] = field(default_factory=dict)  # for the chart: over f32, by network and tool


def load(backend: str, text: str, data_tiling: bool = True) -> Model:
    if backend == "XLA":
        from support import xla

        function = xla.compile_text(text)
        return lambda *arguments: function(arguments)[0]
    from iree import compiler, runtime

    from support.iree import FLAGS

    flags = [*(flag for flag in FLAGS if data_tiling or "data-tiling" not in flag), IREE_STACK]
    binary = compiler.compile_str(text, input_type="stablehlo", target_backends=["llvm-cpu"], extra_args=flags)
    module = runtime.load_vm_flatbuffer(binary, driver="local-task")
    return lambda *arguments: np.array(module.main(*arguments).to_host())


def under_jit(program: object) -> Model:
    """As a user of JAX calls it."""
    import jax

    import qdq

    function = jax.jit(qdq.to_jax(program).call)
    return lambda *arguments: np.asarray(function(*arguments))


def least_times(models: Mapping[str, Callable[[], object]], rounds: int = 12, repeats: int = 5) -> dict[str, float]:
    """Milliseconds. The runs are interleaved, so that a slow spell of the machine hits all alike."""
    best = dict.fromkeys(models, np.inf)
    for _ in range(rounds):
        for name, call in models.items():
            time.sleep(0.05)  # until the threads of the one before stop spinning
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                best[name] = min(best[name], 1e3 * (time.perf_counter() - start))
    return best


# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status != 0)
"""


def seconds_and_megabytes(command: Sequence[str | Path]) -> tuple[float, float]:
    """The wall time and the peak memory of a whole process."""
    run = subprocess.run([sys.executable, "-S", "-c", _METER, *map(str, command)], capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(run.stderr)
    seconds, megabytes = map(float, run.stdout.split())
    return seconds, megabytes


def program(name: str) -> Path:
    """One of qdq's commands, in the environment that runs the benchmarks."""
    return Path(sys.executable).with_name(name)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    names = [line.partition(":")[2].strip() for line in info.splitlines() if line.startswith("model name")]
    vectors = next((name for flag, name in (("avx512_vnni", "AVX-512 VNNI"), ("avx2", "AVX2")) if flag in info), None)
    return ", ".join(filter(None, [names[0] if names else platform.machine(), vectors, f"{THREADS} cores"]))
