"""Measure the figures of docs/benchmarks.md and write them there. With no names, all of them and the chart."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECTIONS = (
    *("correctness", "layers", "networks", "pytorch_speed", "kernel_profile", "language", "large_model"),
    *("chips", "options", "pytorch_networks", "quantize_time", "compile_time"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SECTIONS))
    names = parser.parse_args().names or SECTIONS
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown benchmark {unknown.pop()}")

    # The generated programs come from the tests, and the pretrained models from the examples.
    folders = [str(ROOT / "tests"), str(ROOT / "examples")]
    sys.path += folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    from measuring import machine

    page, speedups = ROOT / "docs" / "benchmarks.md", {}
    for name in names:
        figures = import_module(name).measure()
        text = f"{figures.markdown}\n\nMeasured on {machine()}."
        print(text, end="\n\n", flush=True)
        before, mark, rest = page.read_text().partition(f"<!-- {name} -->\n")
        page.write_text(f"{before}{mark}{text}\n{rest[rest.index('<!-- end -->') :]}")
        speedups |= figures.speedups
    if {"networks", "pytorch_speed"} <= set(names):
        import_module("chart").draw(speedups, machine(), ROOT / "docs" / "speed.svg")


if __name__ == "__main__":
    main()
