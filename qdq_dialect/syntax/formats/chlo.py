"""CHLO, which passes through."""

from qdq_dialect.syntax.formats.base import DICTIONARY, Format, rows
from qdq_dialect.syntax.formats.pieces import OPERANDS, TIGHT_OPERANDS, integer
from qdq_dialect.syntax.formats.signatures import FUNCTIONAL, Arrow

_ELEMENTWISE = """
    _asin_acos_kernel acos acosh asin asinh atan atanh bessel_i1e conj cosh digamma erf erf_inv erfc is_inf is_neg_inf
    is_pos_inf lgamma mulhi next_after polygamma sinh square tan zeta
"""
_BROADCASTING = """
    add and atan2 compare complex divide maximum minimum multiply next_after or polygamma power remainder select
    shift_left shift_right_arithmetic shift_right_logical subtract xor zeta
"""

FORMATS = {
    **rows("chlo", _ELEMENTWISE, Format(OPERANDS, DICTIONARY, Arrow())),
    **{f"chlo.broadcast_{name}": Format(OPERANDS, DICTIONARY, FUNCTIONAL) for name in _BROADCASTING.split()},
    "chlo.top_k": Format("(", TIGHT_OPERANDS, ", k = ", integer("k"), ")", DICTIONARY, Arrow()),
}
