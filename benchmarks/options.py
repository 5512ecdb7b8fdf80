"""What the quantizer's options do to the accuracy of pretrained models, through `examples/pretrained.py`."""

import subprocess
import sys
from pathlib import Path

from measuring import Figures, table

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "pretrained.py"
RUNS = [
    ["resnet18", "--no-bias-correction"],
    ["minilm", "--no-smoothing"],
    ["minilm", "--integer-only"],
    ["distilgpt2"],
    ["distilgpt2", "--no-smoothing"],
]


def measure() -> Figures:
    rows = []
    for arguments in RUNS:
        run = subprocess.run([sys.executable, EXAMPLE, *arguments], stdout=subprocess.PIPE, text=True, check=True)
        rows.append([f"`{' '.join(arguments)}`", run.stdout.splitlines()[-1]])
    return Figures(table(["`python examples/pretrained.py ...`", "Against the float model"], rows))
