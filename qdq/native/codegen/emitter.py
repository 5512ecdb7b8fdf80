"""LLVM's builder, with addresses in bytes, counted loops and vectors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from llvmlite import ir

from qdq_dialect.core.scalars import ScalarType

Llvm = Any
"""A value or a type of llvmlite's."""
Index = Any
"""An `int`, or a value of type i64."""

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
POINTER, VOID = ir.PointerType(), ir.VoidType()
CACHE_LINE = 64
_STACK = 64 << 10  # half of the least that a thread gets, which is with musl


def scalar_of(element: ScalarType) -> Llvm:
    if element.is_float:
        return ir.FloatType() if element.bits == 32 else ir.DoubleType()
    return ir.IntType(element.bits)


def vector_of(element: ScalarType, lanes: int) -> Llvm:
    return ir.VectorType(scalar_of(element), lanes)


def filled(type: Llvm, number: float) -> Llvm:
    """A constant vector."""
    return type([type.element(number)] * type.count)


@cache
def _lane(number: int) -> Llvm:
    """Shared, since making and printing a constant for each lane would be much of llvmlite's time."""
    return I32(number)


def suffix(type: Llvm) -> str:
    """How the name of an overloaded intrinsic spells a vector type."""
    return f"v{type.count}{type.element.intrinsic_name}"


@dataclass
class Loop:
    index: Index
    carried: list[Llvm]
    """The body sets it to what the next turn gets. After the loop it holds what the last turn set."""


