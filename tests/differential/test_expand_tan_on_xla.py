import numpy as np
import pytest

from support import xla
from support.graph import count, interpret, transform


def expanded(operand, result=None):
    source = f"""func.func @main(%x: {operand}) -> {result or operand} {{
      %0 = stablehlo.tan %x : ({operand}) -> {result or operand}
      return %0 : {result or operand}
    }}"""
    output = transform(source, "qdq-expand-tan")
    assert count(output, "tan") == 0
    return output


@pytest.mark.parametrize(("element", "dtype", "error"), [("f32", np.float32, 4e-7), ("f16", np.float16, 2**-11 * 1.01)])
def test_floats_on_xla(element, dtype, error):
    x = np.linspace(-6, 6, 500).astype(dtype)
    np.testing.assert_allclose(xla.run(expanded(f"tensor<?x{element}>"), x)[0], np.tan(x.astype(float)), rtol=error)


def test_a_quantized_tan_rounds_once():
    output = expanded("tensor<256x!quant.uniform<i8:f32, 0.012:3>>", "tensor<256x!quant.uniform<i8:f32, 0.07:-5>>")
    stored = np.arange(-128, 128)
    want = np.clip(np.rint(np.tan((stored - 3) * 0.012) / 0.07 - 5), -128, 127)
    assert count(output, "uniform_quantize") == 1
    np.testing.assert_array_equal(interpret(output, stored.astype(np.int8))[0], want)


def test_a_complex_tan_does_not_overflow():
    z = np.array([0.3 + 0.4j, -1.5 - 2j, 1 + 200j, -2 - 500j], np.complex64)
    (got,) = xla.compile_text(expanded("tensor<4xcomplex<f32>>"))([z])
    np.testing.assert_allclose(got, np.tan(z.astype(complex)), atol=1e-6)
