"""Constraints on the regions of ops."""

from collections.abc import Sequence

from xdsl.ir import Region

from qdq_dialect.builtin.types import Element, FunctionType, TensorType, spell_types
from qdq_dialect.core.attribute_base import Type
from qdq_dialect.core.scalars import i1
from qdq_dialect.ir import Op, terminator, type_of
from qdq_dialect.quant import QuantizedType
from qdq_dialect.stablehlo.checks import Ints, shapes_agree, sizes_agree


def signature_of(op: Op, region: Region) -> FunctionType:
    """The types that a region takes and returns. It must be one block that ends in `stablehlo.return`."""
    block = region.first_block
    if block is None or block is not region.last_block:
        raise op.fault("", f"a region must have one block, not {len(region.blocks)}")
    if block.last_op is None or block.last_op.name != "stablehlo.return":
        raise op.fault("", "a region must end in stablehlo.return")
    return FunctionType(map(type_of, block.args), map(type_of, terminator(block).inputs))


def tensors(op: Op, label: str, types: Sequence[Type]) -> list[TensorType]:
    found = [type for type in types if isinstance(type, TensorType)]
    if len(found) != len(types):
        raise op.fault(label, f"the region must take and return tensors, not {spell_types(types)}")
    return found


def check_predicate(op: Op, label: str, signature: FunctionType) -> None:
    if [(type.shape, type.element) for type in tensors(op, label, signature.outputs)] != [((), i1)]:
        raise op.fault(label, f"the region returns {spell_types(signature.outputs)}, not tensor<i1>")


def are_alike(a: Element, b: Element) -> bool:
    """Equal, or both floats: upstream lets a region work in another precision."""
    return a is b or (_family(a) == _family(b) == "float")


def _family(element: Element) -> object:
    if isinstance(element, QuantizedType):
        return element.expressed
    return "float" if element.is_float else "complex" if element.is_complex else "integer"


def _is_promotable(narrow: Element, wide: Element) -> bool:
    return are_alike(narrow, wide) or (_family(narrow) == _family(wide) and narrow.bits <= wide.bits)


def _is_subsequence(shape: Ints, sizes: Ints) -> bool:
    remaining = iter(sizes)
    return all(any(sizes_agree(size, other) for other in remaining) for size in shape)


def check_reducer(
    op: Op, label: str, region: Region, elements: Sequence[Element], initial: Sequence[TensorType], sizes: Ints = ()
) -> list[Element]:
    """Return the element types that the region accumulates. Its shapes, scalar as a rule, are drawn from `sizes`."""
    signature, count = signature_of(op, region), len(elements)
    taken, returned = tensors(op, label, signature.inputs), tensors(op, label, signature.outputs)
    if (len(taken), len(returned)) != (2 * count, count):
        raise op.fault(label, f"the region must take {2 * count} values and return {count}, but is {signature}")
    for element, start, total, left, right in zip(
        elements, initial, returned, taken[:count], taken[count:], strict=True
    ):
        is_uniform = left.element is total.element and are_alike(right.element, total.element)
        if not (is_uniform and shapes_agree(left.shape, total.shape) and shapes_agree(right.shape, total.shape)):
            raise op.fault(label, f"the region must return the types that it takes, but is {signature}")
        if not (shapes_agree(start.shape, total.shape) and _is_promotable(start.element, total.element)):
            raise op.fault(label, f"the region accumulates {total}, to which {start} cannot be promoted")
        if not (_is_promotable(element, right.element) and _is_subsequence(right.shape, sizes)):
            raise op.fault(label, f"the region takes {right}, to which an element of {element} cannot be promoted")
    return [total.element for total in returned]
