"""The steps of the passes that hold a program to a target's chip. Without one, none loads or does anything."""

from collections.abc import Sequence

from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.ir import Op, walk
from qdq_passes.lowering.integer_only import why_replacement_needs_floats
from qdq_passes.rewriting import LoweringError, Target


def fit_to_chip(module: ModuleOp, target: Target) -> None:
    """Narrow the integers of the source, or raise `LoweringError` for its scales and products that the chip lacks."""
    chip = target.chip
    if chip is None:
        return
    from qdq_passes.lowering.chip import limits
    from qdq_passes.transforms.narrow_integers import narrow_integers

    faults = [*limits.unfit_products(module, chip), *(limits.unfit_scales(module) if chip.power_of_two_scales else ())]
    if faults:
        raise LoweringError(faults)
    if chip.widest_integer < 64:
        narrow_integers(module)


def why_replacement_is_illegal(target: Target, source: Op, replacement: Sequence[Op]) -> str | None:
    """Why a target without floats cannot run the ops that a pattern made for `source`; `None` if it can."""
    why = why_replacement_needs_floats(source, replacement)
    if why or target.chip is None:
        return why
    from qdq_passes.lowering.chip.limits import why_replacement_is_too_wide

    return why_replacement_is_too_wide(replacement, target.chip)


def refuse_wide_integers(module: ModuleOp, target: Target) -> None:
    """Raise `LoweringError` for the ops whose integers are wider than the chip's."""
    if target.chip is None:
        return
    from qdq_passes.lowering.chip.limits import why_too_wide

    faults = [(op, why) for op in walk(module) if (why := why_too_wide(op, target.chip))]
    if faults:
        raise LoweringError(faults)
