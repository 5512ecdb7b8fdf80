"""How near a quantized model's results are to the float model's. The last axis is that of one vector of scores."""

import numpy as np


def decibels(want: np.ndarray, got: np.ndarray) -> float:
    """The signal to quantization noise ratio (SQNR)."""
    return 20 * np.log10(np.linalg.norm(want) / np.linalg.norm(want - got))


def mean_cosine(want: np.ndarray, got: np.ndarray) -> float:
    return np.mean(np.vecdot(want, got) / np.linalg.norm(want, axis=-1) / np.linalg.norm(got, axis=-1))


def top_1_agreement(want: np.ndarray, got: np.ndarray) -> float:
    return np.mean(want.argmax(-1) == got.argmax(-1))
