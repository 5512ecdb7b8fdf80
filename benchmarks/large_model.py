"""The time and memory that quantizing takes on a language model four times as large as SmolLM2."""

from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import numpy as np
from language import CALIBRATION, ROOM, quantize_with_cost, save_samples
from measuring import Figures, table
from models import smollm2
from safetensors.numpy import save_file

GROWTH = 4
LAYERS = GROWTH * smollm2.LAYERS


def _random_weights() -> dict[str, np.ndarray]:
    small, random = smollm2.load_weights(), np.random.default_rng(0)
    words, width = small["embed_tokens"].shape
    parts = {name.removeprefix("layers.0."): x.shape for name, x in small.items() if name.startswith("layers.0.")}
    shapes = {f"layers.{number}.{part}": shape for number in range(LAYERS) for part, shape in parts.items()}
    shapes |= {"embed_tokens": (GROWTH * words, width), "norm": (width,)}
    return {name: random.standard_normal(shape, np.float32) / shape[-1] ** 0.5 for name, shape in shapes.items()}


def _save_model(source: Path, checkpoint: Path) -> None:
    weights = _random_weights()
    model = jax.jit(lambda weights, *inputs: smollm2.with_weights(weights)(*inputs))
    source.write_text(jax.export.export(model)(weights, *smollm2.arguments(ROOM, LAYERS)).mlir_module())
    save_file(weights, checkpoint)


def measure() -> Figures:
    with TemporaryDirectory() as name:
        folder = Path(name)
        source, checkpoint, samples = folder / "float.mlir", folder / "model.safetensors", folder / "samples.npz"
        _save_model(source, checkpoint)
        save_samples(samples, smollm2.samples(CALIBRATION, 0)[0], LAYERS)
        options = ["--scheme", "w4a8", "--dynamic", "--weights", checkpoint, "--calibration", samples]
        whole = checkpoint.stat().st_size
        cost = quantize_with_cost(source, options, folder / "quantized.mlir", whole)
    row = ["`w4a8 --dynamic`", f"{whole / 1e9:.2f} GB", *cost]
    return Figures(table(["", "f32 weights", "Quantizing", "Its memory"], [row]))
