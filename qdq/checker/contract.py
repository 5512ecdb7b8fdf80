"""Holding one lowered function to the contract."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np

from qdq.backends import Model, load_model
from qdq.checker import inputs
from qdq.checker.bounds import Bounds
from qdq.checker.exhaustive import acts_pointwise, input_batches, run_batched
from qdq.checker.largest_sums import largest_sums
from qdq.checker.oracle import Leeway, Oracle
from qdq.checker.shrinking import describe, shrink
from qdq.checker.verdicts import Counterexample, Status
from qdq.frontends.loading import load
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter, RunError, can_evaluate
from qdq_dialect.interpreter.custom_calls import has_reference
from qdq_dialect.interpreter.elements import convert, widen
from qdq_dialect.ir import ops_of, terminator, type_of
from qdq_passes.rewriting import Chip

Finding = tuple[Status, str, Counterexample | None]


@dataclass(frozen=True)
class Side:
    """The source of a function, or its lowering."""

    module: ModuleOp
    name: str
    backend: str = "numpy"
    """Any other runs only `@main`."""

    @property
    def function(self) -> FuncOp:
        return self.module.functions[self.name]

    @cached_property
    def _model(self) -> Model:
        if self.backend == "numpy":
            return partial(Interpreter(self.module).run, self.name)
        return load_model(load(self.module), self.backend)

    def __call__(self, arguments: Sequence[Array]) -> list[Array]:
        return self._model(arguments)


class ContractCheck:
    """`example` is arguments on which the source runs. `steps` is how far past the contract a result may be."""

    def __init__(
        self,
        source: Side,
        lowered: Side,
        example: Sequence[Array],
        *,
        lenient: bool = False,
        steps: int = 0,
        leeway: Leeway = Leeway.NONE,
        chip: Chip | None = None,
    ) -> None:
        self._source, self._lowered, self._steps = source, lowered, steps
        self._oracle = Oracle(source.function, lenient, leeway, chip)
        self._domains = inputs.domains_of(source.function, example)
        self._types = [type_of(value) for value in terminator(source.function.block).inputs]
        self._at_zero = source([domain.filled(domain.zero) for domain in self._domains])

    @cached_property
    def _is_pointwise(self) -> bool:
        function = self._source.function
        varying = {v: d for v, d in zip(function.block.args, self._domains, strict=True) if not d.is_fixed}
        shapes = {x.shape for x in (*self._at_zero, *(domain.example for domain in varying.values()))}
        return bool(varying and self._types) and len(shapes) == 1 and acts_pointwise(function, list(varying))

    def run(self, rng: np.random.Generator, samples: Iterator[list[Array]] | None = None) -> Finding:
        """Try every input if there are few, and else `samples` and made-up inputs. Stop at the first wrong result."""
        ops = ops_of(self._lowered.function.block)[:-1]
        can_batch = self._is_pointwise and all(can_evaluate(op) or has_reference(op) for op in ops)
        every = input_batches(self._domains, self._at_zero) if self._is_pointwise else None
        if every is not None:
            count, batches = every
            self._wrong([domain.filled(domain.zero) for domain in self._domains])  # a batch would hide wrong shapes
            for batch in batches:
                for arguments in self._suspects(batch) if can_batch else self._runs(batch):
                    if failure := self._failure(arguments):
                        return failure
            return "proved", f"for all {count:,} inputs", None
        if not self._domains:
            return self._failure([]) or ("proved", "for its constants", None)
        tried = 0
        for arguments in chain(samples or (), self._trials(rng)):
            tried += 1
            if failure := self._failure(arguments):
                return failure
        return "sampled", f"on {tried} random and corner inputs", None

    def _trials(self, rng: np.random.Generator) -> Iterator[list[Array]]:
        size = max(1, *(x.size for x in self._at_zero), *(domain.example.size for domain in self._domains))
        yield from inputs.corner_inputs(self._domains, size, rng)
        yield from inputs.random_inputs(self._domains, size, rng)
        yield from largest_sums(self._source.module, self._source.name, self._domains)
        if self._is_pointwise:
            yield from inputs.tie_inputs(self._domains, self._types[0], rng)
            yield from inputs.extreme_inputs(self._domains, rng)

    def _runs(self, batch: Sequence[Array], chosen: Sequence[int] | None = None) -> Iterator[list[Array]]:
        pairs = list(zip(batch, self._domains, strict=True))
        runs = next(len(x) for x, domain in pairs if not domain.is_fixed)
        for index in range(runs) if chosen is None else chosen:
            yield [x if domain.is_fixed else x[index, ...] for x, domain in pairs]

    def _suspects(self, batch: Sequence[Array]) -> Iterator[list[Array]]:
        """The run of a batch that has the wrong element nearest to zero."""
        actual = self._as_stored(run_batched(self._lowered.function, batch))
        wrong = np.logical_or.reduce(np.broadcast_arrays(*self._outside(self._oracle(batch), actual)))
        if wrong.any():
            yield from self._runs(batch, [self._nearest_to_zero(batch, wrong)[0]])

    def _nearest_to_zero(self, arguments: Sequence[Array], wrong: Array) -> tuple[int, ...]:
        pairs = zip(arguments, self._domains, strict=True)
        sizes = np.nan_to_num(sum(inputs.distance_from_zero(x, d) for x, d in pairs if not d.is_fixed))
        return tuple(map(int, np.unravel_index(np.argmin(np.where(wrong, sizes, np.inf)), np.shape(sizes))))

    def _as_stored(self, results: Sequence[Array]) -> list[Array]:
        """The results in the source's storage types. Another compiler may give unsigned storage as signed."""
        return [widen(convert(x, type.stored)) for x, type in zip(results, self._types, strict=True)]

    def _outside(self, allowed: Sequence[Bounds], actual: Sequence[Array]) -> list[Array]:
        """For each result, a mask of the elements that are out of bounds."""
        masks = []
        for (_, low, high), x, type in zip(allowed, actual, self._types, strict=True):
            low, high = (low - self._steps, high + self._steps) if type.has_quantized else (widen(low), widen(high))
            masks.append(np.asarray(~((low <= x) & (x <= high)) & ~np.isnan(low) & ~np.isnan(high)))
        return masks

    def _wrong(self, arguments: Sequence[Array]) -> tuple[list[Bounds], list[Array], list[Array]]:
        allowed, actual = self._oracle(arguments), self._as_stored(self._lowered(arguments))
        for index, (bounds, x) in enumerate(zip(allowed, actual, strict=True)):
            if bounds.exact.shape != x.shape:
                raise RunError(f"result{index} has shape {list(x.shape)}; expected {list(bounds.exact.shape)}")
        return allowed, actual, self._outside(allowed, actual)

    def _fails(self, arguments: Sequence[Array]) -> bool:
        return any(mask.any() for mask in self._wrong(arguments)[2])

    def _failure(self, arguments: list[Array]) -> Finding | None:
        if not self._fails(arguments):
            return None
        if not self._is_pointwise:
            arguments = shrink(arguments, self._domains, self._fails)
        allowed, actual, wrong = self._wrong(arguments)
        result = next(index for index, mask in enumerate(wrong) if mask.any())
        if self._is_pointwise:
            index = self._nearest_to_zero(arguments, wrong[result])
            pairs = enumerate(zip(arguments, self._domains, strict=True))
            text = ", ".join(f"arg{i} = {widen(x)[index]!s}" for i, (x, domain) in pairs if not domain.is_fixed)
        else:
            index, text = tuple(np.argwhere(wrong[result])[0].tolist()), describe(arguments, self._domains)
        number = float if self._types[result].stored.is_float else int
        steps = self._steps if self._types[result].has_quantized else 0
        _, low, high = allowed[result]
        least, greatest = number(low[index]) - steps, number(high[index]) + steps
        value = number(actual[result][index])
        found = Counterexample(arguments, text, result, index, least, greatest, value, self._is_pointwise)
        return "failed", "is lowered to a wrong value", found
