"""`qdq.check` holds a user's pattern to all the ops that it matched."""

import numpy as np
import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import element_of, producer, users
from qdq_dialect.scalars import f32, i8, i32
from qdq_passes.grouping import GroupingRule
from qdq_passes.lowering import IntegerProduct, Term, rescale
from qdq_passes.rewriting import Declined, Lowering, Target
from qdq_passes.rewriting.patterns import Workaround
from support.own_patterns import (
    DENSE,
    MULTIPLY_ADD,
    SILU,
    Dense,
    FloatDot,
    MultiplyAdd,
    RoundsOnce,
    Silu,
    exact_product,
    with_benefit,
)


def verdict_of(program, pattern, **options):
    (verdict,) = qdq.check(program, patterns=[pattern], **options).verdicts
    return verdict


class DropsTheProduct(MultiplyAdd):
    def rewrite(self, op, product, build):
        return rescale(build, [Term.of(build, op.rhs)], element_of(op.result))


class DropsAFactor(MultiplyAdd):
    def rewrite(self, op, product, build):
        return rescale(build, [Term.of(build, product.lhs), Term.of(build, op.rhs)], element_of(op.result))


class OneStepOff(RoundsOnce):
    def rewrite(self, op, product, build):
        return super().rewrite(op, product, build).minimum(126) + 1


class NearlySilu(Silu):
    def function(self, x):
        return x * np.clip(x / 6 + 0.5, 0, 1)


class DropsTheBias(Dense):
    def rewrite(self, op, found, build):
        return rescale(build, [exact_product(found[0], build)], element_of(op.result))


@pytest.mark.parametrize("integer_only", [False, True])
@pytest.mark.parametrize(
    ("program", "pattern", "status", "ending"),
    [
        (MULTIPLY_ADD, MultiplyAdd, "sampled", "(multiply-add, together with multiply)"),
        (MULTIPLY_ADD.replace("<4x", "<?x"), MultiplyAdd, "sampled", "together with multiply)"),
        (MULTIPLY_ADD, RoundsOnce, "sampled", "with fewer roundings than the source"),
        (SILU, Silu, "proved", "for all 256 inputs (silu, together with uniform_dequantize, logistic, multiply)"),
        (DENSE, Dense, "sampled", "uniform_dequantize, dot_general, add)"),
        (MULTIPLY_ADD, DropsTheProduct, "failed", "together with multiply)"),
        (MULTIPLY_ADD, DropsAFactor, "failed", "together with multiply)"),
        (MULTIPLY_ADD, OneStepOff, "failed", "together with multiply)"),
        (SILU, NearlySilu, "failed", "logistic, multiply)"),
        (DENSE, DropsTheBias, "failed", "dot_general, add)"),
    ],
    ids=lambda x: getattr(x, "name", ""),
)
def test_the_verdict_is_on_all_the_ops(program, pattern, status, ending, integer_only):
    verdict = verdict_of(program, pattern(), integer_only=integer_only)
    assert verdict.status == status and verdict.detail.endswith(ending), str(verdict)
    assert (verdict.counterexample is not None) == (status == "failed")


def test_leaving_out_a_saturation_is_named_as_the_fault():
    class Unclamped(MultiplyAdd):
        def inner(self, exact, element, build):
            return exact

    verdict = verdict_of(MULTIPLY_ADD, Unclamped())
    assert verdict.status == "failed" and "must clamp that to the range of its type" in verdict.detail
    wide = MULTIPLY_ADD.replace("!y =", "!m = tensor<4x!quant.uniform<i8:f32, 9.0>>\n!y =")
    wide = wide.replace("%b : !x", "%b : (!x, !x) -> !m").replace("(!x, !x) -> !y", "(!m, !x) -> !y")
    assert verdict_of(wide, Unclamped()).status == "sampled"


def test_a_float_root_is_checked_with_its_dequantizes():
    verdicts = qdq.check(DENSE, patterns=[FloatDot()]).verdicts
    assert (verdicts[0].name, verdicts[0].status) == ("stablehlo.dot_general", "sampled")


def test_what_is_checked_is_what_the_whole_program_gets():
    class WrongIfReturned(MultiplyAdd):
        """A copy of the add is always returned, and the add in the program never."""

        root = hlo.AddOp

        def __init__(self, returned):
            self.returned = returned

        def match(self, op):
            return None if (users(op.result)[0].name == "func.return") == self.returned else Declined("no")

        def rewrite(self, op, found, build):
            return build.stored(op.rhs)

    program = MULTIPLY_ADD.replace("return %y", "%r = stablehlo.reverse %y, dims = [0] : !y\n  return %r")
    assert [v.name for v in qdq.check(program, patterns=[WrongIfReturned(False)]).failures] == ["stablehlo.add"]
    result = qdq.check(program, patterns=[WrongIfReturned(True)])
    assert result.passed and list(result.never_fired) == ["wrong-if-returned"]


