"""From an input that fails to a small one."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from qdq.checker.inputs import Domain, distance_from_zero
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter.elements import widen

_ELEMENTS_TO_TRY, _LEAST_TRIES, _MOST_TRIES = 1 << 22, 24, 400
_MOST_SHOWN = 8


def shrink(arguments: Sequence[Array], domains: Sequence[Domain], fails: Callable[[list[Array]], bool]) -> list[Array]:
    """Put ever smaller runs of elements at zero, and then halve the rest, for as long as it still fails."""
    best = list(arguments)
    tries = min(max(_ELEMENTS_TO_TRY // max(1, sum(x.size for x in best)), _LEAST_TRIES), _MOST_TRIES)
    for index, domain in enumerate(domains):
        left, candidates = tries // len(domains), _smaller(best[index], domain)
        while left and not domain.is_fixed:
            candidate = next(candidates, None)
            if candidate is None:
                break
            left -= 1
            attempt = [*best[:index], candidate, *best[index + 1 :]]
            if fails(attempt):
                best, candidates = attempt, _smaller(candidate, domain)
    return best


def _smaller(array: Array, domain: Domain) -> Iterator[Array]:
    zero, places = domain.filled(domain.zero), np.flatnonzero(distance_from_zero(array, domain))
    parts = 1
    while parts < 2 * len(places):
        for dropped in np.array_split(places, min(parts, len(places))):
            candidate = array.copy()
            candidate.flat[dropped] = zero.flat[dropped]
            yield candidate
        parts *= 2
    if domain.is_whole:
        offsets = widen(array).astype(np.int64) - domain.zero
        for nearer in (np.trunc(offsets / 2), offsets - np.sign(offsets)) if offsets.any() else ():
            yield domain.filled(domain.zero + nearer)


def describe(arguments: Sequence[Array], domains: Sequence[Domain]) -> str:
    """The elements that are not at zero."""
    parts = []
    for index, (array, domain) in enumerate(zip(arguments, domains, strict=True)):
        if array.size <= _MOST_SHOWN:
            parts.append(f"arg{index} = {widen(array).tolist()}")
            continue
        places = np.argwhere(distance_from_zero(array, domain))
        shown = [f"{place.tolist()} = {widen(array)[tuple(place)]!s}" for place in places[:_MOST_SHOWN]]
        if len(places) > len(shown):
            shown.append(f"{len(places) - len(shown):,} more")
        zero = "0"
        if domain.type.has_quantized:
            zero = "the zero point" if domain.zero.ndim else f"the zero point {domain.zero}"
        parts.append(f"arg{index} is {zero}" + (f" but for {', '.join(shown)}" if shown else " throughout"))
    return "; ".join(parts) or "none"
