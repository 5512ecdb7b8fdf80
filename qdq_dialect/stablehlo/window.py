"""The window that convolutions and poolings share."""

from qdq_dialect.ir import Op
from qdq_dialect.stablehlo.attributes import Window


def window_of(op: Op, rank: int, base: str = "base_dilations", dilations: str = "window_dilations") -> Window:
    """The window in the properties of `op`. An absent or empty property stands for its default."""
    ones = (1,) * rank
    padding = op.properties.get("padding")
    pairs = () if padding is None else tuple((low, high) for low, high in padding.array.reshape(-1, 2).tolist())
    return Window(
        strides=op.get("window_strides") or ones,
        padding=pairs or ((0, 0),) * rank,
        base_dilations=op.get(base) or ones,
        window_dilations=op.get(dilations) or ones,
        reversal=op.get("window_reversal") or (False,) * rank,
    )
