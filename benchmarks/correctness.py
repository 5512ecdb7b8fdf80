"""How many generated programs each compiler lowers to the values that the specification allows."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import upstream_pass
from measuring import Figures, table

import qdq
from support import xla
from support.families import FAMILIES, draw
from support.programs import Program

COUNT = 20
VERDICTS = ("Right", "Wrong", "Refused")
# The specification lets these be computed in their expressed type, as upstream does. Our contract is stricter.
LEFT_OUT = ("f16-bf16",)


def _verdict(program: Program, lower: Callable[[str], object]) -> str:
    try:
        (got,) = xla.run(str(lower(program.text())), *(program.inputs[name] for name in program.arguments))
    except Exception:  # whatever the compiler or XLA raises
        return "Refused"
    return "Wrong" if program.misses(got).any() else "Right"


def measure() -> Figures:
    programs = [draw(family, index, seed=1) for family in FAMILIES if family not in LEFT_OUT for index in range(COUNT)]
    compilers: dict[str, Callable[[str], object]] = {"Upstream's C++ pass": upstream_pass.lower_apart}
    for target in ("portable", "xla-cpu", "iree-cpu"):
        compilers[f"qdq, `{target}`"] = partial(qdq.lower, target=target)
    counts = {name: Counter(_verdict(program, lower) for program in programs) for name, lower in compilers.items()}
    rows = [[name, *(f"{n[v]} ({n[v] / len(programs):.0%})" for v in VERDICTS)] for name, n in counts.items()]
    return Figures(table(["Compiler", *VERDICTS], rows))
