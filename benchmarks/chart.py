"""The README's chart: each network's speed over f32, for qdq and its peers."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

BARS = {
    "qdq": ("qdq, xla-native", "#1f6feb"),
    "OpenVINO": ("OpenVINO with NNCF", "#8c959f"),
    "ONNX Runtime": ("ONNX Runtime", "#c9d1d9"),
}


def draw(speedups: dict[str, dict[str, float]], machine: str, path: Path) -> None:
    mpl.rcParams.update({"svg.hashsalt": "qdq", "svg.fonttype": "none", "font.size": 9})
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    panel = figure.subplots()
    for who, (label, colour) in BARS.items():
        rows = [(place, row) for place, row in enumerate(speedups.values()) if who in row]
        places = [place + 0.27 * (list(row).index(who) - (len(row) - 1) / 2) for place, row in rows]
        bars = panel.bar(places, [row[who] for _, row in rows], 0.25, color=colour, label=label)
        panel.bar_label(bars, fmt="{:.1f}x", padding=2)
    panel.axhline(1, color="#57606a", linewidth=0.8, zorder=0)
    panel.set_yscale("log")
    panel.set_xticks(range(len(speedups)), list(speedups))
    panel.set_yticks([1], ["f32"])
    panel.minorticks_off()
    panel.set_ylim(0.7, 1.4 * max(max(row.values()) for row in speedups.values()))
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(BARS), frameon=False)
    figure.suptitle(f"Speed in int8 over f32 on XLA, one sample ({machine})")
    figure.savefig(path, metadata={"Date": None})
