"""Seeded generators of valid quantized StableHLO programs, one per kind of op."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

from support.programs import Program, Quant, Tensor

STORAGE = {  # spelling, bits, least, greatest
    "i8": ("i8", 8, -128, 127),
    "narrow": ("i8", 8, -127, 127),
    "ui8": ("ui8", 8, 0, 255),
    "u8": ("u8", 8, 0, 255),
    "i4": ("i4", 4, -8, 7),
    "i16": ("i16", 16, -32768, 32767),
    "ui16": ("ui16", 16, 0, 65535),
    "ui4": ("ui4", 4, 0, 15),
    "i2": ("i2", 2, -2, 1),
    "ui32": ("ui32", 32, 0, 2**32 - 1),
    "i32": ("i32", 32, -(2**31), 2**31 - 1),
}
FLOATS = {"f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
UNARY = [
    *("abs", "cbrt", "ceil", "cosine", "exponential", "exponential_minus_one", "floor", "log", "log_plus_one"),
    *("logistic", "negate", "round_nearest_afz", "round_nearest_even", "rsqrt", "sign", "sine", "sqrt", "tanh"),
]
BINARY = ["subtract", "multiply", "divide", "remainder", "power", "atan2"]


@dataclass
class Draw:
    """The random choices of one program, which keeps to one storage and one expressed type."""

    rng: np.random.Generator
    storage: str
    expressed: str = "f32"
    spread: float = 0
    """Each scale is moved by up to this many powers of ten."""

    def pick(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def chance(self, p: float = 0.5) -> bool:
        return bool(self.rng.random() < p)

    def size(self, low: int = 2, high: int = 5) -> int:
        return int(self.rng.integers(low, high + 1))

    def order(self, n: int) -> list[int]:
        return self.rng.permutation(n).tolist()

    def quant(self, reach: float = 4.0, *, symmetric: bool = False, per_axis: tuple[int, int] | None = None) -> Quant:
        """A type that spans about `-reach..reach`; `per_axis` is (axis, channels)."""
        spelling, bits, low, high = STORAGE[self.storage]
        axis, channels = per_axis or (None, 1)
        scales = 2 * reach / (high - low) * self.rng.uniform(0.6, 1.4, channels)
        if self.spread:
            scales = scales * 10 ** self.rng.uniform(-self.spread, self.spread, channels)
        quarter = (high - low) // 4
        zero_points = self.rng.integers(low + quarter, high - quarter, channels) * (not symmetric)
        return Quant(spelling, bits, low, high, self.expressed, self.exact(scales), tuple(zero_points.tolist()), axis)

    def exact(self, values: Sequence[float] | np.ndarray) -> tuple[float, ...]:
        """Round to numbers that the expressed type holds."""
        return tuple(np.asarray(values).astype(FLOATS[self.expressed]).astype(np.float64).tolist())

    def accumulator(self, scales: Sequence[float] | np.ndarray, axis: int | None = None) -> Quant:
        return Quant(*STORAGE["i32"], self.expressed, self.exact(scales), (0,) * len(scales), axis)

    def data(self, tensor: Tensor) -> np.ndarray:
        if isinstance(tensor.element, Quant):
            low, high = tensor.element.low, tensor.element.high
            return np.asarray(self.rng.integers(low, high + 1, tensor.shape))
        if tensor.element in FLOATS:
            return np.reshape(self.exact(self.rng.normal(0, 2.5, math.prod(tensor.shape))), tensor.shape)
        return np.asarray(self.rng.integers(0, 2, tensor.shape))

    def program(self, body: str, result: Tensor, extra: dict[str, Tensor] | None = None, **inputs: Tensor) -> Program:
        types = {**inputs, **(extra or {}), "r": result}
        return Program(body, types, {name: self.data(t) for name, t in inputs.items()})


def generic(op: str, operands: str, attributes: str = "", region: str = "") -> str:
    values, types = (", ".join(sigil + name for name in operands) for sigil in "%$")
    properties = f" <{{{attributes}}}>" if attributes else ""
    return f'%r = "stablehlo.{op}"({values}){properties}{region} : ({types}) -> $r'


def array(values: Sequence[int]) -> str:
    return f"array<i64: {', '.join(map(str, values))}>" if len(values) else "array<i64>"


def reducer(op: str, scalar: str) -> str:
    return (
        f" ({{\n^bb0(%x: ${scalar}, %y: ${scalar}):\n  %z = stablehlo.{op} %x, %y : ${scalar}\n"
        f"  stablehlo.return %z : ${scalar}\n}})"
    )


def elementwise(d: Draw, op: str, operands: str, same: bool = False) -> Program:
    shape, shared = (d.size(4, 8), d.size(4, 8)), d.quant()
    result, *inputs = (Tensor(shape, shared if same else d.quant()) for _ in range(len(operands) + 1))
    return d.program(generic(op, operands), result, **dict(zip(operands, inputs, strict=True)))


def quantize_dequantize(d: Draw) -> Program:
    shape = (d.size(), d.size(), d.size())
    axis = d.size(0, 2)
    quantized, other = (Tensor(shape, d.quant(per_axis=d.pick(None, (axis, shape[axis])))) for _ in "ab")
    real = Tensor(shape, d.expressed)
    op, source, result = d.pick(
        ("uniform_quantize", real, quantized),
        ("uniform_dequantize", quantized, real),
        ("uniform_quantize", other, quantized),
    )
    return d.program(generic(op, "a"), result, a=source)


def add_per_axis(d: Draw) -> Program:
    shape = (d.size(4, 8), d.size())
    a, b, r = (Tensor(shape, d.quant(per_axis=(1, shape[1]))) for _ in "abr")
    return d.program(generic("add", "ab"), r, a=a, b=b)


def compare_select_clamp(d: Draw) -> Program:
    shape = (d.size(4, 8), d.size())
    a, b, c, r = (Tensor(shape, d.quant()) for _ in "abcr")
    mask = Tensor(shape, "i1")
    direction = f"comparison_direction = #stablehlo<comparison_direction {d.pick('LT', 'GE', 'GT', 'LE')}>"
    return d.pick(
        d.program(generic("compare", "ab", direction), mask, a=a, b=b),
        d.program(generic("select", "pab"), a, p=mask, a=a, b=a),
        d.program(generic("clamp", "abc"), r, a=a, b=b, c=c),
    )


def contraction(
    d: Draw, body: str, shapes: Sequence[Sequence[int]], depth: int, axes: tuple[int, int], hybrid: bool
) -> Program:
    """Give types to a dot or convolution; `axes` is the output channel in the weights and in the result."""
    lhs, rhs, out = map(tuple, shapes)
    per_axis = (axes[0], rhs[axes[0]]) if d.chance() else None
    symmetric = "dot_general" in body or d.chance(0.7)  # dot_general (C15): the rhs has no zero point
    activations, weights = d.quant(), d.quant(1.0, symmetric=symmetric, per_axis=per_axis)
    if hybrid:
        a, r = Tensor(lhs, d.expressed), Tensor(out, d.expressed)
    elif STORAGE[d.storage][1] <= 8 and d.expressed == "f32" and d.chance():
        scales = np.multiply(activations.scales, weights.scales)
        a, r = Tensor(lhs, activations), Tensor(out, d.accumulator(scales, axes[1] if per_axis else None))
    else:
        a, r = Tensor(lhs, activations), Tensor(out, d.quant(3 * math.sqrt(depth)))
    program = d.program(body, r, a=a, b=Tensor(rhs, weights))
    return replace(program, accumulates=True, constants=frozenset("b" if d.chance() else ""))


def dot_general(d: Draw, hybrid: bool = False) -> Program:
    batch = [d.size(2, 3) for _ in range(d.pick(0, 0, 1, 2))]
    contracting = [d.size(2, 6) for _ in range(d.pick(1, 1, 2))]
    shared, m, n = batch + contracting, d.size(), d.size()
    # Position i of an operand holds its logical dimension order[i]; the last logical one is free.
    left, right = d.order(len(shared) + 1), d.order(len(shared) + 1)
    shapes = [[(*shared, free)[i] for i in order] for order, free in ((left, m), (right, n))]

    def dims(first: int, last: int) -> str:
        return " x ".join(str([order.index(i) for i in range(first, last)]) for order in (left, right))

    batching = f"batching_dims = {dims(0, len(batch))}, " if batch else ""
    summed = dims(len(batch), len(shared))
    body = f"%r = stablehlo.dot_general %a, %b, {batching}contracting_dims = {summed} : ($a, $b) -> $r"
    axes = (right.index(len(shared)), len(batch) + 1)
    return contraction(d, body, [*shapes, [*batch, m, n]], math.prod(contracting), axes, hybrid)


def convolution(d: Draw, hybrid: bool = False, unusual: bool = False) -> Program:
    rank = d.pick(1, 2, 2, 2, 3) if unusual else 2
    spatial = [str(i) for i in range(rank)]
    layouts = d.pick(
        (["b", *spatial, "f"], [*spatial, "i", "o"], ["b", *spatial, "f"]),
        (["b", "f", *spatial], ["o", "i", *spatial], ["b", "f", *spatial]),
    )
    if unusual and d.chance():
        layouts = tuple([layout[i] for i in d.order(rank + 2)] for layout in layouts)
    feature_groups, batch_groups = d.pick((1, 1), (1, 1), (2, 1), (1, 2) if unusual else (3, 1))
    channels, outputs, batch = d.size(1, 2), d.size(1, 2) * feature_groups * batch_groups, d.size(1, 2)
    sizes, kernel = [d.size(4, 5) for _ in spatial], [d.size(1, 2 if rank == 3 else 3) for _ in spatial]
    strides = [d.pick(1, 1, 2) for _ in spatial]
    pads = [[d.size(0, 1), d.size(0, 1)] for _ in spatial]
    lhs_dilate = [d.pick(1, 2) if unusual and rank < 3 else 1 for _ in spatial]
    rhs_dilate = [d.pick(1, 2) if k < 3 else 1 for k in kernel]
    out = [
        ((size - 1) * ld + sum(pad) - (k - 1) * rd) // stride + 1
        for size, k, stride, pad, ld, rd in zip(sizes, kernel, strides, pads, lhs_dilate, rhs_dilate, strict=True)
    ]
    extents = (
        {"b": batch * batch_groups, "f": channels * feature_groups, **dict(zip(spatial, sizes, strict=True))},
        {"i": channels, "o": outputs, **dict(zip(spatial, kernel, strict=True))},
        {"b": batch, "f": outputs, **dict(zip(spatial, out, strict=True))},
    )
    body = (
        "%r = stablehlo.convolution(%a, %b) dim_numbers = [{}]x[{}]->[{}], ".format(*map(", ".join, layouts))
        + f"window = {{stride = {strides}, pad = {pads}, lhs_dilate = {lhs_dilate}, rhs_dilate = {rhs_dilate}}} "
        + f"{{batch_group_count = {batch_groups} : i64, feature_group_count = {feature_groups} : i64}} : ($a, $b) -> $r"
    )
    shapes = [[extent[dim] for dim in layout] for extent, layout in zip(extents, layouts, strict=True)]
    axes = (layouts[1].index("o"), layouts[2].index("f"))
    return contraction(d, body, shapes, channels * math.prod(kernel), axes, hybrid)


def qdq_dot(d: Draw) -> Program:
    """Two activations multiplied, as in attention: with a zero point on both sides only the QDQ form is valid."""
    m, k, n = d.size(), d.size(4, 8), d.size()
    body = """%x = stablehlo.uniform_dequantize %a : ($a) -> $x
