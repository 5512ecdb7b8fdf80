"""Small programs for faults that quantizing compilers are known to make, with the exact right values."""

from typing import Any

import numpy as np

from support.families import STORAGE, generic
from support.programs import Program, Quant, Tensor

DOT = "%r = stablehlo.dot_general %a, %b, contracting_dims = [0] x [0] : ($a, $b) -> $r"
CONV = (
    "%r = stablehlo.convolution(%a, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {{{}}} "
    "{{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} : ($a, $b) -> $r"
)
QUANTIZE, DEQUANTIZE = generic("uniform_quantize", "a"), generic("uniform_dequantize", "a")


def q(storage: str, scale: float, zero_point: int = 0, expressed: str = "f32") -> Quant:
    return Quant(*STORAGE[storage], expressed, (scale,), (zero_point,))


def case(body: str, **values: tuple[Quant | str, Any]) -> Program:
    """Each keyword is (element type, stored values); `r` is the result, and `x`, `y`, `z` only name types."""
    arrays = {name: np.array(data, float if str(e)[0] in "fb" else int) for name, (e, data) in values.items()}
    types = {name: Tensor(arrays[name].shape, element) for name, (element, _) in values.items()}
    inputs = {name: array for name, array in arrays.items() if name not in "rxyz"}
    return Program(body, types, inputs, expected=arrays["r"])


REPORTED = {
    # maximum over unequal parameters must not compare the stored integers
    "maximum-of-unequal-types": case(
        generic("maximum", "ab"), a=(q("i8", 1), [10, -9]), b=(q("i8", 2, 1), [8, -3]), r=(q("i8", 3, 2), [7, -1])
    ),
    "narrow-dot-saturates": case(
        DOT, a=(q("i8", 1, 17), [18, 19, 20]), b=(q("i8", 1), [100] * 3), r=(q("i8", 1, 17), 127)
    ),
    # the zero point is added before narrowing; infinities saturate
    "quantize-saturates-after-the-zero-point": case(
        QUANTIZE, a=("f32", [231, 300, 2.0**32, -np.inf]), r=(q("i8", 1, -128), [103, 127, 127, -128])
    ),
    "f16-rounds-like-f32": case(
        QUANTIZE, a=("f16", [2.6, 5.5, 5.9, -2.6, 62.5]), r=(q("i8", 1, 0, "f16"), [3, 6, 6, -3, 62])
    ),
    "ties-to-even-after-the-zero-point": case(
        QUANTIZE, a=("f32", [0.5, 1.5, 2.5, -0.5]), r=(q("i8", 1, 1), [2, 2, 4, 0])
    ),
    "requantize-rounds-once": case(QUANTIZE, a=(q("i32", 1), [1, 5, -2, 2]), r=(q("i8", 4), [0, 1, 0, 0])),
    "requantize-by-a-ratio-of-one": case(
        QUANTIZE, a=(q("i8", 0.5), [-128, 0, 127]), r=(q("i8", 0.5, 3), [-125, 3, 127])
    ),
    "16-bit-sums-outgrow-i32": case(
        DOT, a=(q("i16", 1), [32767] * 1024), b=(q("i16", 1), [127] * 1024), r=(q("i16", 131072), 32511)
    ),
    "padding-is-real-zero": case(
        CONV.format("pad = [[1, 1]]"),
        a=(q("i8", 1, -128), [[[-127, -126, -125]]]),
        b=(q("i8", 1), [[[1, 1, 1]]]),
        r=(q("i32", 1), [[[3, 6, 5]]]),
    ),
    "zero-point-is-subtracted-in-a-wider-type": case(
        DEQUANTIZE, a=(q("u8", 0.5, 128), [0, 127, 255]), r=("f32", [-64, -0.5, 63.5])
    ),
    # a 16-bit zero point does not fit f16
    "16-bit-zero-point-with-f16": case(
        DEQUANTIZE, a=(q("ui16", 2.0**-10, 65530, "f16"), [65000]), r=("f16", [-0.517578125])
    ),
    "fake-quantize-is-no-identity": case(
        "%x = stablehlo.uniform_quantize %a : ($a) -> $x\n%r = stablehlo.uniform_dequantize %x : ($x) -> $r",
        a=("f32", [0.26, 100, -100]),
        x=(q("i8", 0.5), [0, 0, 0]),
        r=("f32", [0.5, 63.5, -64]),
    ),
}
