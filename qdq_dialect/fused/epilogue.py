"""What follows the main work of a layer, up to its one rounding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.irdl import opt_prop_def

from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr
from qdq_dialect.builtin.dense import DenseAttr, squeezed
from qdq_dialect.core.scalars import Array, f64
from qdq_dialect.fused.affine import Affine, affine_form
from qdq_dialect.fused.base import FusedOp
from qdq_dialect.ir import Value

_NEUTRAL = {"bias": np.array(0.0), "low": np.array(-np.inf), "high": np.array(np.inf)}


class Epilogue(NamedTuple):
    """`clamp(low, sum(factor * term) + bias, high)` on real values. Each op says what its terms are.

    The arrays are f64. Each is a scalar, or has the rank of the result and size one wherever it does not vary.
    """

    factors: tuple[Array, ...] = (np.array(1.0),)
    bias: Array = _NEUTRAL["bias"]
    low: Array = _NEUTRAL["low"]
    high: Array = _NEUTRAL["high"]

    @staticmethod
    def of(form: Affine) -> Epilogue:
        """With the terms in the order that `form` has them."""
        factors = tuple(np.asarray(squeezed(factor)) for factor in form.terms.values())
        return Epilogue(factors, *(np.asarray(squeezed(array)) for array in (form.bias, form.low, form.high)))

    @property
    def attribute(self) -> DictAttr:
        """As a property holds it: `{factors = [...], bias = ..., low = ..., high = ...}`, less what is neutral."""
        entries: dict[str, Any] = {"factors": ArrayAttr(DenseAttr.of(factor, f64) for factor in self.factors)}
        for name, neutral in _NEUTRAL.items():
            if not np.array_equal(getattr(self, name), neutral):
                entries[name] = DenseAttr.of(getattr(self, name), f64)
        return DictAttr(entries)

    def named_arrays(self) -> dict[str, Array]:
        factors = {f"factor {index}": factor for index, factor in enumerate(self.factors)}
        return factors | {name: getattr(self, name) for name in _NEUTRAL}


def is_f64_data(attribute: object) -> bool:
    return isinstance(attribute, DenseAttr) and attribute.type.element is f64


def are_close(a: Array | float, b: Array | float) -> bool:
    """Equal but for the order in which f64 arithmetic was done. Each is a scalar, or they have one rank."""
    sizes = zip(np.shape(a), np.shape(b), strict=False)
    can_broadcast = all(size == other or 1 in (size, other) for size, other in sizes)
    return can_broadcast and bool(np.allclose(a, b, rtol=2.0**-40, atol=0))


class EpilogueOp(FusedOp):
    """A layer that ends in an epilogue. Without the property, the result is the one term as it is."""

    epilogue_attribute = opt_prop_def(DictAttr, prop_name="epilogue")

    @property
    def epilogue(self) -> Epilogue:
        entries = self.get("epilogue")
        if entries is None:
            return Epilogue()
        factors = tuple(factor.array for factor in entries["factors"].data)
        return Epilogue(factors, **{name: entries[name].array for name in _NEUTRAL if name in entries})

    def _check_epilogue(self) -> None:
        """That the property is well formed."""
        if "epilogue" not in self.properties:
            return
        entries = dict(self.get("epilogue"))
        factors = entries.pop("factors", None)
        if not isinstance(factors, ArrayAttr) or not factors.data or not entries.keys() <= _NEUTRAL.keys():
            raise self.fault("", "an epilogue has an array of factors, and may have bias, low and high")
        if not all(map(is_f64_data, (*factors.data, *entries.values()))):
            raise self.fault("", "the arrays of an epilogue must be dense f64")
        for name, array in self.epilogue.named_arrays().items():
            self._check_broadcasts(f"the epilogue's {name}", array)
            is_limit = name in ("low", "high")
            if np.isnan(array).any() or (np.isinf(array).any() and not is_limit):
                raise self.fault("", f"the epilogue's {name} must be {'a number' if is_limit else 'finite'}")

    def _check_epilogue_against_region(self, terms: Sequence[Value]) -> None:
        """That the region computes its result from `terms`, which are values in it, as the epilogue says."""
        stated = self.epilogue
        if len(stated.factors) != len(terms):
            raise self.fault("", f"the epilogue has {len(stated.factors)} factors for {len(terms)} terms")
        with np.errstate(all="ignore"):
            form = affine_form(self.returned, self.source_ops, terms)
        if form is None or form.terms.keys() != set(terms):
            raise self.fault("", "its region does not end in factors, a bias and a clamp of its terms")
        found = Epilogue.of(form._replace(terms={term: form.terms[term] for term in terms}))
        for (name, array), actual in zip(stated.named_arrays().items(), found.named_arrays().values(), strict=True):
            if not are_close(array, actual):
                raise self.fault("", f"the epilogue's {name} is not that of its region")