%y = stablehlo.uniform_dequantize %b : ($b) -> $y
%z = stablehlo.dot_general %x, %y, batching_dims = [0] x [0], contracting_dims = [2] x [2] : ($x, $y) -> $z
%r = stablehlo.uniform_quantize %z : ($z) -> $r"""
    shapes = {"x": (2, m, k), "y": (2, n, k), "z": (2, m, n)}
    floats = {name: Tensor(shape, d.expressed) for name, shape in shapes.items()}
    a, b = Tensor(shapes["x"], d.quant()), Tensor(shapes["y"], d.quant(1.0))
    return replace(d.program(body, Tensor(shapes["z"], d.quant(3 * math.sqrt(k))), floats, a=a, b=b), accumulates=True)


def data_movement(d: Draw) -> Program:
    m, n, q = d.size(3, 5), d.size(3, 5), d.quant()
    columns = d.quant(per_axis=(1, n))
    a, c, scalar, index = Tensor((m, n), q), Tensor((m, n), columns), Tensor((), q), Tensor((), "i32")
    pads = (
        f"edge_padding_low = {array([1, 0])}, edge_padding_high = {array([0, 2])}, interior_padding = {array([0, 1])}"
    )
    window = f"start_indices = {array([1, 0])}, limit_indices = {array([m, 2])}, strides = {array([1, 1])}"
    rows = (
        "dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], "
        f"start_index_map = [0], index_vector_dim = 1>, slice_sizes = {array([1, n])}"
    )
    return d.pick(
        d.program(generic("reshape", "a"), Tensor((n, m), q), a=a),
        d.program(generic("reshape", "a"), Tensor((m, 1, n), replace(columns, axis=2)), a=c),
        d.program(
            generic("transpose", "a", f"permutation = {array([1, 0])}"), Tensor((n, m), replace(columns, axis=0)), a=c
        ),
        d.program(
            generic("broadcast_in_dim", "a", f"broadcast_dimensions = {array([1, 2])}"), Tensor((2, m, n), q), a=a
        ),
        d.program(generic("slice", "a", window), Tensor((m - 1, 2), q), a=a),
        d.program(generic("concatenate", "ab", "dimension = 0 : i64"), Tensor((2 * m, n), q), a=a, b=a),
        d.program(generic("pad", "ab", pads), Tensor((m + 1, 2 * n + 1), q), a=a, b=scalar),
        d.program(generic("reverse", "a", f"dimensions = {array([0])}"), a, a=a),
        d.program(generic("gather", "ai", rows), Tensor((4, n), q), a=a, i=Tensor((4, 1), "i32")),
        d.program(
            generic("dynamic_slice", "aij", f"slice_sizes = {array([2, 2])}"), Tensor((2, 2), q), a=a, i=index, j=index
        ),
        d.program(generic("dynamic_update_slice", "abij"), a, a=a, b=Tensor((2, 2), q), i=index, j=index),
    )


def reductions(d: Draw) -> Program:
    n, q = 2 * d.size(2, 3), d.quant()
    a, scalar = Tensor((n, n), q), Tensor((), q)
    wide, last = d.accumulator(q.scales), f"dimensions = {array([1])}"
    pool = f"window_dimensions = {array([2, 2])}, window_strides = {array([2, 2])}"
    order = (
        " ({\n^bb0(%x: $s, %y: $s):\n  %z = stablehlo.compare LT, %x, %y : ($s, $s) -> tensor<i1>\n"
        "  stablehlo.return %z : tensor<i1>\n})"
    )
    total = d.program(
        generic("reduce", "ab", last, reducer("add", "s")), Tensor((n,), wide), {"s": Tensor((), wide)}, a=a, b=scalar
    )
    total.inputs["b"] = np.asarray(q.zero_points[0])
    return d.pick(
        total,
        d.program(generic("reduce", "ab", last, reducer("maximum", "b")), Tensor((n,), q), a=a, b=scalar),
        d.program(
            generic("reduce_window", "ab", pool, reducer("maximum", "b")), Tensor((n // 2, n // 2), q), a=a, b=scalar
        ),
        d.program(generic("sort", "a", "dimension = 1 : i64", order), a, {"s": scalar}, a=a),
    )


def scatters(d: Draw) -> Program:
    n, q = 2 * d.size(2, 3), d.quant()
    a, scalar = Tensor((n, n), q), Tensor((), q)
    rows = (
        "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], "
        "scatter_dims_to_operand_dims = [0], index_vector_dim = 1>"
    )
    window = f"window_dimensions = {array([2, 2])}"
    greatest = (
        " ({\n^bb0(%x: $c, %y: $c):\n  %z = stablehlo.compare GE, %x, %y : ($c, $c) -> tensor<i1>\n"
        "  stablehlo.return %z : tensor<i1>\n}, " + reducer("add", "c")[2:]
    )
    smaller = Tensor((n - 1, n - 1), q)
    scatter = generic("scatter", "aib", rows, reducer(d.pick("add", "minimum"), "s"))
    program = d.pick(
        d.program(scatter, a, {"s": scalar}, a=a, i=Tensor((5, 1), "i32"), b=Tensor((5, n), q)),
        d.program(generic("select_and_scatter", "abc", window, greatest), a, a=a, b=smaller, c=scalar),
        d.program(generic("reduce_window", "ac", window, reducer("add", "c")), smaller, a=a, c=scalar),
    )
    if "c" in program.inputs:
        program.inputs["c"] = np.asarray(q.zero_points[0])
    return program


def reversed_window(d: Draw) -> Program:
    """Negative padding too."""
    body = (
        "%r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], "
        "window = {pad = [[-1, 2]], reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} "
        ": ($a, $b) -> $r"
    )
    return contraction(d, body, [(2, 6, 2), (3, 2, 3), (2, 5, 3)], 6, (2, 2), hybrid=d.chance(0.2))


def depthwise(d: Draw) -> Program:
    channels, copies, stride = d.size(2, 8), d.size(1, 2), d.size(1, 2)
    body = (
        "%r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], "
        f"window = {{stride = [{stride}, 1], pad = [[1, 1], [1, 1]]}} "
        f"{{batch_group_count = 1 : i64, feature_group_count = {channels} : i64}} : ($a, $b) -> $r"
    )
    shapes = [(1, 6, 5, channels), (3, 3, 1, channels * copies), (1, 6 // stride, 5, channels * copies)]
    program = contraction(d, body, shapes, 9, (3, 3), hybrid=d.chance(0.2))
    if d.chance(0.3):
        program.types = {name: replace(t, dynamic=(0,)) if name != "b" else t for name, t in program.types.items()}
    return program


def one_row(d: Draw) -> Program:
    """A weight-only dot as in decoding."""
    k, j, n = d.size(), d.size(), d.size()
    body = "%r = stablehlo.dot_general %a, %b, contracting_dims = [2, 0] x [1, 2] : ($a, $b) -> $r"
    return contraction(d, body, [(j, 1, k), (n, k, j), (1, n)], k * j, (0, 1), hybrid=True)


def pooling(d: Draw) -> Program:
    q, size, stride, dilation = d.quant(), d.size(2, 3), d.size(1, 2), d.size(1, 2)
    window = (
        f"window_dimensions = {array([size, 2])}, window_strides = {array([stride, 1])}, "
        f"window_dilations = {array([1, dilation])}, padding = dense<[[1, 1], [0, 0]]> : tensor<2x2xi64>"
    )
    body = generic("reduce_window", "ab", window, reducer(d.pick("maximum", "minimum"), "b"))
    result = Tensor(((8 - size) // stride + 1, 5 - dilation), q)
    return replace(d.program(body, result, a=Tensor((6, 5), q), b=Tensor((), q)), constants=frozenset("b"))


def control_flow(d: Draw) -> Program:
    a = Tensor((d.size(4, 8),), d.quant())
    branch = '%r = "stablehlo.if"(%p) ({\n  stablehlo.return %a : $a\n}, {\n  stablehlo.return %b : $a\n}) : ($p) -> $r'
    loop = """%zero = stablehlo.constant dense<0> : tensor<i32>
