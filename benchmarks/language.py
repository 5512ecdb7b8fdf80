"""SmolLM2 in each scheme: perplexity, size and speed beside llama.cpp; and the memory that quantizing takes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import llama_peer
import numpy as np
from measuring import Figures, least_times, program, seconds_and_megabytes, table
from models import smollm2

import qdq

CALIBRATION, EVALUATION, ROOM = 32, 64, 128
WAYS = {
    "`w4a8 --dynamic`": (("--scheme", "w4a8", "--dynamic"), True),
    "`w4a8 --dynamic`, no samples": (("--scheme", "w4a8", "--dynamic"), False),
    "`w4`, no samples": (("--scheme", "w4"), False),
    "`w8a8 --dynamic`, no samples": (("--dynamic",), False),
}


def _bytes_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))


def save_samples(path: Path, ids: np.ndarray, layers: int = smollm2.LAYERS) -> None:
    """Each text starts at position 0, with an empty cache."""
    caches = (np.zeros((len(ids), *x.shape), np.float32) for x in jax.tree.leaves(smollm2.empty_cache(ROOM, layers)))
    np.savez(path, ids, np.zeros(len(ids), np.int32), *caches)


def quantize_with_cost(source: Path, options: Sequence[str | Path], output: Path, weight_bytes: int) -> list[str]:
    """Run `qdq quantize` with external weights. Returns its time, and its peak memory over `weight_bytes`."""
    command = [program("qdq"), "quantize", source, *options, "-o", output, "--external-weights"]
    seconds, megabytes = seconds_and_megabytes(command)
    return [f"{seconds:.0f} s", f"{megabytes * 2**20 / weight_bytes:.2f}"]


def _perplexity(step: Callable, texts: np.ndarray) -> float:
    def loss(ids: np.ndarray) -> np.ndarray:
        logits = step(ids, np.int32(0), smollm2.empty_cache(ROOM))[0]
        return -np.asarray(jax.nn.log_softmax(logits))[np.arange(len(ids) - 1), ids[1:]]

    return float(np.exp(np.mean(list(map(loss, texts)))))


def _runner(step: Callable) -> Callable[[int, int], None]:
    cache = smollm2.empty_cache(ROOM)

    def run(count: int, start: int) -> None:
        logits, cache[:] = step(np.full(count, 7, np.int32), np.int32(start), cache)
        logits.block_until_ready()

    return run


def _step_of(path: Path) -> Callable:
    call = qdq.to_jax(qdq.lower(path, target="xla-native")).call

    def step(ids: jax.Array, start: jax.Array, cache: smollm2.Cache) -> tuple[jax.Array, smollm2.Cache]:
        logits, *flat = call(ids, start, *jax.tree.leaves(cache))
        return logits, list(zip(flat[::2], flat[1::2], strict=True))

    return jax.jit(step, donate_argnums=2)


def measure() -> Figures:
    calibration, evaluation = smollm2.samples(CALIBRATION, EVALUATION)
    in_float = jax.jit(smollm2.load(), donate_argnums=2)
    with TemporaryDirectory() as name:
        folder = Path(name)
        source, samples = folder / "float.mlir", folder / "samples.npz"
        qdq.Program(qdq.load(smollm2.export(ROOM))).save(source, external_weights=True)
        save_samples(samples, calibration)
        whole, base = _bytes_of(source), _perplexity(in_float, evaluation)
        rows = {"f32 on XLA": ["1", "1", "", ""]}
        runners = {"f32 on XLA": _runner(in_float)}
        for number, (way, (options, has_samples)) in enumerate(WAYS.items()):
            output, given = folder / f"quantized{number}.mlir", ("--calibration", samples) * has_samples
            cost = quantize_with_cost(source, [*options, *given], output, whole)
            step = _step_of(output)
            quality = [f"{_perplexity(step, evaluation) / base:.3f}", f"{_bytes_of(output) / whole:.3f}"]
            rows[way], runners[way] = [*quality, *cost], _runner(step)
        peer = "llama.cpp, Q4_0"
        runners[peer] = llama_peer.load(folder, ROOM)
        rows[peer] = ["", f"{_bytes_of(folder / 'model.gguf') / whole:.3f}", "", ""]
        prompts = least_times({way: partial(run, smollm2.TOKENS, 0) for way, run in runners.items()}, 4, 3)
        steps = least_times({way: partial(run, 1, smollm2.TOKENS) for way, run in runners.items()})
    header = ["", "Perplexity", "Size", "Quantizing", "Its memory", "A step, ms", "Over llama.cpp"]
    lines = (
        [way, *row, *(text for ms in (steps, prompts) for text in (f"{ms[way]:.1f}", f"{ms[peer] / ms[way]:.2f}x"))]
        for way, row in rows.items()
    )
    headline = f"{steps['`w4a8 --dynamic`']:.1f} ms", f"{steps[peer]:.1f} ms, llama.cpp"
    markdown = table([*header, f"{smollm2.TOKENS} tokens at once, ms", "Over llama.cpp"], lines)
    return Figures(markdown, {"SmolLM2-135M in `w4a8`, a decoding step": headline})
