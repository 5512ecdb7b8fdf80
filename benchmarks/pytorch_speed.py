"""Models from PyTorch with a dynamic batch, in `xla-native` beside f32 on XLA and OpenVINO."""

from functools import partial
from typing import Any

import numpy as np
import openvino_peer
import pytorch_models
import torch
from accuracy import decibels
from measuring import Figures, least_times, table, under_jit

import qdq

CALIBRATION, BATCHES = 8, (1, 8)
MODELS = {"distilbert": "DistilBERT", "vit": "ViT-B/16", "mobilenet": "MobileNetV2"}


class FirstResult(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *arguments: torch.Tensor) -> torch.Tensor:
        result = self.model(*arguments)
        return result if torch.is_tensor(result) else result[0]


def _batch(samples: list[Any]) -> tuple[torch.Tensor, ...]:
    return tuple(torch.cat([sample[key] for sample in samples]) for key in samples[0] if key != "token_type_ids")


def _measure(name: str, figures: Figures) -> list[list[str]]:
    source, samples = pytorch_models.MODELS[name]()
    model, evaluation = FirstResult(source).eval(), samples[pytorch_models.CALIBRATION :]
    single = [_batch([sample]) for sample in samples[:CALIBRATION]]
    dynamic = ({0: torch.export.Dim.DYNAMIC},) * len(single[0])
    exported = torch.export.export(model, _batch(samples[:2]), dynamic_shapes=(dynamic,))
    lowered = qdq.lower(qdq.quantize(exported, single), target="xla-native")
    peer = openvino_peer.quantized(model, single, is_transformer=name != "mobilenet")
    ours, in_float = under_jit(lowered), under_jit(exported)

    rows = []
    for size in BATCHES:
        batches = [[x.numpy() for x in _batch(evaluation[at : at + size])] for at in range(0, max(BATCHES), size)]
        models = {"f32": in_float, "qdq": ours, "OpenVINO": openvino_peer.load(peer, batches[0])}
        want, *others = (np.concatenate([np.array(each(*batch)) for batch in batches]) for each in models.values())
        ms = least_times({way: partial(each, *batches[0]) for way, each in models.items()}, rounds=6, repeats=3)
        ratios = [f"{ms[way] / ms['qdq']:.2f}x" for way in ("f32", "OpenVINO")]
        accuracy = [f"{decibels(want, got):.1f} dB" for got in others]
        rows.append([MODELS[name], str(size), *(f"{time:.1f}" for time in ms.values()), *ratios, *accuracy])
        if (name, size) == ("vit", 8):
            figures.headlines["ViT-B/16 in int8, 8 images"] = (
                f"{ms['qdq']:.0f} ms",
                f"{ms['OpenVINO']:.0f} ms, OpenVINO",
            )
        if size == 1:
            figures.speedups[MODELS[name]] = {way: ms["f32"] / ms[way] for way in ("qdq", "OpenVINO")}
    return rows


def measure() -> Figures:
    figures = Figures("")
    rows = [row for name in MODELS for row in _measure(name, figures)]
    header = ["Model", "Batch", "f32 on XLA, ms", "qdq, ms", "OpenVINO, ms", "Over f32", "Over OpenVINO"]
    figures.markdown = table([*header, "qdq's SQNR", "OpenVINO's"], rows)
    return figures