ABS_OF = """
!x = tensor<4x!quant.uniform<i8:f32, 0.25>>
func.func @main(%a: !x, %b: !x, %c: !x) -> !x {{
  {}
  %y = stablehlo.abs %p : !x
  return %y : !x
}}"""


class AbsOfPositive(Lowering):
    root = hlo.AbsOp

    def __init__(self, depth, kind):
        self.depth, self.kind = depth, kind

    def match(self, op):
        for _ in range(self.depth):
            op = producer(op.inputs[0])
        return None if isinstance(op, self.kind) else Declined("it may be negative")

    def rewrite(self, op, found, build):
        return build.stored(op.operand)


def test_a_pattern_may_rely_on_a_producer_that_it_leaves():
    square = ABS_OF.format("%p = stablehlo.multiply %a, %a : !x")
    assert qdq.check(square, patterns=[AbsOfPositive(1, hlo.MultiplyOp)]).count("proved") == 2
    assert not qdq.check(square.replace("%a, %a", "%a, %b"), patterns=[AbsOfPositive(1, hlo.MultiplyOp)])
    moved = ABS_OF.format("%s = stablehlo.multiply %a, %a : !x\n  %p = stablehlo.reverse %s, dims = [0] : !x")
    assert qdq.check(moved, patterns=[AbsOfPositive(2, hlo.MultiplyOp)]).verdicts[-1].status == "sampled"


def test_a_rare_fault_is_not_excused_by_the_producers():
    class OneWrongSum(MultiplyAdd):
        def rewrite(self, op, product, build):
            right = rescale(build, [Term.of(build, x) for x in op.inputs], element_of(op.result))
            a, b = (build.stored(operand).to(i32) for operand in op.inputs)
            return build.select((a * 256 + b).compare("EQ", 77 * 256 - 41), 0, right)

    (failure,) = qdq.check(MULTIPLY_ADD, patterns=[OneWrongSum()]).failures
    assert failure.counterexample.input == "arg0 = 77, arg1 = -41"


def test_rules_of_each_kind_that_never_fire_are_named():
    class NoLayer(GroupingRule):
        root = hlo.MultiplyOp

        def match(self, site):
            return Declined("not today")

        def rewrite(self, site, found, build):
            raise AssertionError

    class NoSine(Workaround):
        root = hlo.SineOp

        def rewrite(self, op, found, build):
            raise AssertionError

    target = Target("mine", patterns=(MultiplyAdd(),), grouping_rules=(NoLayer(),), workarounds=(NoSine(),))
    result = qdq.check(SILU, target=target, patterns=[with_benefit(FloatDot(), 10), Dense()])
    assert result.passed and result.never_fired == {
        "float-dot": "no stablehlo.dot_general was left for it; only a benefit above 10 is asked about float ops,"
        " and before grouping",
        "dense": "it declined stablehlo.uniform_quantize at <string>:8:8: it is no dense layer",
        "multiply-add": "no stablehlo.add was left for it",
        "no-layer": "it declined stablehlo.multiply at <string>:7:8: not today",
        "no-sine": "no stablehlo.sine was left for it",
    }
    assert "warning: dense never fired: it declined" in str(result)
    assert result.summary.endswith("0 failed; never fired: float-dot, dense, multiply-add, no-layer, no-sine")
    assert not qdq.check(SILU, target="iree-cpu", patterns=[Silu()]).never_fired


class CallsKernel(IntegerProduct):
    benefit = 30

    def multiply(self, product, lhs, rhs, padding, wide):
        result = product.result.type.with_element(wide)
        return lhs.build.make(hlo.CustomCallOp, [lhs, rhs], result, call_target_name="my_dot")


def test_a_kernel_is_checked_through_its_reference():
    def check(reference):
        return verdict_of(DENSE, CallsKernel(), references={"my_dot": reference})

    assert check(lambda a, b: a.astype(np.int32) @ b).status == "sampled"
    assert check(lambda a, b: (a @ b).astype(np.int32)).counterexample is not None
    with pytest.raises(qdq.Error, match="the reference for @my_dot gave an array of int8"):
        check(lambda a, b: a @ b)
    verdict = verdict_of(DENSE, CallsKernel())
    assert verdict.status == "failed" and "in the references of qdq.check" in verdict.detail


