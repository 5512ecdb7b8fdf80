"""The window that convolutions and poolings share."""

from collections.abc import Mapping
from typing import Any

from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.attributes import Window
from qdq_dialect.stablehlo.checks import Ints, check_count


def window_of(op: Op, rank: int, base: str = "base_dilations", dilations: str = "window_dilations") -> Window:
    """The window in the properties of `op`. An absent or empty property stands for its default."""
    ones = (1,) * rank
    padding = op.properties.get("padding")
    pairs = () if padding is None else tuple((low, high) for low, high in padding.array.tolist())

    def given(name: str) -> Any:
        return op.properties[name].data if name in op.properties else None

    return Window(
        strides=given("window_strides") or ones,
        padding=pairs or ((0, 0),) * rank,
        base_dilations=given(base) or ones,
        window_dilations=given(dilations) or ones,
        reversal=given("window_reversal") or (False,) * rank,
    )


def check_window(op: Op, rank: int, padding_label: str, steps: Mapping[str, int]) -> None:
    """`steps` has, for each stride or dilation, the number of the constraint on its length; the next is on its sign."""
    for name, number in steps.items():
        values = op.get(name) if name in op.properties else None
        if values:
            check_count(op, f"C{number}", name, values, rank)
            check_positive(op, f"C{number + 1}", name, values)
    padding = op.properties.get("padding")
    if padding is not None and padding.type.shape not in ((rank, 2), (0, 2)):
        raise op.fault(padding_label, f"padding has shape {list(padding.type.shape)}, not [{rank}, 2]")


def check_positive(op: Op, label: str, name: str, values: Ints) -> None:
    if any(value <= 0 for value in values):
        raise op.fault(label, f"{name} {list(values)} must be positive")
