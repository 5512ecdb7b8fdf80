"""Quantize a Hugging Face model with default options, and compare it with PyTorch on samples that it has not seen.

example:
  pip install '.[examples,torch]' transformers
  python examples/pytorch_models.py distilbert
"""

import argparse
import io
import subprocess
import wave
from typing import Any

import numpy as np
import torch
import transformers
from accuracy import decibels, mean_cosine
from models import mobilenet, resnet18
from models.prose import paragraphs
from scipy.signal import resample_poly

import qdq

CALIBRATION, EVALUATION = 16, 32

Samples = list[Any]


def texts() -> list[str]:
    return np.random.default_rng(0).choice(paragraphs(), CALIBRATION + EVALUATION, replace=False).tolist()


def distilbert() -> tuple[torch.nn.Module, Samples]:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    samples = [tokenizer(t, return_tensors="pt", padding="max_length", truncation=True, max_length=64) for t in texts()]
    return transformers.AutoModelForSequenceClassification.from_pretrained(name), samples


def spoken(text: str, voice: str, rate: int) -> np.ndarray:
    """Speech from the program espeak-ng, which must be installed."""
    run = subprocess.run(["espeak-ng", "-v", voice, "--stdout"], input=text.encode(), capture_output=True, check=True)
    with wave.open(io.BytesIO(run.stdout)) as sound:
        return resample_poly(np.frombuffer(sound.readframes(-1), "<i2") / 2**15, rate, sound.getframerate())


def whisper() -> tuple[torch.nn.Module, Samples]:
    name, voices = "openai/whisper-tiny", ("en-us", "en-gb+f3", "en-us+m3", "en-gb-scotland+f2")
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    sounds = [spoken(text, voices[index % len(voices)], extractor.sampling_rate) for index, text in enumerate(texts())]
    samples = [extractor(sound, sampling_rate=extractor.sampling_rate, return_tensors="pt") for sound in sounds]
    return transformers.WhisperModel.from_pretrained(name).encoder, samples


def vit() -> tuple[torch.nn.Module, Samples]:
    (calibration,), (evaluation,) = resnet18.samples(CALIBRATION, EVALUATION)
    pixels = (
        np.concatenate([calibration, evaluation]) * resnet18.DEVIATION[:, None, None] + resnet18.MEAN[:, None, None]
    )
    samples = [{"pixel_values": image} for image in torch.tensor(2 * pixels - 1, dtype=torch.float32)]
    return transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224"), samples


def mobilenet_v2() -> tuple[torch.nn.Module, Samples]:
    (calibration,), (evaluation,) = resnet18.samples(CALIBRATION, EVALUATION)
    return mobilenet.load(), [{"input": image} for image in torch.tensor(np.concatenate([calibration, evaluation]))]


MODELS = {"distilbert": distilbert, "whisper": whisper, "vit": vit, "mobilenet": mobilenet_v2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    model, samples = MODELS[parser.parse_args().model]()
    calibration, evaluation = samples[:CALIBRATION], samples[CALIBRATION:]

    quantized = qdq.quantize(model, calibration)
    lowered = qdq.lower(quantized, target="xla-cpu")
    got = qdq.run(lowered, evaluation, backend="xla")["result0"].reshape(EVALUATION, -1).astype(np.float64)

    with torch.no_grad():
        want = np.stack([model(**sample)[0].flatten() for sample in evaluation]).astype(np.float64)
    print(quantized.summary, lowered.summary, sep="\n")
    print(f"SQNR {decibels(want, got):.1f} dB, cosine {mean_cosine(want, got):.4f}")


if __name__ == "__main__":
    main()
