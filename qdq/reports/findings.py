"""What a report holds."""

from __future__ import annotations

from dataclasses import dataclass

from qdq.io.files import StrPath, write_text
from qdq.reports.layer_report import LayerReport
from qdq.reports.text import table


@dataclass(frozen=True, repr=False)
class Report:
    layers: tuple[LayerReport, ...]
    """Worst first."""
    results: tuple[float | None, ...]
    """The SQNR of each result of the model."""
    samples: int
    name: str

    def html(self) -> str:
        """One page that needs no other file."""
        from qdq.reports.page import render  # loads Jinja

        return render(self.name, self.layers, self.results, self.samples)

    def save_html(self, path: StrPath) -> None:
        with write_text(path) as stream:
            stream.write(self.html())

    def __repr__(self) -> str:
        return "\n".join(table(self.layers, self.results, self.samples))
