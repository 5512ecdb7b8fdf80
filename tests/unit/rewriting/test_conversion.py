import numpy as np
import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import element_of, quantized
from qdq_dialect.syntax import parse
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.rewriting import Declined, Lowering
from qdq_passes.rewriting.journal import Journal

SIGN = """
!q = tensor<5x!quant.uniform<i8:f32, 0.25:3>>
!r = tensor<5x!quant.uniform<i8:f32, 1.0>>
func.func @main(%x: !q) -> !r {
  %y = stablehlo.sign %x : (!q) -> !r
  return %y : !r
}"""
STORED = np.array([-128, 2, 3, 4, 127], np.int8)


class SignByClamp(Lowering):
    root = hlo.SignOp

    def rewrite(self, op, found, build):
        centered = build.stored(op.operand).to(i32) - quantized(op.operand).zero_point
        return centered.clamp(-1, 1).to(quantized(op.result).storage)


class NeverMatches(SignByClamp):
    benefit = 50

    def match(self, op):
        return Declined("not today")


class SignByDivision(Lowering):
    """Leaves the work to other patterns, by making quantized ops."""

    root = hlo.SignOp
    form = None

    def rewrite(self, op, found, build):
        size = build.make(hlo.AbsOp, [op.operand], op.operand.type.with_element(element_of(op.operand)))
        return build.make(hlo.DivideOp, [op.operand, size], op.result.type)


def test_a_users_pattern_beats_the_fallback():
    text = str(qdq.lower(SIGN, patterns=[SignByClamp()]))
    assert "f32" not in text
    assert qdq.run(text, [(STORED,)])["result0"][0].tolist() == [-1, -1, 0, 1, 1]


def test_higher_benefits_are_asked_first_and_their_reasons_kept():
    journal = Journal()
    LegalizeQuantToMath(patterns=[SignByClamp(), NeverMatches()]).run(parse(SIGN), journal)
    (decision,) = journal.decisions
    assert (decision.pattern, decision.declined) == ("sign-by-clamp", (("never-matches", "not today"),))
    assert decision.location.place == "<string>:5:8"


def test_quantized_ops_that_a_pattern_makes_are_lowered_too():
    text = str(qdq.lower(SIGN, patterns=[SignByDivision()]))
    assert "!quant" not in text
    assert qdq.run(text, [(STORED,)])["result0"][0].tolist() == [-1, -1, 0, 1, 1]


def test_a_replacement_of_the_wrong_type_names_the_pattern():
    class TooWide(SignByClamp):
        def rewrite(self, op, found, build):
            return build.stored(op.operand).to(i32)

    with pytest.raises(qdq.Error, match="pattern too-wide gave tensor<5xi32> where tensor<5xi8> is needed"):
        qdq.lower(SIGN, patterns=[TooWide()])


def test_a_pattern_that_makes_its_own_root_again_is_an_error_and_not_a_hang():
    class Again(Lowering):
        root = hlo.SignOp

        def rewrite(self, op, found, build):
            return build.make(hlo.SignOp, [op.operand], TensorType((5,), element_of(op.result)))

    with pytest.raises(qdq.Error, match="pattern again keeps making ops that must be lowered"):
        qdq.lower(SIGN, patterns=[Again()])
