"""The driver that lowers quantized types to their storage.

Ops are visited once, in order. A lowered op stays where it is until the end, so that a pattern always sees
its quantized operands with their types and their original producers. A plain result is replaced at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, BlockArgument, SSAValue
from xdsl.utils.exceptions import PassFailedException

from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.builtin.types import FunctionType, FutureType, TensorType, TupleType
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.errors import Error, diagnostic
from qdq_dialect.fused import BlockDequantizeOp, BlockQuantizeOp, FusedOp
from qdq_dialect.fused.contraction import namesake_of
from qdq_dialect.ir import Op, block_of, blocks_of, erase, ops_of, replace_uses, set_type, type_of
from qdq_dialect.verifier import as_native
from qdq_passes.rewriting.builder import ConversionBuilder
from qdq_passes.rewriting.chip import Unfit
from qdq_passes.rewriting.expression import Expr
from qdq_passes.rewriting.journal import Reasons
from qdq_passes.rewriting.patterns import AnyLowering, RuleSet, as_sequence

_MOST_GENERATIONS = 32
_BLOCK_OPS = (BlockQuantizeOp, BlockDequantizeOp)
Faults = list[tuple[Op, str]]
"""Ops that cannot be lowered, each with the reason."""

Observer = Callable[[Op, AnyLowering, Reasons], None]
"""Is told of an op, the pattern that takes it and those that declined, before the rewrite."""
ReplacementCheck = Callable[[Op, Sequence[Op]], str | None]
"""Takes an op and the ops that were made in its place, and gives the reason if they are not legal."""


class LoweringError(Error, PassFailedException):
    """Some ops cannot be lowered. `faults` has each of them once, with the first reason."""

    def __init__(self, faults: Faults) -> None:
        messages: dict[Op, str] = {}
        for op, why in faults:
            messages.setdefault(op, f"{namesake_of(op).name} {why}")
        self.faults = sorted(((op.location, message) for op, message in messages.items()), key=lambda f: f[0].offset)
        super().__init__(self.faults[0][1], self.faults[0][0])

    def __str__(self) -> str:
        return "\n".join(diagnostic("error", message, location) for location, message in self.faults)


def storage_type(type: Type) -> Type:
    """`type` with each quantized element type replaced by its storage type."""
    if not type.has_quantized:
        return type
    if isinstance(type, TensorType):
        return type.with_element(type.stored)
    if isinstance(type, TupleType):
        return TupleType(map(storage_type, type.types))
    if isinstance(type, FunctionType):
        return FunctionType(map(storage_type, type.inputs), map(storage_type, type.outputs))
    if isinstance(type, FutureType):
        return FutureType(map(storage_type, type.types))
    return getattr(type, "storage", type)


def is_plain(op: Op) -> bool:
    """Whether `op` may stay in the output for any target: it has no quantized type, and is not one of our own."""
    for value in op.inputs + op.outputs:
        if value.type.has_quantized:
            return False
    if not op.regions:
        return type(op) not in _BLOCK_OPS
    if isinstance(op, FuncOp):
        return not op.signature.has_quantized
    return not isinstance(op, FusedOp)


def convert(
    module: ModuleOp,
    patterns: Iterable[AnyLowering],
    is_legal: Callable[[Op], bool],
    *,
    integer_only: bool = False,
    observe: Observer | None = None,
) -> Faults:
    """Lower every op that is not legal, those that patterns make included.

    Returns the ops that no pattern took, with the reasons. If there is one, `module` is of no further use.
    """
    with as_native(module) as native:
        return Conversion(RuleSet(patterns), is_legal, ConversionBuilder(native, integer_only), observe).run(native)


class Conversion:
    """One run of the driver."""

    def __init__(
        self,
        rules: RuleSet[AnyLowering],
        is_legal: Callable[[Op], bool],
        build: ConversionBuilder,
        observe: Observer | None = None,
        why_illegal: ReplacementCheck | None = None,
    ) -> None:
        self._rules, self._is_legal, self._build = rules, is_legal, build
        self._observe, self._why_illegal = observe, why_illegal
        self._lowered: list[Op] = []
        self._faults: Faults = []
        self._generations: dict[Op, int] = {}
        """For an op that a pattern made, how many rewrites lie between it and the source."""

    def run(self, module: ModuleOp) -> Faults:
        """Lower `module`, and return each op that could not be lowered, with the reason."""
        worklist: list[Op] = [module]
        while worklist:
            op = worklist.pop()
            if not self._is_legal(op):
                worklist += reversed(self._lower(op))
            elif op.regions:
                for block in reversed(blocks_of(op)):
                    _convert_arguments(block, self._build)
                    worklist += reversed(ops_of(block))
        while self._lowered:
            erase(self._lowered.pop())
        return self._faults

    def _lower(self, op: Op) -> list[Op]:
        """Replace `op`, and return those of the new ops that have yet to be visited."""
        build = self._build
        build.move_before(op)
        pattern, found, reasons = self._rules.choose(op)
        if pattern is None:
            self._faults.append((op, "cannot be lowered" + quoted(reasons)))
            _stand_in_for(op, build)
            return []
        if self._observe is not None:
            self._observe(op, pattern, reasons)
        shared_before = len(build.shared)
        try:
            _replace(op, pattern, found, build)
        except Unfit as error:
            self._faults.append((op, "cannot be lowered" + quoted((*reasons, (pattern.name, error.message)))))
            _stand_in_for(op, build)
            return []
        self._lowered.append(op)
        why = self._why_illegal and self._why_illegal(op, build.created)
        if why:
            self._faults.append((op, f"is lowered by {pattern.name} to {why}"))
        pending = [made for made in build.created if made.regions or not self._is_legal(made)]
        if pending:
            generation = self._generations.pop(op, 0) + 1
            if generation > _MOST_GENERATIONS:
                raise Error(f"pattern {pattern.name} keeps making ops that must be lowered", op.location)
            self._generations.update(dict.fromkeys(pending, generation))
            while len(build.shared) > shared_before:  # they may stand below a pending op
                build.shared.popitem()
        return pending


def quoted(reasons: Reasons) -> str:
    """The reasons as the end of a message."""
    return "".join(f"; {name}: {why}" for name, why in reasons)


def _replace(op: Op, pattern: AnyLowering, found: object, build: ConversionBuilder) -> None:
    """Run the rewrite, and make its results stand for those of `op`."""
    results = results_of(op, pattern, found, build)
    for old, new in zip(op.outputs, results, strict=True):
        if new.type is old.type:
            replace_uses(old, new.value)
        else:
            build.bind(old, new)
    if op.attributes:
        build.inherit_attributes(op, [new.value for new in results])


def results_of(op: Op, pattern: AnyLowering, found: object, build: ConversionBuilder) -> list[Expr]:
    """Run the rewrite, and check the number and the types of its results."""
    given = as_sequence(pattern.rewrite(op, found, build))
    if len(given) != len(op.outputs):
        raise Error(f"pattern {pattern.name} gave {len(given)} values for {len(op.outputs)} results", op.location)
    results = []
    for old, value in zip(op.outputs, given, strict=True):
        if not isinstance(value, (Expr, SSAValue)):
            message = f"pattern {pattern.name} gave {type(value).__name__} where a value is needed"
            raise Error(f"{message}; only `match` may decline", op.location)
        new = build.expr(value)
        expected = old.type if new.type.has_quantized else storage_type(old.type)
        results.append(new if new.type is expected else _fitted(op, pattern, new, expected))
    return results


def _fitted(op: Op, pattern: AnyLowering, result: Expr, expected: Type) -> Expr:
    """`result` in the type `expected`, which may only know more or less of its shape."""
    if not (isinstance(expected, TensorType) and result.can_be_cast_to(expected)):
        raise Error(f"pattern {pattern.name} gave {result.type} where {expected} is needed", op.location)
    return result.cast(expected)


def _convert_arguments(block: Block, build: ConversionBuilder) -> None:
    """Give the arguments their storage types. Their users keep a stand-in of the quantized type."""
    for argument in block.args:
        type = type_of(argument)
        if type.has_quantized:
            original = BlockArgument(type, block, argument.index, argument.location)
            replace_uses(argument, original)
            set_type(argument, storage_type(type))
            build.bind(original, build.expr(argument))


def _stand_in_for(op: Op, build: ConversionBuilder) -> None:
    """Let the users of a failed op be lowered, so that one run finds every fault."""
    for result in op.outputs:
        build.bind(result, build.expr(block_of([storage_type(result.type)]).args[0]))
