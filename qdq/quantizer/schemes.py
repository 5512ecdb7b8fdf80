"""How many bits a layer gets."""

from typing import NamedTuple


class LayerPrecision(NamedTuple):
    """The bits of the weights and of the activations of a layer; `None` is float."""

    weights: int | None
    activations: int | None

    def __str__(self) -> str:
        return "".join(f"{letter}{bits}" for letter, bits in zip("wa", self, strict=True) if bits) or "float"


IN_FLOAT = LayerPrecision(None, None)
SCHEMES = {str(scheme): scheme for scheme in map(LayerPrecision._make, ((8, 8), (8, 16), (4, 8), (8, None), (4, None)))}

_WIDER = {
    LayerPrecision(4, None): LayerPrecision(8, None),
    LayerPrecision(8, None): LayerPrecision(16, None),
    LayerPrecision(4, 8): LayerPrecision(8, 8),
    LayerPrecision(8, 8): LayerPrecision(8, 16),
    LayerPrecision(8, 16): LayerPrecision(16, 16),
}
LAYER_SCHEMES = SCHEMES | {str(scheme): scheme for scheme in (*_WIDER.values(), IN_FLOAT)}
"""Those that a single layer may have."""
VALUE_SCHEMES = {str(scheme): scheme for scheme in (LayerPrecision(None, bits) for bits in (8, 16, 32))}


def ladder(start: LayerPrecision, may_be_float: bool) -> list[LayerPrecision]:
    """`start` and each wider precision, in order."""
    steps = [start]
    while steps[-1] in _WIDER:
        steps.append(_WIDER[steps[-1]])
    return [*steps, IN_FLOAT] if may_be_float else steps
