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
UPSTREAM = "Upstream's C++ pass"
VERDICTS = ("Right", "Wrong", "Refused")
# The specification lets these be computed in their expressed type, as upstream does. Our contract is stricter.
LEFT_OUT = ("f16-bf16",)


def _lowered(program: Program, lower: Callable[[str], object]) -> str | None:
    try:
        return str(lower(program.text()))
    except (qdq.Error, RuntimeError):
        return None


def _verdict(program: Program, lowered: str | None) -> str:
    if lowered is None:
        return "Refused"
    try:
        (got,) = xla.run(lowered, *(program.inputs[name] for name in program.arguments))
    except Exception:  # XLA and its verifier have many ways to refuse a program
        return "Refused"
    return "Wrong" if program.misses(got).any() else "Right"


def measure() -> Figures:
    programs = [draw(family, index, seed=1) for family in FAMILIES if family not in LEFT_OUT for index in range(COUNT)]
    compilers: dict[str, Callable[[str], object]] = {UPSTREAM: upstream_pass.lower_apart}
    for target in ("portable", "xla-cpu", "iree-cpu"):
        compilers[f"qdq, `{target}`"] = partial(qdq.lower, target=target)
    # Upstream runs in forks, so all lowering comes before XLA starts its threads.
    outputs = {name: [_lowered(program, lower) for program in programs] for name, lower in compilers.items()}
    counts = {name: Counter(map(_verdict, programs, texts)) for name, texts in outputs.items()}
    rows = [[name, *(f"{n[v]} ({n[v] / len(programs):.0%})" for v in VERDICTS)] for name, n in counts.items()]
    right = {name: n["Right"] / len(programs) for name, n in counts.items()}
    theirs = right.pop(UPSTREAM)
    headline = f"{min(right.values()):.0%}", f"{theirs:.0%}, upstream's C++ pass"
    return Figures(table(["Compiler", *VERDICTS], rows), {"Generated programs lowered to the right values": headline})
