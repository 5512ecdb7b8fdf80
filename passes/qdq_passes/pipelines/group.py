"""The phase of `qdq-lower` that finds whole layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.builtin.value_kinds import is_discrete, is_float
from qdq_dialect.fused import FusedOp
from qdq_dialect.ir import Op, producer, quantized, type_of, walk
from qdq_dialect.stablehlo.traits import Contraction
from qdq_passes.grouping.chains import find_chain, is_elementwise, why_no_table
from qdq_passes.grouping.contractions import ContractionGrouper
from qdq_passes.grouping.exact import Exact
from qdq_passes.grouping.last_resorts import fold_constant, group_mixed, lift_above_movement, requantize_constant
from qdq_passes.grouping.sums import group_sum
from qdq_passes.layers.normalization import group_norm
from qdq_passes.layers.softmax import group_softmax
from qdq_passes.pipelines.targeted import TargetedPass
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.journal import Journal
from qdq_passes.transforms.cleanup import remove_dead_ops
from qdq_passes.transforms.hoist import Hoister
from qdq_passes.transforms.qdq_to_quantized_op import fuse_op


@dataclass(frozen=True)
class Group(TargetedPass):
    """Make one fused op of each layer, so that it is rounded only where the source rounds."""

    name: ClassVar[str] = "qdq-group"

    def run(self, module: ModuleOp, journal: Journal | None = None) -> None:
        with np.errstate(all="ignore"):
            _Grouper(self.resolved_target, journal).run(module)


class _Grouper:
    def __init__(self, target: Target, journal: Journal | None) -> None:
        integer_only = not target.has_float
        self._integer_only, self._journal = integer_only, journal
        self._likes_tables = integer_only or bool(target.patterns)
        self._exact, self._hoister = Exact(integer_only), Hoister(integer_only)
        self._not_worth_a_table: set[Op] = set()

    def run(self, module: ModuleOp) -> None:
        ops = _outside_layers(module)
        for op in ops:
            if isinstance(op, hlo.UniformQuantizeOp) and _has_ranked_types(op):
                self._hoister.hoist(op)
        contractions = ContractionGrouper(self._exact, self._hoister, self._integer_only, self._journal)
        for op in ops:
            if isinstance(op, Contraction) and op.parent and _has_ranked_types(op):
                contractions.group(op)

        # From last to first, so that a chain is met at its end.
        pending = [op for op in _outside_layers(module) if isinstance(op, hlo.ElementwiseOp) or op.regions]
        while pending:
            op = pending.pop()
            if op.parent is not None and op.outputs and _has_ranked_types(op):
                pending += self._group_ending_at(op)
        remove_dead_ops(module)

    def _group_ending_at(self, op: Op) -> list[Op]:
        """Returns any new ops that are to be looked at."""
        if isinstance(op, hlo.UniformQuantizeOp) and is_float(op.operand):
            return self._group_before_quantize(op)
        if isinstance(op, hlo.ElementwiseOp) and quantized(op.output):
            self._group_function(op)
        elif self._integer_only and _leaves_floats(op) and not fuse_op(op) and isinstance(op, hlo.ElementwiseOp):
            self._group_at_any_cost(op)
        return []

    def _group_before_quantize(self, quantize: hlo.UniformQuantizeOp) -> list[Op]:
        exact, integer_only = self._exact, self._integer_only
        if integer_only and (group_softmax(quantize, exact) or group_norm(quantize, exact)):
            return []
        if group_sum(quantize, exact, integer_only) or self._group_function(quantize):
            return []
        if (source := producer(quantize.operand)) and not isinstance(source, Contraction) and fuse_op(source):
            return []
        if (
            not integer_only
            or self._group_at_any_cost(quantize)
            or fold_constant(quantize)
            or requantize_constant(quantize)
        ):
            return []
        if (lifted := lift_above_movement(quantize)) is not None:
            return self._hoister.hoist(lifted)
        if (hoisted := self._hoister.hoist(quantize, above_choice=True)) != [quantize]:
            return hoisted
        if self._journal is not None and source is not None and is_elementwise(source):
            reasons = (("group", why_no_table(quantize, exact)),)
            self._journal.grouping_reasons[source] = reasons
        return []

    def _group_function(self, root: Op) -> bool:
        """A function of one value, where a table is the best form for it."""
        if not self._likes_tables or root in self._not_worth_a_table:
            return False
        chain = find_chain(root, self._exact, 16 if self._integer_only else 8)
        if chain is None:
            return False
        is_cheap = not chain.is_costly and not (self._integer_only and chain.bits <= 8)
        if is_cheap or len(chain.ops) == 1:  # a quantized op by itself has its own patterns
            self._not_worth_a_table.update(chain.ops)
            return False
        chain.group(self._exact)
        return True

    def _group_at_any_cost(self, root: Op) -> bool:
        """The last resort without floats: any function of up to 16 bits, or arithmetic on any types."""
        for count in (1, 2):
            if chain := find_chain(root, self._exact, 16, most_inputs=count, by_channel=True):
                chain.group(self._exact)
                return True
        return group_mixed(root, self._exact)


def _leaves_floats(op: Op) -> bool:
    """A comparison, a conversion to integers, or an argmax."""
    return any(map(is_float, op.inputs)) and any(map(is_discrete, op.outputs))


def _has_ranked_types(op: Op) -> bool:
    return all(isinstance(type_of(value), TensorType) for value in op.inputs + op.outputs)


def _outside_layers(module: ModuleOp) -> list[Op]:
    """In the order of the text."""
    inside = walk(module, lambda op: not isinstance(op, FusedOp))
    return [op for op in inside if op is not module and not isinstance(op, FusedOp)]
