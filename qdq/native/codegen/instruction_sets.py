"""All that the kernels know of a processor."""

from __future__ import annotations

from functools import cache

from llvmlite import binding, ir

from qdq.native.codegen.emitter import I8, I16, I32, Emitter, Llvm, filled


class InstructionSet:
    """Plain LLVM vectors, for any processor. A subclass names better instructions for the same results."""

    name = "plain"
    features: tuple[str, ...] = ()
    """What the processor must have, in LLVM's words."""
    lanes = 4
    """Of 32 bits, in a register."""
    tiles: tuple[tuple[int, int], ...] = ((6, 2), (8, 1))
    """The rows and vectors of accumulators that fit the registers beside a step's operands, the best first."""
    scaled_rows = 4
    """Of a tile over weights in blocks, which also needs registers to unpack them."""
    multiplies_bytes = False
    saturates_pairs = False
    """Whether `add_bytes` is right only where each two neighbouring products add up within 16 bits."""

    @property
    def processor(self) -> tuple[str, str]:
        """The name and the features for which LLVM makes code."""
        return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()

    def add_halves(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        """To each lane of `sums`, add the two products of the signed halves of that lane of `a` and of `b`."""
        wide = ir.VectorType(I32, 2 * self.lanes)
        products = emit.mul(*(emit.sext(self._as(emit, I16, x), wide) for x in (a, b)))
        even, odd = (emit.lanes(products, range(first, wide.count, 2)) for first in (0, 1))
        return emit.add(sums, emit.add(even, odd))

    def add_bytes(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        """As `add_halves`, for the four unsigned bytes of `a` and signed ones of `b`, if it `multiplies_bytes`."""
        raise NotImplementedError

    def add_signed_bytes(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        """If it `saturates_pairs`: as `add_bytes`, and exact, for signed bytes of which those of `a` are not -128."""
        raise NotImplementedError

    def nibble_sums(self, sums: Llvm) -> Llvm:
        """What `add_nibbles` starts from, for up to eight words that `with_nibble_sums` then adds to `sums`."""
        return ir.VectorType(I16, 2 * self.lanes)(None) if self.saturates_pairs else sums

    def add_nibbles(self, emit: Emitter, partial: Llvm, a: Llvm, b: Llvm) -> Llvm:
        """As `add_bytes`, where those of `a` are under 16."""
        if not self.saturates_pairs:
            return self.add_bytes(emit, partial, a, b)
        return _in_order(emit, emit.add(partial, self._pair_sums(emit, a, b)))

    def with_nibble_sums(self, emit: Emitter, sums: Llvm, partial: Llvm) -> Llvm:
        return self.add_halves(emit, sums, partial, filled(partial.type, 1)) if self.saturates_pairs else partial

    def _pair_sums(self, emit: Emitter, a: Llvm, b: Llvm) -> Llvm:
        """If it `saturates_pairs`: each two neighbouring products of `add_bytes`, added in 16 bits."""
        raise NotImplementedError

    def pick_bytes(self, emit: Emitter, source: Llvm, picks: Llvm) -> Llvm:
        """If it `saturates_pairs`: for each byte of `picks`, that one of the 16 of `source`, or zero if negative."""
        raise NotImplementedError

    def nearest_integers(self, emit: Emitter, reals: Llvm) -> Llvm:
        """Round a register of f32 to i32, ties to even. They are known to fit."""
        return emit.fptosi(emit.lanewise("roundeven", reals), ir.VectorType(I32, self.lanes))

    def _as(self, emit: Emitter, part: Llvm, words: Llvm) -> Llvm:
        return emit.bitcast(words, ir.VectorType(part, self.lanes * 32 // part.width))


def _in_order(emit: Emitter, total: Llvm) -> Llvm:
    """Left alone, LLVM regroups a run of adds for their latency, and then runs out of registers."""
    return emit.asm(ir.FunctionType(total.type, [total.type]), "", "=x,0", [total], side_effect=False)


class Avx2(InstructionSet):
    name = "avx2"
    features: tuple[str, ...] = ("avx2", "fma", "bmi", "bmi2", "f16c", "lzcnt", "movbe")
    lanes = 8
    tiles: tuple[tuple[int, int], ...] = ((5, 2), (3, 3), (8, 1))
    multiplies_bytes = saturates_pairs = True

    @property
    def processor(self) -> tuple[str, str]:
        # Without the last, which is only a hint, LLVM splits vpdpwssd into two instructions.
        return "x86-64-v3", ",".join(f"+{feature}" for feature in (*self.features, "fast-dpwssd"))

    def add_halves(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        halves = (self._as(emit, I16, x) for x in (a, b))
        return _in_order(emit, emit.add(sums, emit.external("llvm.x86.avx2.pmadd.wd", sums.type, *halves)))

    def add_bytes(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        pairs = self._pair_sums(emit, a, b)
        return self.add_halves(emit, sums, pairs, filled(pairs.type, 1))

    def add_signed_bytes(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        a, b = self._as(emit, I8, a), self._as(emit, I8, b)
        signed, sizes = (emit.external("llvm.x86.avx2.psign.b", a.type, x, b) for x in (a, b))
        return self.add_bytes(emit, sums, sizes, signed)

    def _pair_sums(self, emit: Emitter, a: Llvm, b: Llvm) -> Llvm:
        halves = ir.VectorType(I16, 2 * self.lanes)
        return emit.external("llvm.x86.avx2.pmadd.ub.sw", halves, *(self._as(emit, I8, x) for x in (a, b)))

    def pick_bytes(self, emit: Emitter, source: Llvm, picks: Llvm) -> Llvm:
        operands = [self._as(emit, I8, x) for x in (*emit.split(source, self.lanes), picks)]
        return emit.external("llvm.x86.avx2.pshuf.b", operands[0].type, *operands)

    def nearest_integers(self, emit: Emitter, reals: Llvm) -> Llvm:
        return emit.external("llvm.x86.avx.cvt.ps2dq.256", ir.VectorType(I32, self.lanes), reals)


class AvxVnni(Avx2):
    name = "avx-vnni"
    features: tuple[str, ...] = (*Avx2.features, "avxvnni")
    tiles: tuple[tuple[int, int], ...] = ((6, 2), (4, 3), (10, 1))
    saturates_pairs = False

    def add_halves(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        halves = (self._as(emit, I16, x) for x in (a, b))
        return emit.external(f"llvm.x86.avx512.vpdpwssd.{32 * self.lanes}", sums.type, sums, *halves)

    def add_bytes(self, emit: Emitter, sums: Llvm, a: Llvm, b: Llvm) -> Llvm:
        bytes_ = (self._as(emit, I8, x) for x in (a, b))
        return emit.external(f"llvm.x86.avx512.vpdpbusd.{32 * self.lanes}", sums.type, sums, *bytes_)


class Avx512Vnni(AvxVnni):
    name = "avx512-vnni"
    features = (*Avx2.features, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vnni")
    lanes = 16
    tiles = ((8, 2), (10, 1))
    scaled_rows = 6

    def nearest_integers(self, emit: Emitter, reals: Llvm) -> Llvm:
        integers, all_lanes, current_rounding = ir.VectorType(I32, self.lanes), I16(-1), I32(4)
        name = "llvm.x86.avx512.mask.cvtps2dq.512"
        return emit.external(name, integers, reals, integers(None), all_lanes, current_rounding)


INSTRUCTION_SETS = (Avx512Vnni(), AvxVnni(), Avx2(), InstructionSet())


@cache
def available() -> list[InstructionSet]:
    """Those that this processor has, the fastest first."""
    has = binding.get_host_cpu_features()
    return [each for each in INSTRUCTION_SETS if all(map(has.get, each.features))]