def test_an_elementwise_kernel_is_proved_in_one_file_or_two():
    class CallsSilu(Silu):
        def rewrite(self, op, x, build):
            return build.make(hlo.CustomCallOp, [build.stored(x)], build.stored(x).type, call_target_name="silu")

    def silu(stored):
        return (np.rint(Silu().function((stored - 3.0) * 0.05) / 0.05) + 3).astype(np.int8)

    assert verdict_of(SILU, CallsSilu(), references={"silu": silu}).status == "proved"
    assert qdq.check(SILU, qdq.lower(SILU, patterns=[CallsSilu()]), references={"silu": silu}).count("proved") == 1


def test_a_reference_for_a_call_in_the_source_takes_stored_integers():
    program = """
    !x = tensor<4x!quant.uniform<i8:f32, 0.25:3>>
    func.func @main(%a: !x) -> !x {
      %y = stablehlo.custom_call @flip(%a) : (!x) -> !x
      return %y : !x
    }"""

    class Flip(Lowering):
        root = hlo.CustomCallOp

        def rewrite(self, op, found, build):
            return build.stored(op.inputs[0]).apply(hlo.NotOp)

    assert verdict_of(program, Flip(), references={"flip": np.invert}).status == "sampled"
    assert verdict_of(program, Flip(), references={"flip": np.negative}).status == "failed"
    verdict = verdict_of(program, Flip())
    assert verdict.status == "skipped" and "register_reference('flip', ...)" in verdict.detail


def test_a_softmax_of_a_users_may_be_one_step_off_only_where_ours_may():
    program = """
    !x = tensor<2x8x!quant.uniform<i8:f32, 0.1>>
    !y = tensor<2x8x!quant.uniform<i8:f32, 0.00390625:-128>>
    !f = tensor<2x8xf32>
    func.func @main(%a: !x) -> !y {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %x = stablehlo.uniform_dequantize %a : (!x) -> !f
      %e = stablehlo.exponential %x : !f
      %s = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1]
        : (!f, tensor<f32>) -> tensor<2xf32>
      %b = stablehlo.broadcast_in_dim %s, dims = [0] : (tensor<2xf32>) -> !f
      %p = stablehlo.divide %e, %b : !f
      %y = stablehlo.uniform_quantize %p : (!f) -> !y
      return %y : !y
    }"""

    class CallsSoftmax(Lowering):
        root, benefit = hlo.UniformQuantizeOp, 30

        def rewrite(self, op, found, build):
            exponential = producer(producer(op.operand).lhs)
            x = build.stored(producer(exponential.operand).operand)
            return build.make(hlo.CustomCallOp, [x], x.type, call_target_name="softmax")

    def rounded_down(stored):
        powers = np.exp(stored * 0.1)
        return (np.floor(powers / powers.sum(1, keepdims=True) * 256).clip(0, 255) - 128).astype(np.int8)

    for integer_only, status in ((True, "sampled"), (False, "failed")):
        options = {"integer_only": integer_only, "references": {"softmax": rounded_down}}
        assert verdict_of(program, CallsSoftmax(), **options).status == status


NEGATE = """
!x = tensor<4x!quant.uniform<i8:f32, 0.1:3>>
func.func @main(%a: !x) -> !x {
  %y = stablehlo.negate %a : !x
  return %y : !x
}"""


class Negate(Lowering):
    root, benefit = hlo.NegateOp, 30

    def rewrite(self, op, found, build):
        return rescale(build, [Term.of(build, op.operand).times(-1)], element_of(op.result))


def test_a_convert_from_float_is_not_taken_to_saturate():
    class InFloat(Negate):
        def rewrite(self, op, found, build):
            return self.limit(build.stored(op.operand).to(f32) * -1.0 + 6.0).to(i8)

        def limit(self, steps):
            return steps

    class Clamped(InFloat):
        def limit(self, steps):
            return steps.clamp(-128, 127)

    verdict = verdict_of(NEGATE, InFloat())
    assert verdict.detail.endswith("so clamp before it") and verdict.counterexample.input == "arg0 = -122"
    assert verdict_of(NEGATE, Clamped()).status == "proved"


def test_a_pattern_cannot_look_through_an_earlier_match():
    class SkipsItsProducer(Lowering):
        root = hlo.AbsOp

        def rewrite(self, op, found, build):
            return build.stored(producer(op.operand).inputs[0])

    program = NEGATE.replace("return %y", "%z = stablehlo.abs %y : !x\n  return %z")
    patterns = [Negate(), SkipsItsProducer()]
    assert [verdict.name for verdict in qdq.check(program, patterns=patterns).failures] == ["stablehlo.abs"]
    assert "together with: negate (1)" in qdq.lower(program, patterns=patterns).explanation


def test_a_pattern_that_is_outranked_is_told_by_which():
    result = qdq.check(NEGATE, patterns=[with_benefit(Negate(), 5)])
    assert result.never_fired == {"negate": "signed-sum took stablehlo.negate at <string>:4:8 first"}


