"""Weights that are passed as arguments: turning them into constants, and noticing when the user has not."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qdq.frontends.constant_arguments import make_constants
from qdq.io.arguments import located_names, numberings, without
from qdq.io.array_files import SampleError
from qdq.io.entries import public_functions, swap_with_main
from qdq.io.files import StrPath
from qdq.io.program import Numbering, Program
from qdq.io.samples import Sample, Samples, SamplesLike
from qdq.io.spool import page_out
from qdq.io.weights import ParamsLike, read_weights
from qdq.quantizer.weight_keys import argument_paths, by_key, by_tree
from qdq_dialect import stablehlo as hlo
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error, QdqWarning
from qdq_dialect.ir import Value, producer, type_of
from qdq_dialect.stablehlo.constant_values import constant_array
from qdq_passes.analysis.movement import data_operands, moves_data
from qdq_passes.layers.contractions import FloatContraction
from qdq_passes.transforms.jax_convention import implicit_places

HINT = "if it holds weights, bind them with --weights FILE (in Python, params=)"


@dataclass(frozen=True)
class BoundProgram:
    """A program whose weights have become constants."""

    program: Program
    places: tuple[int, ...]
    """Where each argument that is left stood among the original ones."""
    earlier_numberings: tuple[Numbering, ...] = ()

    def samples(self, source: SamplesLike) -> Samples:
        """The samples of the arguments that are left, which must be finite.

        `source` may hold the bound arguments or not, and may number the others as they were or as they are.
        """
        return _RemainingSamples(source, self)


class _RemainingSamples(Samples):
    def __init__(self, source: SamplesLike, bound: BoundProgram) -> None:
        self._bound = bound
        super().__init__(source, bound.program, earlier_numberings=bound.earlier_numberings)

    def _checked(self, samples: Iterable[tuple[str, Sequence[Any]]]) -> Iterator[Sample]:
        def finite(place: str, arrays: Sequence[Any]) -> tuple[str, Sequence[Any]]:
            (sample,) = Samples._checked(self, [(place, arrays)])
            for index, array, type in zip(self._bound.places, sample, self.types, strict=True):
                if type.stored.is_float and not np.isfinite(array).all():
                    what = "NaN" if np.isnan(array[~np.isfinite(array)][0]) else "an infinity"
                    raise SampleError(f"arg{index} of {place} holds {what}; calibration needs finite values")
            return place, sample

        return super()._checked(finite(*sample) for sample in samples)


def bind(program: Program, params: ParamsLike | None = None, weights: StrPath | None = None) -> BoundProgram:
    """Turn arguments of `@main` into constants, in place. `params` is a tree of arrays, and `weights` a file."""
    main = program.module.main
    count = len(main.block.args)
    if params is not None and weights is not None:
        raise Error("give the weights as params= or as weights=, not both")
    given = params if weights is None else weights
    if given is None:
        return BoundProgram(program, tuple(range(count)))
    arrays = by_key(read_weights(given), program) if isinstance(given, str | os.PathLike) else by_tree(given, program)
    earlier = tuple(without(numbering, arrays) for numbering in numberings(program))
    names = located_names(program)
    by_name = {(names[place], main.signature.inputs[place]): array for place, array in arrays.items() if names[place]}
    make_constants(main, arrays, argument_paths(program))
    for other in public_functions(program.module) if "main" in program.module.functions else ():
        if other != "main":
            _bind_namesakes(Program(program.module), other, by_name)
    if isinstance(given, str | os.PathLike):
        page_out(program.module)
    bound = Program(program.module, program.jax and program.jax.without(arrays))
    return BoundProgram(bound, tuple(index for index in range(count) if index not in arrays), earlier)


def _bind_namesakes(program: Program, function: str, arrays: Mapping[tuple[str, Type], Any]) -> None:
    """Bind the arguments of another public function that have the names and the types of the entry's weights."""
    swap_with_main(program.module, function)
    main, names = program.module.main, located_names(program)
    keys = enumerate(zip(names, main.signature.inputs, strict=True))
    found = {place: arrays[key] for place, key in keys if key in arrays}
    make_constants(main, found, names)
    swap_with_main(program.module, function)
    if not found:
        message = f"no argument of @{function} has the name of a weight, so none is bound there"
        warnings.warn(QdqWarning(message, main.location), stacklevel=4)


def refuse_unbound_weights(layers: Sequence[FloatContraction], bound: BoundProgram, samples: Samples | None) -> None:
    """Raise if an operand of a layer is an argument that no sample varies. It also reads each sample once."""
    main = bound.program.module.main
    arguments = main.block.args
    suspects: dict[int, FloatContraction] = {}
    for layer in reversed(layers):
        if layer.weight_side is None and len(arguments) - len(implicit_places(main)) > 1:
            sources = (_moved_from(edge.value) for edge in layer.activations)
            suspects |= {arguments.index(source): layer for source in sources if source in arguments}
    if samples is None:
        if suspects and all(layer.weight_side is None for layer in layers):
            raise Error(f"no layer has constant weights, but one reads an argument; {HINT}", layers[0].op.location)
        return
    first: Sample = []
    count = 0
    for count, sample in enumerate(samples, 1):
        first = sample if count == 1 else first
        suspects = {index: layer for index, layer in suspects.items() if np.array_equal(sample[index], first[index])}
    if suspects:
        index = min(suspects)
        op = suspects[index].op
        subject = f"arg{bound.places[index]}, an operand of this {op.mnemonic},"
        if count > 1:
            raise Error(f"{subject} is the same in every sample; {HINT}", op.location)
        warnings.warn(QdqWarning(f"{subject} is taken for data, on one sample; {HINT}", op.location), stacklevel=2)


def _moved_from(value: Value) -> Value:
    """The value that `value` comes from through data movement, converts and arithmetic with a constant."""
    op = producer(value)
    while op is not None and (moves_data(op) or isinstance(op, hlo.ElementwiseOp)):
        data = [v for v in data_operands(op) or op.inputs if constant_array(v) is None]
        if len(data) != 1 or not type_of(data[0]).stored.is_float:
            break
        value, op = data[0], producer(data[0])
    return value
