"""The kinds of edit. After each, the float model computes what it did before, up to the rounding of floats."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from qdq.quantizer.algorithms.smoothquant import apply_factors, smoothed_channels
from qdq.quantizer.attention_division import divide_after
from qdq.quantizer.heads import tie_heads
from qdq.quantizer.keep_float import mark_kept
from qdq.quantizer.preparation.batched_weights import unbatch_weights
from qdq.quantizer.preparation.constant_operands import precompute_operands
from qdq.quantizer.preparation.layer_borders import read_sizes_at_origins, separate_layers
from qdq.quantizer.preparation.rare_ops import patterns_for_integers
from qdq.quantizer.preparation.steps import expose_layers, fold_constants
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, walk
from qdq_passes.layers.contractions import FloatContraction, is_float_contraction
from qdq_passes.rewriting import apply_patterns
from qdq_passes.transforms.importer.constants import ImportArithConstant
from qdq_passes.transforms.inline import Inline
from qdq_passes.transforms.jax_convention import merge_platform_branches


class MisfitError(Error):
    """An edit was made to another model than the one that it is replayed on."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the quantized model was not made from this float model: {reason}")


class OpReference(NamedTuple):
    """Names an op of the model as it is just before an edit. It needs no locations, which a file may lack."""

    name: str
    ordinal: int
    """How many ops of this name come before it."""
    types: str
    """Of its operands and results, which tell whether the op that is found is the one that was meant."""

    def __str__(self) -> str:
        return f"{self.name} number {self.ordinal + 1}"


def references_to(ops: Iterable[Op], module: ModuleOp) -> tuple[OpReference, ...]:
    ordinals = {op: ordinal for (_, ordinal), op in _numbered(module).items()}
    return tuple(OpReference(op.name, ordinals[op], _types_of(op)) for op in ops)


def _resolve(references: Sequence[OpReference], module: ModuleOp) -> list[Op]:
    numbered = _numbered(module)
    ops = []
    for reference in references:
        op = numbered.get((reference.name, reference.ordinal))
        if op is None:
            raise MisfitError(f"there is no {reference}")
        if _types_of(op) != reference.types:
            raise MisfitError(f"{reference} is {_types_of(op)}, and was {reference.types}")
        ops.append(op)
    return ops


def _numbered(module: ModuleOp) -> dict[tuple[str, int], Op]:
    """Each op by its name and its ordinal."""
    counts: Counter[str] = Counter()
    numbered = {}
    for op in walk(module):
        numbered[op.name, counts[op.name]] = op
        counts[op.name] += 1
    return numbered


def _types_of(op: Op) -> str:
    operands, results = (", ".join(str(value.type) for value in values) for values in (op.inputs, op.outputs))
    return f"({operands}) -> {results}"


@dataclass(frozen=True, eq=False)
class Edit(ABC):
    """One change of the float model. The fields of a subclass are all that the log stores of it."""

    kind: ClassVar[str]

    @abstractmethod
    def make(self, module: ModuleOp) -> Edit:
        """Change `module` in place, and return the edit to log: this one, less any part that did nothing."""

    def remake(self, module: ModuleOp) -> None:
        """Make an edit from a log, or raise `MisfitError`."""
        self.make(module)


@dataclass(frozen=True, eq=False)
class ExposeLayers(Edit):
    """Inline calls and spell rare ops with common ones."""

    kind: ClassVar[str] = "expose_layers"

    def make(self, module: ModuleOp) -> Edit:
        expose_layers(module)
        return self


@dataclass(frozen=True, eq=False)
class ImportConstants(Edit):
    """Spell the constants of other dialects as StableHLO's, so that scales and masks can be read."""

    kind: ClassVar[str] = "import_constants"

    def make(self, module: ModuleOp) -> Edit:
        apply_patterns(module, [ImportArithConstant()])
        return self


@dataclass(frozen=True, eq=False)
class InlineComposites(Edit):
    """For a program without floats: inline every composite, as lowering will."""

    kind: ClassVar[str] = "inline_composites"

    def make(self, module: ModuleOp) -> Edit:
        Inline(composites=True).run(module)
        return self


