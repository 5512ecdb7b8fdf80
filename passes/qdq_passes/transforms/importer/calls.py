"""The composites and custom calls in which producers spell quantization, and what to say of those that stay."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence

from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import QdqWarning
from qdq_dialect.ir import Op, walk
from qdq_passes.rewriting import Declined, LoweringError, apply_patterns
from qdq_passes.rewriting.conversion import Faults
from qdq_passes.rewriting.patterns import AnyPattern, RuleSet
from qdq_passes.transforms.cleanup import remove_unused_functions
from qdq_passes.transforms.importer.blocks.composites import ImportBlockComposite, ImportBlockwiseCall
from qdq_passes.transforms.importer.composites import DropMark, ImportCall
from qdq_passes.transforms.importer.dialects import import_dialects
from qdq_passes.transforms.importer.litert import ImportLiteRtDequantize, ImportLiteRtQuantize
from qdq_passes.transforms.importer.parameters import NOT_QUANTIZATION


def call_patterns(module: ModuleOp) -> tuple[AnyPattern, ...]:
    in_blocks = ImportBlockComposite(), ImportBlockwiseCall()
    return DropMark(), ImportCall(), *in_blocks, ImportLiteRtQuantize(), ImportLiteRtDequantize(module)


def import_foreign_ops(module: ModuleOp) -> None:
    """The part of `qdq-import` that a program needs to run: other dialects, and the producers' calls.

    Plain StableHLO stays as it is written, so that a lowered program is not taken for a quantized one.
    """
    import_dialects(module)
    if apply_patterns(module, call_patterns(module)):
        remove_unused_functions(module)


def warn_of_leftovers(module: ModuleOp, patterns: Sequence[AnyPattern]) -> None:
    """Warn of each op that spells quantization and was not converted, with its pattern's reason."""
    for op, reason in _leftovers(module, patterns):
        name = op.get("name") or op.get("call_target_name") or op.mnemonic
        warnings.warn(QdqWarning(f"'{name}' stays as it is: {reason}", op.location), stacklevel=3)


def refuse_leftover_calls(module: ModuleOp) -> None:
    """Raise for each producer's custom call that could not be imported. A composite has its decomposition."""
    faults: Faults = [
        (op, f"@{op.call_target_name.data} runs nowhere, and cannot be imported: {why}")
        for op, why in _leftovers(module, call_patterns(module))
        if isinstance(op, hlo.CustomCallOp)
    ]
    if faults:
        raise LoweringError(faults)


def _leftovers(module: ModuleOp, patterns: Sequence[AnyPattern]) -> Iterator[tuple[Op, str]]:
    rules = RuleSet(patterns)
    for op in walk(module):
        for rule in rules.for_root(type(op)):
            found = rule.match(op)
            if isinstance(found, Declined) and found is not NOT_QUANTIZATION:
                yield op, found.reason
