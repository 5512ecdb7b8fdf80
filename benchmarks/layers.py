"""How fast lowered layers run, beside upstream's lowering and the same layers in f32."""

from functools import partial
from statistics import geometric_mean

import numpy as np
import upstream_pass
from iree.compiler.tools import CompilerToolError
from measuring import TARGETS, Figures, least_times, load, table
from workloads import WORKLOADS, Net

import qdq


def _agree(got: np.ndarray, want: np.ndarray) -> bool:
    """Ties round either way, and later layers spread that, so a few values may be a step or two off."""
    miss = np.abs(got.astype(np.float64) - want)
    return bool(miss.max() < 1e-3 if got.dtype.kind == "f" else miss.max() <= 2 and miss.mean() < 0.05)


def _times(backend: str, name: str) -> dict[str, float]:
    real, quantized = Net(quantized=False), Net(quantized=True)
    WORKLOADS[name](real)
    WORKLOADS[name](quantized)
    text, example = quantized.text(), quantized.example
    want = qdq.run(text, [[example]])["result0"][0]
    calls = {
        "f32": partial(load(backend, real.text()), real.example),
        "qdq": partial(load(backend, str(qdq.lower(text, target=TARGETS[backend]))), example),
    }
    if not _agree(calls["qdq"](), want):
        raise RuntimeError(f"{name} is wrong on {backend}")
    try:
        theirs = load(backend, upstream_pass.lower(text))
    except CompilerToolError:
        theirs = load(backend, upstream_pass.lower(text), data_tiling=False)
    if np.abs(theirs(example).astype(np.float64) - want).max() <= 4:
        calls["upstream"] = partial(theirs, example)
    return least_times(calls)


def measure() -> Figures:
    rows, headlines = [], {}
    for backend in TARGETS:
        times = {name: _times(backend, name) for name in WORKLOADS}
        over_f32 = [ms["f32"] / ms["qdq"] for ms in times.values()]
        over_upstream = [ms.get("upstream", ms["f32"]) / ms["qdq"] for ms in times.values()]
        ours = geometric_mean(ms["qdq"] for ms in times.values())
        peer = f"{ours * geometric_mean(over_upstream):.2f} ms, upstream's C++ pass"
        headlines[f"Six lowered workloads on {backend}, geometric mean"] = f"{ours:.2f} ms", peer
        for (name, ms), f32, upstream in zip(times.items(), over_f32, over_upstream, strict=True):
            theirs = f"{ms['upstream']:.2f}" if "upstream" in ms else "wrong values"
            rows.append(
                [backend, name, f"{ms['f32']:.2f}", theirs, f"{ms['qdq']:.2f}", f"{f32:.1f}x", f"{upstream:.1f}x"]
            )
        means = [f"**{geometric_mean(ratios):.1f}x**" for ratios in (over_f32, over_upstream)]
        rows.append([backend, "**geometric mean**", "", "", "", *means])
    header = ["Back end", "Workload", "f32, ms", "Upstream, ms", "qdq, ms", "Over f32", "Over upstream"]
    return Figures(table(header, rows), headlines)
