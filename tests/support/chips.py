"""Chips of several kinds, and running what is lowered for them."""

from dataclasses import replace

import numpy as np

import qdq
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.interpreter import Interpreter, quantize
from qdq_dialect.ir import walk
from qdq_passes.rewriting import Chip, Target
from qdq_passes.targets.registry import named_target

TOSA = named_target("tosa")
CHIPS = {
    "int32": named_target("int32"),
    "tosa": TOSA,
    "tosa-twice": replace(TOSA, chip=replace(TOSA.chip, rounding="twice")),
    "tflite": Target("tflite", chip=Chip(multiplier_bits=32, rounding="twice", table_entries=513)),
    "wide": Target("wide", chip=Chip(widest_integer=64, multiplier_bits=32, rounding="twice")),
    "small": Target("small", chip=Chip(products=["ui8*i8"], multiplier_bits=16, rounding="half-up", table_entries=256)),
}


def interpreted(program, arguments):
    return Interpreter(qdq.load(str(program))).run("main", arguments)


def stored(real, element):
    """An argument for a program that takes stored integers. Without a quantized type it stays as it is."""
    return real if element is None else quantize(real, TensorType(real.shape, element))


def elements_of(program):
    values = (value for op in walk(program.module) for value in (*op.inputs, *op.outputs))
    return {str(value.type.stored) for value in values if hasattr(value.type, "stored")}


def steps_off(layer, target):
    """The greatest distance of a `Layer`'s result on the chip from the exact one."""
    (got,), expected = interpreted(qdq.lower(layer.text, target=target), layer.arguments), layer.expected()
    assert len(np.unique(got)) > 1, "a result that saturates everywhere tests nothing"
    return np.abs(got.astype(layer.result.storage.dtype) - expected).max()
