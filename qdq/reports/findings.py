"""What a report holds."""

from __future__ import annotations

from dataclasses import dataclass

from qdq.explaining import INTEGER_FORMS
from qdq.io.files import StrPath, write_text
from qdq.reports.statistics import Histogram


@dataclass(frozen=True)
class Layer:
    """A ratio of signal to quantization noise (SQNR) is in dB; `None` if the layer has no float twin or never ran."""

    index: int
    """Its place along the network, from 1."""
    op: str
    location: str
    """`file:line:column` in the quantized program."""
    origin: str
    """The name and the line of the model's own source, if the program says."""
    sqnr: float | None
    """Against the float layer on the same inputs: the noise that this layer adds."""
    accumulated_sqnr: float | None
    """Against the float model: the noise of all layers so far."""
    size: int
    """The bytes of its weights."""
    form: str
    """How `qdq lower` computes it: integer, table, weight-only, fallback or float."""
    histograms: tuple[Histogram, ...]
    """One for each tensor that is rounded for this layer or by it."""

    @property
    def in_integers(self) -> bool:
        return self.form in INTEGER_FORMS

    @property
    def clipped(self) -> float:
        """The share of values outside their range, in the tensor that has most."""
        return max((histogram.clipped for histogram in self.histograms), default=0.0)


@dataclass(frozen=True, repr=False)
class Report:
    layers: tuple[Layer, ...]
    """Worst first."""
    results: tuple[float | None, ...]
    """The SQNR of each result of the model."""
    samples: int
    name: str

    def html(self) -> str:
        """One page that needs no other file."""
        from qdq.reports.page import render  # loads Jinja

        return render(self)

    def save_html(self, path: StrPath) -> None:
        with write_text(path) as stream:
            stream.write(self.html())

    def __repr__(self) -> str:
        from qdq.reports.text import table  # which is built on this class

        return "\n".join(table(self))