%one = stablehlo.constant dense<1> : tensor<i32>
%n, %r = stablehlo.while(%i = %zero, %x = %a) : tensor<i32>, $a
cond {
  %go = stablehlo.compare LE, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.return %go : tensor<i1>
} do {
  %next = stablehlo.add %i, %one : tensor<i32>
  %y = stablehlo.maximum %x, %b : $a
  stablehlo.return %next, %y : tensor<i32>, $a
}"""
    callee = (
        "  func.func private @f(%x: $a) -> $r {\n    %y = stablehlo.tanh %x : ($a) -> $r\n    return %y : $r\n  }\n"
    )
    call = d.program("%r = func.call @f(%a) : ($a) -> $r", Tensor(a.shape, d.quant(1.0)), a=a)
    return d.pick(
        replace(call, helpers=callee),
        d.program(branch, a, p=Tensor((), "i1"), a=a, b=a),
        d.program(loop, a, a=a, b=a),
    )


def dynamic_shapes(d: Draw) -> Program:
    m, k, n = d.size(), d.size(4, 8), d.size()
    body = "%r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : ($a, $b) -> $r"
    program = d.pick(
        contraction(d, body, [(m, k), (k, n), (m, n)], k, (1, 1), hybrid=False),
        elementwise(d, "add", "ab"),
        elementwise(d, "tan", "a"),
    )
    rows = "ar" if program.accumulates else "abr"
    program.types = {name: replace(t, dynamic=(0,)) if name in rows else t for name, t in program.types.items()}
    return program


Family = Callable[[Draw], Program]
CORE: dict[str, Family] = {
    "quantize-dequantize": quantize_dequantize,
    "tan": lambda d: elementwise(d, "tan", "a"),
    "unary": lambda d: elementwise(d, d.pick(*UNARY), "a"),
    "add": lambda d: elementwise(d, "add", "ab", same=d.chance(0.25)),
    "add-per-axis": add_per_axis,
    "min-max": lambda d: elementwise(d, d.pick("maximum", "minimum"), "ab", same=d.chance()),
    "binary": lambda d: elementwise(d, d.pick(*BINARY), "ab"),
    "compare-select-clamp": compare_select_clamp,
    "dot-general": dot_general,
    "convolution": convolution,
    "convolution-unusual": lambda d: convolution(d, unusual=True),
    "qdq-dot": qdq_dot,
    "weight-only": lambda d: d.pick(dot_general, convolution)(d, hybrid=True),
    "data-movement": data_movement,
    "reductions": reductions,
    "scatters": scatters,
    "reversed-window": reversed_window,
    "depthwise": depthwise,
    "one-row": one_row,
    "pooling": pooling,
    "control-flow": control_flow,
    "dynamic-shapes": dynamic_shapes,
}


LINEAR: list[Family] = [
    *(lambda d, op=op: elementwise(d, op, "ab") for op in ("add", "subtract", "multiply", "divide", "maximum")),
    *(quantize_dequantize, add_per_axis, compare_select_clamp, dot_general, convolution),
]


def flavoured(**choices: tuple[str, ...]) -> Family:
    """Any core family, with another storage or expressed type."""

    def family(d: Draw) -> Program:
        d = replace(d, **{name: d.pick(*options) for name, options in choices.items()})
        return d.pick(*CORE.values())(d)

    return family


FAMILIES: dict[str, Family] = {
    **CORE,
    "spelled-u8": flavoured(storage=("u8",)),
    "sub-byte": flavoured(storage=("i4", "ui4", "i2")),
    "32-bit": flavoured(storage=("i32", "ui32")),
    "f64": flavoured(expressed=("f64",)),
    "far-scales": lambda d: d.pick(*LINEAR)(replace(d, spread=d.pick(2, 5, 12), storage=d.pick(d.storage, "i16"))),
    "16-bit": flavoured(storage=("i16", "ui16")),
    "f16-bf16": flavoured(expressed=("f16", "bf16")),
}


def draw(family: str, index: int, seed: int = 0) -> Program:
    rng = np.random.default_rng([seed, zlib.crc32(family.encode()), index])
    return FAMILIES[family](Draw(rng, str(rng.choice(["i8", "i8", "narrow", "ui8"]))))
