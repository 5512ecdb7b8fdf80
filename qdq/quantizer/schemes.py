"""How many bits a layer gets."""

from typing import NamedTuple


class Precision(NamedTuple):
    """The bits of the weights and of the activations of a layer; `None` is float."""

    weights: int | None
    activations: int | None

    def __str__(self) -> str:
        return "".join(f"{letter}{bits}" for letter, bits in zip("wa", self, strict=True) if bits) or "float"


FLOAT = Precision(None, None)
SCHEMES = {
    str(scheme): scheme for scheme in (Precision(8, 8), Precision(8, 16), Precision(8, None), Precision(4, None))
}

_WIDER = {
    Precision(4, None): Precision(8, None),
    Precision(8, None): Precision(16, None),
    Precision(8, 8): Precision(8, 16),
    Precision(8, 16): Precision(16, 16),
}


def ladder(start: Precision, may_be_float: bool) -> list[Precision]:
    """`start` and each wider precision, in order."""
    steps = [start]
    while steps[-1] in _WIDER:
        steps.append(_WIDER[steps[-1]])
    return [*steps, FLOAT] if may_be_float else steps
