"""The wall time and peak memory of lowering a file, as whole processes, beside upstream's C++ pass."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Figures, program, seconds_and_megabytes, table
from workloads import DOT, Net, int8

from support.programs import Tensor

# Layers and width. A layer is six ops, and the first program holds as many weights as BERT-base.
PROGRAMS = {"88 MB of weights": (84, 1024), "600 ops": (100, 16), "6,000 ops": (1000, 16), "60,000 ops": (10000, 16)}
HEADLINES = ("88 MB of weights", "60,000 ops")


def _text(layers: int, width: int) -> str:
    net = Net(quantized=True)
    x = net.argument(Tensor((8, width), int8(0.03, -5)))
    for _ in range(layers):
        x = net.layer(DOT, x, (width, width), relu=False)
    return net.text()


def measure() -> Figures:
    commands = [
        [sys.executable, Path(__file__).with_name("upstream_pass.py")],
        [program("qdq-opt"), "-p", "stablehlo-legalize-quant-to-math"],
    ]
    rows, headlines = [], {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "program.mlir")
        for name, size in PROGRAMS.items():
            path.write_text(_text(*size))
            runs = [[seconds_and_megabytes([*command, path]) for command in commands] for _ in range(3)]
            theirs, ours = ([min(figure) for figure in zip(*side, strict=True)] for side in zip(*runs, strict=True))
            cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (theirs, ours)]
            rows.append([name, *cells, *(f"{own / peer:.2f}x" for own, peer in zip(ours, theirs, strict=True))])
            if name in HEADLINES:
                headlines[f"Time to lower {name}"] = f"{ours[0]:.1f} s", f"{theirs[0]:.1f} s, upstream's C++ pass"
    return Figures(table(["Program", "Upstream", "qdq", "Time", "Memory"], rows), headlines)