def test_a_pattern_whose_match_is_skipped_is_named():
    result = qdq.check(NEGATE.replace("4x", "100000x1000x"), patterns=[Negate()])
    assert result.summary == "1 skipped, 0 failed; not checked: negate"
    assert "over the checker's limit" in result.unchecked["negate"] and "warning: negate not checked" in str(result)


def test_a_grouping_rule_that_makes_no_fused_op_is_named():
    class DropsTheLayer(GroupingRule):
        root, benefit = hlo.MultiplyOp, 30

        def rewrite(self, site, found, build):
            return site.replace(producer(site.op.lhs).operand)

    result = qdq.check(SILU, patterns=[DropsTheLayer()])
    assert result.unchecked == {"drops-the-layer": "<string>:7:8: it made no fused op of stablehlo.multiply"}


@pytest.mark.parametrize("given", [None, Declined("too late")])
def test_a_rewrite_that_gives_no_value_is_an_error(given):
    class GivesUp(Negate):
        def rewrite(self, op, found, build):
            return given

    with pytest.raises(qdq.Error, match=f"gives-up gave {type(given).__name__} where a value is needed"):
        qdq.check(NEGATE, patterns=[GivesUp()])


def test_a_pattern_without_a_root_is_an_error():
    class Rootless(Lowering):
        rewrite = Negate.rewrite

    with pytest.raises(qdq.Error, match="rootless has no `root`"):
        qdq.check(NEGATE, patterns=[Rootless()])


QUARTERS = """!x = tensor<4x!quant.uniform<i8:f32, 0.25:3>>
!y = tensor<4x!quant.uniform<i8:f32, 0.5>>
!f = tensor<4xf32>
func.func @main(%x: !x) -> !y {
  BODY
  return %y : !y
}"""
FLOORS = {
    "quantized": QUARTERS.replace("BODY", "%y = stablehlo.floor %x : (!x) -> !y"),
    "qdq": QUARTERS.replace(
        "BODY",
        """%a = stablehlo.uniform_dequantize %x : (!x) -> !f
  %b = stablehlo.floor %a : !f
  %y = stablehlo.uniform_quantize %b : (!f) -> !y""",
    ),
}


class FloorOfQuarters(Lowering):
    root, benefit, takes_qdq_form = hlo.FloorOp, 30, True

    def __init__(self, error=0):
        self.error = error

    def match(self, op):
        return None if element_of(op.operand).scale == 0.25 else Declined("no quarters")

    def rewrite(self, op, found, build):
        quarters = Term.of(build, op.operand).centered() + self.error
        return rescale(build, [Term(quarters >> 2)], element_of(op.result))


@pytest.mark.parametrize("target", ["portable", "xla-cpu", "int32"])
@pytest.mark.parametrize("form", FLOORS)
def test_one_pattern_takes_an_op_in_either_form(form, target):
    checked = qdq.check(FLOORS[form], patterns=[FloorOfQuarters()], target=target)
    assert checked.count("proved") == len(checked.verdicts) == 1 and not checked.never_fired


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("i8:f32, 0.5", "i16:f32, 0.5", "no such op on these quantized types"),
        ("floor %a", "floor %a {my.note}", "has attributes"),
    ],
)
def test_an_op_in_qdq_form_that_is_no_quantized_op_is_declined(old, new, reason):
    checked = qdq.check(FLOORS["qdq"].replace(old, new), patterns=[FloorOfQuarters()], target="int32")
    assert reason in checked.never_fired["floor-of-quarters"]


@pytest.mark.parametrize("form", FLOORS)
def test_a_floor_that_is_wrong_only_on_whole_numbers_fails(form):
    assert verdict_of(FLOORS[form], FloorOfQuarters(error=-1)).status == "failed"


def test_a_comparison_that_is_wrong_only_on_equal_values_fails():
    program = """!a = tensor<4x!quant.uniform<i8:f32, 0.25>>
    !b = tensor<4x!quant.uniform<i8:f32, 0.5>>
    func.func @main(%a: !a, %b: !b) -> tensor<4xi1> {
      %y = stablehlo.compare LT, %a, %b : (!a, !b) -> tensor<4xi1>
      return %y : tensor<4xi1>
    }"""

    class Compares(Lowering):
        root, benefit = hlo.CompareOp, 30

        def __init__(self, direction):
            self.direction = direction

        def rewrite(self, op, found, build):
            return build.stored(op.lhs).to(i32).compare(self.direction, build.stored(op.rhs).to(i32) * 2)

    assert [verdict_of(program, Compares(direction)).status for direction in ("LT", "LE")] == ["proved", "failed"]
