"""Measure the figures of docs/benchmarks.md and the README, and write them there. With no names, all of them."""

import argparse
import os
import shutil
import sys
import time
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECTIONS = (
    *("correctness", "layers", "networks", "pytorch_speed", "kernel_profile", "language", "large_model"),
    *("chips", "options", "pytorch_networks", "quantize_time", "compile_time"),
)


def write_section(page: Path, name: str, text: str) -> None:
    before, mark, rest = page.read_text().partition(f"<!-- {name} -->\n")
    page.write_text(f"{before}{mark}{text}\n{rest[rest.index('<!-- end -->') :]}")


def write_headlines(readme: Path, headlines: Mapping[str, tuple[str, str]]) -> None:
    """Replace the row that has each title. The README chooses their order."""
    lines = readme.read_text().splitlines(keepends=True)
    for title, (ours, peer) in headlines.items():
        (row,) = (number for number, line in enumerate(lines) if line.startswith(f"| {title} |"))
        lines[row] = f"| {title} | {ours} | {peer} |\n"
    readme.write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SECTIONS))
    names = parser.parse_args().names or SECTIONS
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown benchmark {unknown.pop()}")
    if "pytorch_networks" in names and not shutil.which("espeak-ng"):
        parser.error("pytorch_networks needs the program espeak-ng, which speaks the samples for Whisper")

    # The generated programs come from the tests, and the pretrained models from the examples.
    folders = [str(ROOT / "tests"), str(ROOT / "examples")]
    sys.path += folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    from measuring import machine

    speedups = {}
    for name in names:
        start = time.monotonic()
        figures = import_module(name).measure()
        text = f"{figures.markdown}\n\nMeasured on {machine()}."
        print(f"{name}, in {time.monotonic() - start:.0f} s:", text, sep="\n\n", end="\n\n", flush=True)
        write_section(ROOT / "docs" / "benchmarks.md", name, text)
        write_headlines(ROOT / "README.md", figures.headlines)
        speedups |= figures.speedups
    if {"networks", "pytorch_speed"} <= set(names):
        import_module("chart").draw(speedups, machine(), ROOT / "docs" / "speed.svg")


if __name__ == "__main__":
    main()