class Emitter(ir.IRBuilder):  # type: ignore[misc]
    """Builds a new function of `module`."""

    def __init__(self, module: Llvm, name: str, result: Llvm, *arguments: Llvm) -> None:
        function = ir.Function(module, ir.FunctionType(result, arguments), name)
        function.attributes.add("nounwind")
        super().__init__(function.append_basic_block())
        self._stack_left, self._on_heap = _STACK, list[Llvm]()

    def finish(self, result: Llvm | None = None) -> None:
        """Free the scratch memory and return."""
        for memory in self._on_heap:
            self.external("free", VOID, memory)
        if result is None:
            self.ret_void()
        else:
            self.ret(result)

    def finish_if_out_of_memory(self, result: Llvm) -> None:
        """Return `result` if the heap refused some scratch memory. It follows the last `scratch`."""
        for memory in self._on_heap:
            with self.if_then(self.is_null(memory), likely=False):
                self.finish(result)

    def external(self, name: str, result: Llvm, *arguments: Llvm) -> Llvm:
        """Call an intrinsic, or a function of the C library."""
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.call(self.module.globals.get(name) or ir.Function(self.module, signature, name), arguments)

    def lanewise(self, name: str, *arguments: Llvm) -> Llvm:
        """Call an intrinsic whose arguments and result have one vector type."""
        return self.external(f"llvm.{name}.{suffix(arguments[0].type)}", arguments[0].type, *arguments)

    # Indices and addresses

    def linear(self, *terms: tuple[Index, int], plus: int = 0) -> Index:
        """The sum of each index times its factor. It is an `int` if they all are."""
        total = None
        for index, factor in terms:
            if isinstance(index, int):
                plus += index * factor
            elif factor:
                term = index if factor == 1 else self.mul(index, I64(factor))
                total = term if total is None else self.add(total, term)
        if total is None:
            return plus
        return self.add(total, I64(plus)) if plus else total

    def quotient(self, index: Index, divisor: int) -> Index:
        return index // divisor if isinstance(index, int) else self.udiv(index, I64(divisor))

    def least(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return min(a, b)
        return self.external("llvm.smin.i64", I64, as_value(a), as_value(b))

    def unravel(self, index: Index, sizes: Sequence[int]) -> list[Index]:
        """The index along each axis, from a row-major index that is within them."""
        indices: list[Index] = []
        for axis, size in reversed(list(enumerate(sizes))):
            if size == 1:
                indices.append(0)
            elif all(outer == 1 for outer in sizes[:axis]):
                indices.append(index)
            else:
                quotient = self.quotient(index, size)
                indices.append(self.linear((index, 1), (quotient, -size)))
                index = quotient
        return indices[::-1]

    def at(self, pointer: Llvm, *terms: tuple[Index, int], plus: int = 0) -> Llvm:
        """`pointer`, moved by so many bytes."""
        offset = self.linear(*terms, plus=plus)
        if isinstance(offset, int) and not offset:
            return pointer
        return self.gep(pointer, [as_value(offset)], source_etype=I8)

    def is_null(self, pointer: Llvm) -> Llvm:
        return self.icmp_unsigned("==", pointer, POINTER(None))

    def opaque(self, pointer: Llvm) -> Llvm:
        """`pointer`, but LLVM does not know where it comes from. Following that through loops takes it long."""
        return self.asm(ir.FunctionType(POINTER, [POINTER]), "", "=r,0", [pointer], side_effect=False)

    def read(self, pointer: Llvm, type: Llvm = POINTER) -> Llvm:
        return self.load(pointer, typ=type, align=1)

    def read_strided(self, pointer: Llvm, element: ScalarType, stride: int, count: int) -> Llvm:
        """A vector of elements that lie `stride` bytes apart."""
        if stride == element.dtype.itemsize:
            return self.read(pointer, vector_of(element, count))
        places = [self.at(pointer, plus=lane * stride) for lane in range(count if stride else 1)]
        return self.splat(self.gathered([self.read(place, scalar_of(element)) for place in places]), count)

    def prefetch(self, pointer: Llvm, cache: int = 1) -> None:
        """Into the first or the second cache. The address need not be valid."""
        to_read, data = I32(0), I32(1)
        self.external("llvm.prefetch.p0", VOID, pointer, to_read, I32(4 - cache), data)

    def write(self, value: Llvm, pointer: Llvm) -> None:
        self.store(value, pointer, align=1)

    def scratch(self, size: int) -> Llvm:
        """Bytes that last until `finish`. Many come from the heap; see `finish_if_out_of_memory`."""
        if size > self._stack_left:
            self._on_heap.append(self.external("malloc", POINTER, I64(size)))
            return self._on_heap[-1]
        self._stack_left -= size
        assert self.block is self.function.entry_basic_block  # elsewhere the stack would grow each time
        memory = self.alloca(I8, size)
        memory.type, memory.align = POINTER, CACHE_LINE  # llvmlite gives it a typed pointer
        return memory

    # Control

    @contextmanager
    def loop(self, count: Index, carried: Iterable[Llvm] = (), may_be_empty: bool = False) -> Iterator[Loop]:
        """Repeat the body `count` times: at least once, unless it `may_be_empty`."""
        first = list(carried)
        if isinstance(count, int) and count == 1:
            yield Loop(0, first)
            return
        before, body, after = self.block, self.append_basic_block(), self.append_basic_block()
        if may_be_empty:
            self.cbranch(self.icmp_signed("!=", as_value(count), I64(0)), body, after)
        else:
            self.branch(body)
        self.position_at_end(body)
        index, *others = phis = [self.phi(value.type) for value in (I64(0), *first)]
        loop = Loop(index, others)
        yield loop
        following, last = self.add(index, I64(1), flags=["nuw", "nsw"]), self.block
        self.cbranch(self.icmp_signed("!=", following, as_value(count)), body, after)
        self.position_at_end(after)
        joins = list(zip(phis, (I64(0), *first), (following, *loop.carried), strict=True))
        if may_be_empty:
            joins += [(self.phi(phi.type), at_first, later) for phi, at_first, later in joins[1:]]
            loop.carried = [phi for phi, *_ in joins[len(phis) :]]
        for phi, at_first, later in joins:
            phi.add_incoming(at_first, before)
            phi.add_incoming(later, last)

    @contextmanager
    def loops(self, counts: Sequence[int], carried: Iterable[Llvm] = ()) -> Iterator[Loop]:
        """Nested loops. The index is a list, with an entry for each."""
        if not counts:
            yield Loop([], list(carried))
            return
        with self.loop(counts[0], carried) as outer:
            with self.loops(counts[1:], outer.carried) as inner:
                inner.index = [outer.index, *inner.index]
                yield inner
            outer.carried = inner.carried

    # Vectors

    def gathered(self, scalars: Sequence[Llvm]) -> Llvm:
        vector = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.insert_element(vector, scalar, I32(lane))
        return vector

    def lanes(self, vector: Llvm, chosen: Sequence[int], following: Llvm | None = None) -> Llvm:
        """The chosen lanes of `vector`, and of the one `following` it."""
        mask = ir.VectorType(I32, len(chosen))(list(map(_lane, chosen)))
        return self.shuffle_vector(vector, vector if following is None else following, mask)

    def splat(self, vector: Llvm, count: int) -> Llvm:
        """A vector of `count` lanes, from one of that many or of one lane."""
        return vector if vector.type.count == count else self.lanes(vector, [0] * count)

    def split(self, vector: Llvm, count: int) -> list[Llvm]:
        """Vectors of `count` lanes. A shorter vector is repeated to fill one."""
        total = vector.type.count
        if total == count:
            return [vector]
        return [self.lanes(vector, [(i + lane) % total for lane in range(count)]) for i in range(0, total, count)]

    def joined(self, parts: Sequence[Llvm], count: int) -> Llvm:
        """The inverse of `split`, for `count` lanes in all. Both counts are powers of two."""
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [self.lanes(low, range(2 * low.type.count), high) for low, high in pairs]
        return parts[0] if parts[0].type.count == count else self.lanes(parts[0], range(count))


def as_value(index: Index) -> Llvm:
    return I64(index) if isinstance(index, int) else index
