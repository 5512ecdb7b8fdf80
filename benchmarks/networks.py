"""Pretrained networks: accuracy and speed after `qdq quantize` and `qdq lower`, beside f32 and two peers."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jax
import numpy as np
import onnx_peer
import openvino_peer
from accuracy import decibels, mean_cosine, top_1_agreement
from measuring import TARGETS, Figures, Model, least_times, load, table, under_jit
from models import minilm, resnet18

import qdq

CALIBRATION, EVALUATION = 32, 128
NETWORKS = {"ResNet-18": resnet18, "MiniLM": minilm}
# How each network is judged beside its SQNR: the measure's name, its function and its format.
MEASURES = {"ResNet-18": ("top-1 agreement", top_1_agreement, ".1%"), "MiniLM": ("cosine", mean_cosine, ".4f")}
NATIVE = "qdq, `xla-native`"
PEERS = ("OpenVINO", "ONNX Runtime")

Samples = Sequence[Sequence[np.ndarray]]


def _results(model: Model, samples: Samples) -> np.ndarray:
    return np.concatenate([np.array(model(*sample)) for sample in samples]).astype(np.float64)


def _best_of_peers(by_way: dict[str, float], best: Callable[..., float]) -> dict[str, float]:
    return {peer: best(figure for way, figure in by_way.items() if way.startswith(peer)) for peer in PEERS}


@cache
def with_samples(title: str) -> tuple[Any, Samples, Samples]:
    """The float model, and the samples for calibration and for evaluation."""
    network = NETWORKS[title]
    calibration, evaluation = (list(zip(*use, strict=True)) for use in network.samples(CALIBRATION, EVALUATION))
    return jax.export.export(jax.jit(network.load()))(*calibration[0]), calibration, evaluation


@cache
def quantized(title: str) -> qdq.Program:
    return qdq.quantize(*with_samples(title)[:2])


def _openvino(name: str, calibration: Samples, folder: Path) -> Model:
    source, feed = onnx_peer.saved(name, folder)
    samples = [list(feed(*sample).values()) for sample in calibration]
    model = openvino_peer.load(openvino_peer.quantized(str(source), samples, name == "minilm"), samples[0])
    return onnx_peer.like_ours(lambda given: model(*given.values()), feed)


def _measure(title: str, folder: Path, figures: Figures) -> list[list[str]]:
    network, (exported, calibration, evaluation) = NETWORKS[title], with_samples(title)
    name = network.__name__.rpartition(".")[2]
    models = {f"f32 on {backend}": load(backend, exported.mlir_module()) for backend in TARGETS}
    models[NATIVE] = under_jit(qdq.lower(quantized(title), target="xla-native"))
    for backend, target in TARGETS.items():
        models[f"qdq, `{target}`"] = load(backend, str(qdq.lower(quantized(title), target=target)))
    models["OpenVINO"] = _openvino(name, calibration, folder)
    models |= {f"ONNX Runtime, {way}": model for way, model in onnx_peer.quantized(name, calibration, folder)}
    ms = least_times({way: partial(model, *evaluation[0]) for way, model in models.items()})
    peers = _best_of_peers(ms, min)
    fastest = min(peers, key=peers.get)
    figures.headlines[f"{title} in int8"] = f"{ms[NATIVE]:.1f} ms", f"{peers[fastest]:.1f} ms, {fastest}"
    figures.speedups[title] = {who: ms["f32 on XLA"] / time for who, time in ({"qdq": ms[NATIVE]} | peers).items()}

    want, (measure, judge, form) = _results(models["f32 on XLA"], evaluation), MEASURES[title]
    results = {way: _results(model, evaluation) for way, model in models.items() if not way.startswith("f32")}
    scores = {way: judge(want, got) for way, got in results.items()}
    nearest, score = max(_best_of_peers(scores, max).items(), key=lambda peer: peer[1])
    headline = f"{scores[NATIVE]:{form}}", f"{score:{form}}, {nearest}"
    figures.headlines[f"{title}: {measure} with the float model"] = headline

    rows = []
    for way in models:
        accuracy = f"{decibels(want, results[way]):.1f} dB, {measure} {scores[way]:{form}}" if way in results else ""
        others = (ms["f32 on IREE" if "iree" in way else "f32 on XLA"], *peers.values())
        ratios = [f"{other / ms[way]:.2f}x" if way.startswith("qdq") else "" for other in others]
        rows.append([title, way, accuracy, f"{ms[way]:.1f}", *ratios])
    return rows


def measure() -> Figures:
    figures, rows = Figures(""), []
    for title in NETWORKS:
        with TemporaryDirectory() as folder:
            rows += _measure(title, Path(folder), figures)
    header = ["Network", "Way", "Against the float model", "ms", "Over f32", "Over OpenVINO", "Over ONNX Runtime"]
    figures.markdown = table(header, rows)
    return figures
