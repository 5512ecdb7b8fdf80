"""A JAX function between dequantize and quantize, lowered and held against the same function in f64."""

import re
from dataclasses import dataclass

import jax
import numpy as np

from qdq_dialect.builtin.types import DYNAMIC, TensorType
from qdq_dialect.core.scalars import ScalarType
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import walk
from qdq_dialect.quant import QuantizedType
from qdq_dialect.syntax import parse, to_text
from qdq_passes.pipelines.lower import Lower
from support import xla

FLOAT_TYPE = re.compile(r"[<x]b?f(16|32|64)>")


def quant(storage, scale, zero_point=0, axis=None):
    return QuantizedType(ScalarType(storage), np.float32(scale), zero_point, axis=axis)


@dataclass
class Operand:
    """Stored integers of type `element`, or a plain array."""

    data: np.ndarray
    element: QuantizedType | None = None
    is_constant: bool = False

    @staticmethod
    def random(shape, element, seed=0, **options):
        data = np.random.default_rng([seed, *shape]).integers(element.storage_min, element.storage_max + 1, shape)
        return Operand(data, element, **options)

    @property
    def real(self):
        if self.element is None:
            return self.data
        scales, zero_points = self.element.parameters(self.data.ndim)
        return (self.data - zero_points) * scales

    def type(self, dynamic):
        shape = (DYNAMIC, *self.data.shape[1:]) if dynamic and not self.is_constant else self.data.shape
        return TensorType(shape, self.element or ScalarType.of(self.data.dtype))


class Layer:
    """`result` is a quantized type, or `None` for the function's own. With `dynamic`, the batch size is unknown."""

    def __init__(self, function, operands, result, dynamic=False):
        self.function, self.operands, self.result = function, operands, result
        self.arguments = [operand.data for operand in operands if not operand.is_constant]
        types = [operand.type(dynamic) for operand in operands]
        floats = [t.with_element(ScalarType("f32")) if t.has_quantized else t for t in types]
        (batch,) = jax.export.symbolic_shape("b")
        specs = [jax.ShapeDtypeStruct([batch if n == DYNAMIC else n for n in t.shape], t.stored.dtype) for t in floats]
        exported = parse(jax.export.export(jax.jit(function, keep_unused=True))(*specs).mlir_module())
        (real,) = exported.main.signature.outputs
        final = real.with_element(result or real.element)

        lines = []
        for i, (operand, type, wanted) in enumerate(zip(operands, types, floats, strict=True)):
            if operand.is_constant:
                value = f"dense<{operand.data.tolist()}> : {type.with_element(type.stored)}"
                lines.append(f'%a{i} = "stablehlo.constant"() <{{value = {value}}}> : () -> {type}')
            if operand.element:
                lines.append(f"%x{i} = stablehlo.uniform_dequantize %a{i} : ({type}) -> {wanted}")
        names = ", ".join(f"%{'x' if operand.element else 'a'}{i}" for i, operand in enumerate(operands))
        lines.append(f"%y = func.call @layer({names}) : {exported.main.signature}")
        if result:
            lines.append(f"%z = stablehlo.uniform_quantize %y : ({real}) -> {final}")
        lines.append(f"return {'%z' if result else '%y'} : {final}")
        signature = ", ".join(f"%a{i}: {type}" for i, type in enumerate(types) if not operands[i].is_constant)
        main = f"func.func @main({signature}) -> {final} {{\n" + "\n".join(lines) + "\n}\n"
        self.text = to_text(exported).replace("func.func public @main", f"{main}func.func private @layer")

    def layers(self, **options):
        """The names of the fused ops, in order."""
        module = parse(self.text)
        Lower(**options).prepare(module)
        module = parse(to_text(module))  # which verifies each fused op against its region
        return [op.mnemonic for op in walk(module) if isinstance(op, FusedOp)]

    def lowered(self, **options):
        module = parse(self.text)
        Lower(**options).run(module)
        return to_text(module)

    def expected(self):
        """The exact result; in steps of a quantized type, saturated but not rounded."""
        with jax.enable_x64():
            real = np.asarray(jax.jit(self.function)(*(operand.real for operand in self.operands)), np.float64)
        if self.result is None:
            return real
        scales, zero_points = self.result.parameters(real.ndim)
        return np.clip(real / scales + zero_points, self.result.storage_min, self.result.storage_max)

    def error(self, **options):
        """The greatest distance of XLA's result from the exact one. One rounding makes it half a step."""
        text = self.lowered(**options)
        assert not (options.get("integer_only") and FLOAT_TYPE.search(text))
        (got,), expected = xla.run(text, *self.arguments), self.expected()
        assert got.shape == expected.shape
        assert len(np.unique(got)) > 1, "a result that saturates everywhere tests nothing"
        return np.abs(got - expected).max()
