"""Random programs of data movement, arithmetic and quantization keep their values through the graph passes."""

import random
from math import prod

import numpy as np
import pytest

from support.graph import assert_same_bits, dense, interpret, transform

SEEDS = range(60)


class Program:
    """Each step applies an op to earlier values, which are arguments, constants or dequantized ones of either."""

    def __init__(self, seed, storage="i8"):
        self.random, self.numbers, self.storage = random.Random(seed), np.random.default_rng(seed), storage
        self.lines, self.values, self.arguments, self.parameters = [], [], [], []
        for _ in range(3):
            self.source()
        steps = [self.transpose, self.reshape, self.slice, self.broadcast, self.concatenate, self.reverse, self.pad]
        steps += [self.gather, self.max_pool, self.arithmetic, self.fake_quantize, self.convert, self.dynamic]
        for _ in range(14):
            name, shape, element = self.random.choice(self.values[-3:])
            self.random.choice(steps if prod(shape) < 500 else [self.slice])(name, shape, element)
        results = self.values[-4:]
        types = ", ".join(tensor(*value[1:]) for value in results)
        self.lines.append(f"return {', '.join(value[0] for value in results)} : {types}")
        self.text = f"func.func @main({', '.join(self.parameters)}) -> ({types}) {{\n" + "\n".join(self.lines) + "\n}"

    def emit(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def op(self, mnemonic, operands, shape, element, properties="", region=""):
        names, types = ", ".join(v[0] for v in operands), ", ".join(tensor(*v[1:]) for v in operands)
        text = f'"stablehlo.{mnemonic}"({names}) <{{{properties}}}> {region} : ({types}) -> {tensor(shape, element)}'
        return self.emit(text), tuple(shape), element

    def add(self, *arguments, **keywords):
        self.values.append(self.op(*arguments, **keywords))

    def constant(self, array, element):
        array = np.asarray(array, {"f32": np.float32, "f16": np.float16, "i32": np.int32}[element])
        return self.op("constant", [], array.shape, element, f"value = {dense(array)} : {tensor(array.shape, element)}")

    def source(self):
        shape = tuple(self.random.choice([1, 2, 3, 4]) for _ in range(self.random.randint(1, 3)))
        array = self.numbers.normal(size=shape).astype(np.float32)
        if self.random.random() < 0.5:
            self.values.append(self.constant(array, "f32"))
        else:
            self.values.append((f"%x{len(self.arguments)}", shape, "f32"))
            self.parameters.append(f"%x{len(self.arguments)}: {tensor(shape, 'f32')}")
            self.arguments.append(array)
        if self.random.random() < 0.8:
            self.fake_quantize(*self.values.pop())

    def fake_quantize(self, name, shape, element):
        step = 0.011 if self.storage == "i8" else 0.00007
        parameters = f", {step:.7f}:{self.random.choice([0, -7])}"
        if self.random.random() < 0.4:
            axis = self.random.randrange(len(shape))
            pairs = ", ".join(f"{step * (1 + i / 4):.7f}:{i % 9}" for i in range(shape[axis]))
            parameters = f":{axis}, {{{pairs}}}"
        real = self.op("convert", [(name, shape, element)], shape, "f32")
        stored = self.op("uniform_quantize", [real], shape, f"!quant.uniform<{self.storage}:f32{parameters}>")
        self.add("uniform_dequantize", [stored], shape, "f32")

    def convert(self, name, shape, element):
        self.add("convert", [(name, shape, element)], shape, self.random.choice(["f16", "f32"]))

    def transpose(self, name, shape, element):
        order = self.random.sample(range(len(shape)), len(shape))
        self.add("transpose", [(name, shape, element)], [shape[d] for d in order], element, arrays(permutation=order))

    def reshape(self, name, shape, element):
        cut = self.random.randint(0, len(shape))
        new = self.random.choice([(*shape[:cut], 1, *shape[cut:]), (prod(shape[:cut]), *shape[cut:]), shape[::-1]])
        self.add("reshape", [(name, shape, element)], new, element)

    def slice(self, name, shape, element):
        start = [self.random.randrange(size) if self.random.random() < 0.5 else 0 for size in shape]
        strides = [self.random.choice([1, 1, 2]) for _ in shape]
        new = [len(range(*cut)) for cut in zip(start, shape, strides, strict=True)]
        edges = arrays(start_indices=start, limit_indices=shape, strides=strides)
        self.add("slice", [(name, shape, element)], new, element, edges)

    def broadcast(self, name, shape, element):
        dims = self.random.sample(range(len(shape) + 1), len(shape))
        new = [2] * (len(shape) + 1)
        for dim, size in zip(dims, shape, strict=True):
            new[dim] = self.random.choice([1, 3]) if size == 1 else size
        self.add("broadcast_in_dim", [(name, shape, element)], new, element, arrays(broadcast_dimensions=dims))

    def partner(self, shape, element):
        if self.random.random() < 0.3:
            scalar = self.constant(self.random.choice([0.0, -0.0, 1.0, 0.3]), element)
            return self.op("broadcast_in_dim", [scalar], shape, element, arrays(broadcast_dimensions=[]))
        return self.random.choice([value for value in self.values if value[1:] == (shape, element)])

    def concatenate(self, name, shape, element):
        dim = self.random.randrange(len(shape))
        new = [size * (1 + (d == dim)) for d, size in enumerate(shape)]
        operands = [(name, shape, element), self.partner(shape, element)]
        self.add("concatenate", operands, new, element, f"dimension = {dim} : i64")

    def arithmetic(self, name, shape, element):
        operands = self.random.sample([(name, shape, element), self.partner(shape, element)], 2)
        self.add(self.random.choice(["add", "subtract", "multiply", "maximum"]), operands, shape, element)

    def reverse(self, name, shape, element):
        dims = [self.random.randrange(len(shape))]
        self.add("reverse", [(name, shape, element)], shape, element, arrays(dimensions=dims))

    def pad(self, name, shape, element):
        low, none = [self.random.choice([0, 1]) for _ in shape], [0] * len(shape)
        operands = [(name, shape, element), self.constant(self.random.choice([0.0, -0.0, 0.3]), element)]
        edges = arrays(edge_padding_low=low, edge_padding_high=none, interior_padding=none)
        self.add("pad", operands, np.add(shape, low).tolist(), element, edges)

    def gather(self, name, shape, element):
        indices = self.constant(self.numbers.integers(-1, 5, (3, 1)), "i32")
        numbers = f"offset_dims = {list(range(1, len(shape)))}, collapsed_slice_dims = [0], start_index_map = [0]"
        properties = f"dimension_numbers = #stablehlo.gather<{numbers}, index_vector_dim = 1>, "
        properties += arrays(slice_sizes=(1, *shape[1:]))
        self.add("gather", [(name, shape, element), indices], (3, *shape[1:]), element, properties)

    def max_pool(self, name, shape, element):
        low, scalar = self.random.choice([1, 1, 2]), tensor((), element)
        initial = self.constant(self.random.choice([-np.inf, -100.0, 0.0]), element)
        padding = [[low, 0]] + [[0, 0]] * (len(shape) - 1)
        properties = f"padding = dense<{padding}> : tensor<{len(shape)}x2xi64>, "
        properties += arrays(window_dimensions=[2] + [1] * (len(shape) - 1))
        body = f"^bb0(%a: {scalar}, %b: {scalar}): %c = stablehlo.maximum %a, %b : {scalar}"
        region = f"({{ {body}\n stablehlo.return %c : {scalar} }})"
        new = (shape[0] + low - 1, *shape[1:])
        pooled = self.op("reduce_window", [(name, shape, element), initial], new, element, properties, region)
        self.add("clamp", [self.constant(-200, element), pooled, self.constant(200, element)], new, element)

    def dynamic(self, name, shape, element):
        """Through a type that has forgotten the sizes, and back."""
        unknown, sizes = ("?",) * len(shape), self.constant(shape, "i32")
        dims = arrays(broadcast_dimensions=range(len(shape)))
        hidden = self.op("dynamic_broadcast_in_dim", [(name, shape, element), sizes], unknown, element, dims)
        negated = self.op("negate", [hidden], unknown, element)
        self.add("dynamic_reshape", [negated, self.constant(shape[::-1], "i32")], shape[::-1], element)


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def arrays(**properties):
    spelled = {key: ", ".join(map(str, values)) for key, values in properties.items()}
    return ", ".join(f"{key} = array<i64{': ' * bool(values)}{values}>" for key, values in spelled.items())


@pytest.mark.parametrize("pipeline", ["qdq-fold", "qdq-sink-dequantize"])
@pytest.mark.parametrize("seed", SEEDS)
def test_values_stay_bit_for_bit(seed, pipeline):
    program = Program(seed)
    assert_same_bits(program.text, transform(program.text, pipeline), *program.arguments)


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_stripping_moves_values_by_rounding_only(seed):
    program = Program(seed, storage="i16")
    sunk = transform(program.text, "qdq-sink-dequantize")
    stripped = transform(sunk, "qdq-strip")
    assert "!quant" not in stripped
    for want, got in zip(interpret(sunk, *program.arguments), interpret(stripped, *program.arguments), strict=True):
        np.testing.assert_allclose(got, want, rtol=0.01, atol=0.01)