@dataclass(frozen=True, eq=False)
class MergePlatforms(Edit):
    """For a program for several platforms: keep one of the branches that are alike."""

    kind: ClassVar[str] = "merge_platforms"

    def make(self, module: ModuleOp) -> Edit:
        merge_platform_branches(module)
        return self


@dataclass(frozen=True, eq=False)
class SpellForIntegers(Edit):
    """For a program without floats: write norms and softmaxes in the spellings that have an integer form."""

    kind: ClassVar[str] = "spell_for_integers"

    def make(self, module: ModuleOp) -> Edit:
        apply_patterns(module, patterns_for_integers())
        return self


@dataclass(frozen=True, eq=False)
class KeepFloat(Edit):
    """Mark the layers that stay float, so that no later edit moves smoothing factors into their weights."""

    kind: ClassVar[str] = "keep_float"
    ops: tuple[OpReference, ...]

    def make(self, module: ModuleOp) -> Edit:
        mark_kept(_resolve(self.ops, module))
        return self


@dataclass(frozen=True, eq=False)
class FoldConstants(Edit):
    """Widen narrow floats, unroll scans over weights, and fold constants into weights and biases."""

    kind: ClassVar[str] = "fold_constants"

    def make(self, module: ModuleOp) -> Edit:
        fold_constants(module)
        return self


@dataclass(frozen=True, eq=False)
class UnbatchWeights(Edit):
    """Make a dense layer of each batched dot whose weights only repeat along the batch."""

    kind: ClassVar[str] = "unbatch_weights"

    def make(self, module: ModuleOp) -> Edit:
        unbatch_weights(module)
        return self


@dataclass(frozen=True, eq=False)
class TieHeads(Edit):
    """Let each head whose weights are a table, transposed or times a number, read that table."""

    kind: ClassVar[str] = "tie_heads"

    def make(self, module: ModuleOp) -> Edit:
        tie_heads(module)
        return self


@dataclass(frozen=True, eq=False)
class PrecomputeConstants(Edit):
    """For a program without floats: compute each float that depends on no argument, and read sizes outside layers."""

    kind: ClassVar[str] = "precompute_constants"

    def make(self, module: ModuleOp) -> Edit:
        precompute_operands(module, lambda _: True)
        read_sizes_at_origins(module)
        return self


@dataclass(frozen=True, eq=False)
class DivideAfter(Edit):
    """Move the division of a softmax behind each of these dots that is the second one of an attention."""

    kind: ClassVar[str] = "divide_after"
    ops: tuple[OpReference, ...]

    def make(self, module: ModuleOp) -> DivideAfter:
        references = dict(zip(_resolve(self.ops, module), self.ops, strict=True))
        return DivideAfter(tuple(references[dot] for dot in divide_after(references)))

    def remake(self, module: ModuleOp) -> None:
        changed = self.make(module).ops
        for reference in self.ops:
            if reference not in changed:
                raise MisfitError(f"{reference} does not read a softmax")


@dataclass(frozen=True, eq=False)
class Smooth(Edit):
    """Divide the input channels of each layer by its factors, and multiply its weights by them."""

    kind: ClassVar[str] = "smooth"
    ops: tuple[OpReference, ...]
    factors: tuple[Array, ...]
    """A vector for each of `ops`."""

    def make(self, module: ModuleOp) -> Edit:
        ops = _resolve(self.ops, module)
        for op, reference, factors in zip(ops, self.ops, self.factors, strict=True):
            if not is_float_contraction(op) or smoothed_channels(FloatContraction(op)) != len(factors):
                raise MisfitError(f"{reference} is not a layer with weights and {len(factors)} input channels")
        apply_factors(dict(zip(ops, self.factors, strict=True)))
        return self


@dataclass(frozen=True, eq=False)
class SeparateLayers(Edit):
    """For a program without floats: copy the ops that a softmax or a norm shares with other layers."""

    kind: ClassVar[str] = "separate_layers"

    def make(self, module: ModuleOp) -> Edit:
        separate_layers(module)
        return self
