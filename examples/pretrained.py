"""Quantize a pretrained model, run it from JAX, and compare it with the float one on samples that it has not seen.

example:
  python examples/pretrained.py resnet18 --save resnet18.mlir
"""

import argparse
from collections.abc import Callable, Sequence

import jax
import numpy as np
from accuracy import mean_cosine, top_1_agreement
from models import distilgpt2, minilm, resnet18

import qdq

CALIBRATION, EVALUATION = 32, 128
MODELS = {"resnet18": resnet18, "minilm": minilm, "distilgpt2": distilgpt2}

Sample = tuple[np.ndarray, ...]


def measures(name: str, want: np.ndarray, got: np.ndarray, sample: Sample) -> dict[str, float]:
    """For one sample. The figure of a model is the mean over its samples."""
    found = {"signal": np.square(want).sum(), "noise": np.square(want - got).sum()}
    if name == "minilm":
        return found | {"cosine": mean_cosine(want, got)}
    found["top-1 agreement"] = top_1_agreement(want, got)
    if name == "distilgpt2":
        following = sample[0][:, 1:, None]
        for title, logits in (("float loss", want), ("loss", got)):
            found[title] = -np.take_along_axis(np.asarray(jax.nn.log_softmax(logits[:, :-1])), following, -1).mean()
    return found


def compare(name: str, original: Callable, quantized: Callable, samples: Sequence[Sample]) -> str:
    rows = [measures(name, np.asarray(original(*s)), np.asarray(quantized(*s)), s) for s in samples]
    means = {title: np.mean([row[title] for row in rows]) for title in rows[0]}
    sqnr = 10 * np.log10(means.pop("signal") / means.pop("noise"))
    return ", ".join([f"SQNR {sqnr:.1f} dB", *(f"{title} {mean:.4f}" for title, mean in means.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--scheme", default="w8a8")
    parser.add_argument("--integer-only", action="store_true")
    parser.add_argument("--no-smoothing", action="store_true")
    parser.add_argument("--no-bias-correction", action="store_true")
    parser.add_argument("--save", metavar="FILE", help="write the quantized model")
    options = parser.parse_args()

    model = MODELS[options.model]
    calibration, evaluation = (list(zip(*arrays, strict=True)) for arrays in model.samples(CALIBRATION, EVALUATION))
    if model is distilgpt2:  # its weights are an argument, which `params` binds
        params = distilgpt2.load_params()
        original = jax.tree_util.Partial(jax.jit(distilgpt2.distilgpt2), jax.device_put(params))
        exported = jax.export.export(jax.jit(distilgpt2.distilgpt2))(params, *calibration[0])
    else:
        params, original = None, jax.jit(model.load())
        exported = jax.export.export(original)(*calibration[0])

    quantized = qdq.quantize(
        exported,
        calibration,
        params=params,
        scheme=options.scheme,
        integer_only=options.integer_only,
        smoothing=not options.no_smoothing,
        bias_correction=not options.no_bias_correction,
    )
    if options.save:
        quantized.save(options.save)
    lowered = qdq.lower(quantized, target="xla-cpu", integer_only=options.integer_only)
    print(quantized.summary, lowered.summary, sep="\n")
    print(compare(options.model, original, jax.jit(qdq.to_jax(lowered).call), evaluation))


if __name__ == "__main__":
    main()
