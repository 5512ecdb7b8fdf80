"""The base of our ops, and quick, iterative forms of the edits that passes make to xDSL's IR.

This is the only file that touches xDSL's private fields. Its public properties cost a Python call each, and its
constructors check what the verifier checks again.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from xdsl.ir import Block, BlockArgument, BuiltinAttribute, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl.operations import BeforeVariadicSingleAccessor, VarIRConstruct

from qdq_dialect.core import late
from qdq_dialect.core.attribute_base import NATIVE_CLASSES, Attr, Type
from qdq_dialect.core.errors import VerifyError
from qdq_dialect.core.location import UNKNOWN, Location
from qdq_dialect.core.xdsl_hooks import XdslHooks

if TYPE_CHECKING:
    from xdsl.parser import AttrParser

Value = SSAValue[Any]
Attributes = dict[str, Any]


NATIVE_CLASSES.add(Location)
BuiltinAttribute.register(Location)


# xDSL writes hashing in Python, and indexing with two calls more. These have the same behaviour.
class _Result(OpResult[Any]):
    __hash__ = object.__hash__
    __eq__ = object.__eq__


class _Values(SSAValues[Any]):
    def __getitem__(self, index: Any) -> Any:
        found = _ITEM(self, index)
        return _Values(found) if type(found) is tuple else found


_ITEM: Callable[[Any, Any], Any] = tuple.__getitem__
_NO_VALUES = _Values()
_TYPE_OF = attrgetter("_type")


def _named_value(accessor: BeforeVariadicSingleAccessor) -> object:
    """What `op.lhs` or `op.result` reads, in one call where xDSL makes five."""
    index = accessor.idx
    if accessor.construct is VarIRConstruct.OPERAND:
        return property(lambda op: _ITEM(op._operands, index))
    return property(lambda op: _ITEM(op.results, index)) if accessor.construct is VarIRConstruct.RESULT else accessor


class Op(XdslHooks):
    """Every op in a qdq program, those of unknown dialects too.

    `properties` holds the op's own attributes, and `attributes` the discardable ones, such as `mhlo.sharding`.
    """

    if TYPE_CHECKING:  # IRDL refuses fields that are not its own
        location: Location  # type: ignore[assignment]
        properties: Attributes
        attributes: Attributes

    # Passes read these flags, and xDSL reads the traits that `core.traits` makes of them.
    IS_TERMINATOR: ClassVar[bool] = False
    IS_ISOLATED: ClassVar[bool] = False
    """Its regions use no value from outside."""
    IS_CONTEXTUAL: ClassVar[bool] = False
    """`check` looks beyond its types, properties and regions: at its parent, or at the constants that it uses."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        NATIVE_CLASSES.add(cls)
        for name, member in list(vars(cls).items()):
            if type(member) is BeforeVariadicSingleAccessor:
                setattr(cls, name, _named_value(member))

    @classmethod
    def make(
        cls,
        operands: Sequence[Value],
        result_types: Sequence[Type],
        properties: Attributes | None = None,
        regions: Sequence[Region] = (),
        location: Location = UNKNOWN,
        attributes: Attributes | None = None,
    ) -> Self:
        """As `Operation.create`, several times faster. The op takes the two dictionaries for its own."""
        op = cls.__new__(cls)
        uses = []
        for index, operand in enumerate(operands):
            following = operand.first_use
            operand.first_use = use = Use(op, index, None, following)
            if following is not None:
                following._prev_use = use
            uses.append(use)
        op._operands = _Values(operands) if operands else _NO_VALUES
        op._operand_uses = tuple(uses)
        if len(result_types) == 1:
            op.results = _Values((_Result(result_types[0], op, 0),))
        else:
            op.results = _Values([_Result(type, op, index) for index, type in enumerate(result_types)])
        op.properties = {} if properties is None else properties
        op.attributes = {} if attributes is None else attributes
        op.location = location
        op.parent = op._next_op = op._prev_op = None
        op.regions = tuple(regions)
        for region in regions:
            region.parent = op
        return op

    if TYPE_CHECKING:

        @property
        def inputs(self) -> tuple[Value, ...]: ...

        @property
        def outputs(self) -> tuple[Value, ...]: ...

    else:  # with `attrgetter`, reading one runs no Python code
        inputs = property(attrgetter("_operands"), doc="The operands, as a tuple.")
        outputs = property(attrgetter("results"), doc="The results.")

    @property
    def output(self) -> Value:
        """The result of an op that has just one."""
        (result,) = self.results
        return result

    @property
    def mnemonic(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def has_effects(self) -> bool:
        """Whether the op itself, its regions and callees apart, does more than compute its results."""
        return False

    def get(self, name: str, default: Any = None) -> Any:
        """The Python value of a property or attribute that may be absent."""
        found: Attr[Any] | None = self.properties.get(name)
        found = self.attributes.get(name) if found is None else found
        return default if found is None else found.data

    def check(self) -> None:
        """Raise `VerifyError` for the first constraint of the specification that fails."""

    def check_symbols(self, symbols: Mapping[str, Op]) -> None:
        """As `check`, for the symbols that the op names. `symbols` are those of its module."""

    def fault(self, constraint: str, message: str) -> VerifyError:
        """The error for a constraint, such as C2. A rule that the specification does not number has no label."""
        name = self.name.removeprefix("stablehlo.") + (f" ({constraint})" if constraint else "")
        return VerifyError(f"{name}: {message}", self.location)

    def __str__(self) -> str:
        return late.syntax.to_text(self)

    def __format__(self, format_spec: str, /) -> str:
        return str(self)


def type_of(value: Value) -> Any:
    """The type of a value, as one of ours even where the value has one of xDSL's."""
    found = value._type
    try:
        found.has_quantized  # noqa: B018  # the quickest test for a type of ours
    except AttributeError:
        return late.interop.native_type(found)
    return found


def types_of(values: Iterable[Value]) -> list[Type]:
    """The type of each value."""
    return list(map(_TYPE_OF, values))


def signature_key(op: Op) -> tuple[Any, ...]:
    """A hashable that is equal for two ops just if their operands and their results have the same types."""
    return len(op.results), *map(_TYPE_OF, op._operands), *map(_TYPE_OF, op.results)


def producer(value: Value) -> Op | None:
    """The op that makes `value`; `None` for an argument."""
    return getattr(value, "op", None)


def users(value: Value) -> list[Op]:
    """The op of each use, so an op that uses `value` twice is listed twice."""
    found: list[Any] = []
    use = value.first_use
    while use is not None:
        found.append(use._operation)
        use = use._next_use
    return found


def ops_of(block: Block) -> list[Op]:
    found: list[Any] = []
    op = block._first_op
    while op is not None:
        found.append(op)
        op = op._next_op
    return found


def blocks_of(op: Op) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def terminator(block: Block) -> Op:
    op = block.last_op
    assert isinstance(op, Op)
    return op


def parent_of(op: Op) -> Op | None:
    parent: Any = op.parent_op()
    return parent  # type: ignore[no-any-return]


def walk(root: Op, enter: Callable[[Op], bool] | None = None) -> Iterator[Op]:
    """`root` and the ops inside it, in the order of the text. An op may be erased while it is visited.

    With `enter`, the walk goes only into the regions of ops that pass it.
    """
    stack = [root]
    while stack:
        op = stack.pop()
        if op.parent is not None or op is root:
            yield op
            if op.regions and (enter is None or enter(op)):
                for block in reversed(blocks_of(op)):
                    stack.extend(reversed(ops_of(block)))


def insert(op: Op, block: Block, before: Op | None = None) -> None:
    """Put a detached op in `block`, before another or at the end."""
    previous = block._last_op if before is None else before._prev_op
    op.parent, op._prev_op, op._next_op = block, previous, before
    if previous is None:
        block._first_op = op
    else:
        previous._next_op = op
    if before is None:
        block._last_op = op
    else:
        before._prev_op = op


def erase(op: Op) -> None:
    """Remove an op whose results are no longer used. Its `parent`, and that of each op inside, becomes `None`."""
    if op.parent is not None:
        op.parent.detach_op(op)
    if op.regions or op._successors:
        op.drop_all_references()
        return
    for operand, use in zip(op._operands, op._operand_uses, strict=False):
        operand.remove_use(use)
    op._operand_uses = ()


def set_operand(op: Op, index: int, value: Value) -> None:
    operands, use = list(op._operands), op._operand_uses[index]
    operands[index].remove_use(use)
    value.add_use(use)
    operands[index] = value
    op._operands = _Values(operands)


def replace_uses(old: Value, new: Value) -> None:
    """Make every op that uses `old` use `new`."""
    if old is new:
        return
    while (use := old.first_use) is not None:
        set_operand(use._operation, use._index, new)  # type: ignore[arg-type]


def set_type(value: Value, type: Type) -> None:
    value._type = type


def block_of(argument_types: Iterable[Type] = (), ops: Iterable[Op] = ()) -> Block:
    """As `Block(...)`, with our location on each argument."""
    block, location = Block(ops), cast(Any, UNKNOWN)
    block._args = tuple(BlockArgument(type, block, index, location) for index, type in enumerate(argument_types))
    return block


def region_of(ops: Iterable[Op] = (), argument_types: Iterable[Type] = ()) -> Region:
    """A region of one block."""
    return Region(block_of(argument_types, ops))


def clone(op: Op, mapping: dict[Value, Value] | None = None) -> Op:
    """A detached deep copy. Operands are looked up in `mapping`, which gains the copy's values. Data is shared."""
    mapping = {} if mapping is None else mapping
    regions = [clone_region(region, mapping) for region in op.regions]
    operands = [mapping.get(operand, operand) for operand in op.inputs]
    copy = op.make(operands, types_of(op.outputs), dict(op.properties), regions, op.location, dict(op.attributes))
    mapping.update(zip(op.outputs, copy.outputs, strict=True))
    return copy


def clone_region(region: Region, mapping: dict[Value, Value]) -> Region:
    copy = Region()
    for block in region.blocks:
        new_block = block_of(types_of(block.args))
        copy.add_block(new_block)
        for argument, new_argument in zip(block.args, new_block.args, strict=True):
            new_argument.location = argument.location
            mapping[argument] = new_argument
        for op in ops_of(block):
            insert(clone(op, mapping), new_block)
    return copy


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn the garbage collector off inside the block.

    The IR is all cycles and nearly all alive, so collecting while it is built takes long and finds nothing.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def is_native(root: Any) -> bool:
    """Whether `root` and all that it holds are of our own classes: ops, types, attributes and the ops' locations."""
    classes = set(map(type, map(_TYPE_OF, root._operands)))
    stack, add = [root], classes.add
    while stack:
        op = stack.pop()
        add(type(op))
        add(type(op.location))
        for result in op.results:
            add(type(result._type))
        if op.properties:
            classes.update(map(type, op.properties.values()))
        if op.attributes:
            classes.update(map(type, op.attributes.values()))
        if op.regions:
            for block in blocks_of(op):
                classes.update(map(type, map(_TYPE_OF, block._args)))
                stack += ops_of(block)
    return classes <= NATIVE_CLASSES


def resume_at(parser: AttrParser, position: int) -> None:
    """Make one of xDSL's parsers go on from `position` in its text."""
    parser._resume_from(position)


def captured_by(op: Op) -> list[Value]:
    """The values from outside that the regions of `op` use."""
    inside = list(walk(op))[1:] if op.regions else []
    used = dict.fromkeys(value for inner in inside for value in inner.inputs)
    return [value for value in used if value.owner is op or not op.is_ancestor(value.owner)]
