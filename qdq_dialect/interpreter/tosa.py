"""The ops of TOSA 1.0 that the target `tosa` writes, on integers. What TOSA calls unpredictable is an error here."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qdq_dialect.core.scalars import Array, ScalarType, i16, i32
from qdq_dialect.interpreter.elementwise import without_op
from qdq_dialect.interpreter.errors import RunError
from qdq_dialect.interpreter.kernels import Kernel, RegionRunner, integers, register
from qdq_dialect.interpreter.products import contract, matmul
from qdq_dialect.interpreter.windows import windows
from qdq_dialect.ir import Op, shape_of, type_of
from qdq_dialect.stablehlo.attributes import DotDimensions, Window


def _require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise RunError(f"TOSA requires {what}")


def _fitting(x: Array, element: ScalarType) -> Array:
    _require((element.min <= x) & (x <= element.max), f"a result that fits {element}")
    return x


def _wrapped(x: Array, element: ScalarType) -> Array:
    return np.asarray(x != 0 if element.is_bool else _unsigned(x - element.min, element) + element.min)


def _element(op: Op) -> ScalarType:
    return type_of(op.output).stored


def _unsigned(x: Array, element: ScalarType) -> Array:
    return x & ((1 << element.bits) - 1)


def _count(op: Op, bits: Array) -> Array:
    _require((bits >= 0) & (bits < _element(op).bits), "a shift within the bits of its type")
    return bits


def _shift_right(op: Op, x: Array, bits: Array) -> Array:
    return np.asarray((x + ((1 << bits >> 1) if op.get("round") else 0)) >> _count(op, bits))


def _multiply(op: Op, a: Array, b: Array, shift: Array) -> Array:
    bits = shift.item()
    return (a * b + (1 << bits >> 1)) >> bits if bits else _wrapped(a * b, i32)


def _divide(op: Op, a: Array, b: Array) -> Array:
    _require(b != 0, "a divisor other than zero")
    return np.asarray(np.abs(a) // np.abs(b) * np.sign(a) * np.sign(b))


def _rescale(op: Op, x: Array, multiplier: Array, shift: Array, before: Array, after: Array) -> Array:
    source, result = type_of(op.inputs[0]).stored, _element(op)
    if op.get("input_unsigned"):
        x, before = _unsigned(x, source), _unsigned(before, source)
    x, half = x - before.item(), 1 << (shift - 1)
    _require((multiplier >= 0) & (shift >= 2) & (shift <= 62), "a multiplier without a sign, and a shift of 2 to 62")
    _require(not op.get("scale32") or ((-half <= x) & (x < half)).all(), "a value that is small enough for its shift")
    if "DOUBLE_ROUND" in str(op.properties["rounding_mode"]):
        half = half + np.where(shift > 31, np.where(x < 0, -(2**30), 2**30), 0)
    scaled = _fitting((x * multiplier + half) >> shift, i32).reshape(x.shape)
    if op.get("output_unsigned"):
        return _wrapped(np.clip(scaled + _unsigned(after, result).item(), 0, 2**result.bits - 1), result)
    return np.asarray(np.clip(scaled + after.item(), result.min, result.max))


def _table(op: Op, x: Array, table: Array) -> Array:
    if len(table) == 256:
        return np.asarray(table[x + 128])
    index = (x >> 7) + 256
    return np.asarray((table[index] << 7) + _fitting(table[index + 1] - table[index], i16) * (x & 127))


def _window(op: Op) -> Window:
    strides, edges = op.get("stride"), op.get("pad")
    ones = (1,) * len(strides)
    return Window(strides, tuple(zip(edges[::2], edges[1::2], strict=True)), ones, op.get("dilation", ones), ())


def _convolve(op: Op, x: Array, weights: Array, bias: Array, x_zero: Array, weight_zero: Array) -> Array:
    window, taps = _window(op) if "pad" in op.properties else None, weights.shape[1:-1]
    if window is None:
        edges = [edge + taps[index // 2] - 1 for index, edge in enumerate(op.get("out_pad"))]
        window = Window((1, 1), ((edges[0], edges[1]), (edges[2], edges[3])), op.get("stride"), (1, 1), ())
        weights = weights[:, ::-1, ::-1]
    patches = windows(x - x_zero, 0, taps, window, first=1)
    summed = DotDimensions((), (), tuple(range(x.ndim - 1, patches.ndim)), tuple(range(1, weights.ndim)))
    return np.asarray(contract(patches, weights - weight_zero, summed) + bias)


def _depthwise(op: Op, x: Array, weights: Array, bias: Array, x_zero: Array, weight_zero: Array) -> Array:
    patches = windows(x - x_zero, 0, weights.shape[:2], _window(op), first=1)
    total = np.einsum("nhwyxc,yxcm->nhwcm", patches, weights - weight_zero)
    return np.asarray(total.reshape(*total.shape[:3], -1) + bias)


def _gather(op: Op, values: Array, indices: Array) -> Array:
    _require((indices >= 0) & (indices < values.shape[1]), "indices within the table")
    return np.take_along_axis(values, indices[..., None], 1)


def _slice(op: Op, x: Array, start: Array, size: Array) -> Array:
    return x[tuple(map(slice, integers(start), integers(start + size)))]


def _reduction(function: np.ufunc) -> Callable[[Op, Array], Array]:
    return lambda op, x: function.reduce(x, op.get("axis"), keepdims=True)


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in "add abs maximum minimum equal greater greater_equal".split()},  # noqa: SIM905
    **{
        f"{kind}_{name}": getattr(np, f"{kind}_{name}")
        for kind in ("bitwise", "logical")
        for name in ("and", "or", "xor", "not")
    },
    "sub": np.subtract,
    "select": np.where,
    "identity": np.asarray,
    "clz": lambda x: 32 - np.frexp(_unsigned(x, i32))[1],
}
_REDUCTIONS = {"sum": np.add, "max": np.maximum, "min": np.minimum, "all": np.logical_and, "any": np.logical_or}
_OPS: dict[str, Callable[..., Any]] = {
    **{name: without_op(function) for name, function in _ELEMENTWISE.items()},
    **{f"reduce_{name}": _reduction(function) for name, function in _REDUCTIONS.items()},
    **dict.fromkeys(("conv2d", "conv3d", "transpose_conv2d"), _convolve),
    "arithmetic_right_shift": _shift_right,
    "cast": lambda op, x: _wrapped(x, _element(op)),
    "clamp": lambda op, x: x.clip(op.get("min_val"), op.get("max_val")),
    "concat": lambda op, *parts: np.concatenate(parts, op.get("axis")),
    "depthwise_conv2d": _depthwise,
    "gather": _gather,
    "intdiv": _divide,
    "logical_left_shift": lambda op, x, bits: _wrapped(x << _count(op, bits), _element(op)),
    "logical_right_shift": lambda op, x, n: _wrapped(_unsigned(x, _element(op)) >> _count(op, n), _element(op)),
    "matmul": lambda op, a, b, a_zero, b_zero: matmul(a - a_zero, b - b_zero),
    "max_pool2d": lambda op, x: windows(x, _element(op).min, op.get("kernel"), _window(op), first=1).max((3, 4)),
    "mul": _multiply,
    "pad": lambda op, x, edges, fill: np.pad(x, edges.reshape(-1, 2), constant_values=fill.item()),
    "rescale": _rescale,
    "reshape": lambda op, x, shape: x.reshape(integers(shape)),
    "reverse": lambda op, x: np.flip(x, op.get("axis")),
    "slice": _slice,
    "table": _table,
    "tile": lambda op, x, multiples: np.tile(x, integers(multiples)),
    "transpose": lambda op, x: x.transpose([int(dim) for dim in re.findall(r" (\d+)", str(op.properties["perms"]))]),
}
POINTWISE = {
    f"tosa.{name}"
    for name in (
        *_ELEMENTWISE,
        *(name for name in _OPS if name.endswith("shift")),
        "cast",
        "clamp",
        "intdiv",
        "mul",
        "rescale",
        "table",
    )
}
"""These also take operands with further dimensions in front."""


def _run(scope: RegionRunner, op: Op, operands: Sequence[Array]) -> list[Array]:
    """TOSA's ops have no verifier here, so what an edited one does wrong shows only now."""
    try:
        if op.mnemonic in ("const", "const_shape"):
            return [op.properties["values"].array]
        result = np.asarray(_OPS[op.mnemonic](op, *(x.astype(np.int64) for x in operands)))
    except (ValueError, IndexError, TypeError, KeyError, AttributeError, ZeroDivisionError) as error:
        raise RunError(f"its operands and attributes do not fit: {error}") from None
    declared = shape_of(op.output)
    if (result.shape[result.ndim - len(declared) :] if op.name in POINTWISE else result.shape) != declared:
        raise RunError(f"it gives the shape {list(result.shape)}, which is not that of {op.output.type}")
    return [_fitting(result, _element(op)).astype(_element(op).dtype)]


def _refusal(op: Op) -> str | None:
    elements = [getattr(value.type, "element", i32) for value in (*op.inputs, *op.outputs)]
    is_integer = all(isinstance(x, ScalarType) and (x.is_integer or x.is_bool) for x in elements)
    return None if is_integer and len(op.outputs) == 1 else "only TOSA's integer profile runs here"


register(" ".join(f"tosa.{name}" for name in ("const", "const_shape", *_OPS)), Kernel(_run, refusal=_refusal))
