"""The README's chart: speed-up over f32, one panel for each back end."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

COLOURS = {"qdq": "#1f6feb", "upstream": "#b6bec8"}
LABELS = {"qdq": "qdq", "upstream": "upstream's C++ pass"}


def draw(speedups: dict[str, dict[str, dict[str, float]]], machine: str, path: Path) -> None:
    mpl.rcParams.update({"svg.hashsalt": "qdq", "svg.fonttype": "none", "font.size": 9})
    figure = Figure(figsize=(8.5, 3.8), layout="constrained")
    panels = figure.subplots(1, len(speedups), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (backend, rows) in zip(panels, speedups.items(), strict=True):
        for who, offset in (("qdq", -0.19), ("upstream", 0.19)):
            found = {place: row[who] for place, row in enumerate(rows.values()) if who in row}
            places, widths = [place + offset for place in found], [ratio - 1 for ratio in found.values()]
            bars = panel.barh(places, widths, 0.36, left=1, color=COLOURS[who], label=LABELS[who])
            panel.bar_label(
                bars, [f"{ratio:.2g}x" if ratio < 1 else f"{ratio:.1f}x" for ratio in found.values()], padding=2
            )
        panel.axvline(1, color="#57606a", linewidth=0.8)
        panel.set(
            title=backend, xscale="log", yticks=range(len(rows)), yticklabels=list(rows), ylim=(len(rows) - 0.5, -0.5)
        )
        panel.set_xticks([0.1, 1, 10], ["0.1x", "f32", "10x"])
        panel.margins(x=0.18)
        panel.use_sticky_edges = False
        panel.tick_params(which="both", length=0)
        panel.spines[:].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"Speed over the same program in f32 ({machine})")
    figure.savefig(path, metadata={"Date": None})
