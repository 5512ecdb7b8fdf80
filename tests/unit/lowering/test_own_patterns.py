"""Users' patterns see the source ops, may match several, and rank among the grouping rules."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.fused import ChainOp, ContractOp
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import element_of, producer, quantized, users, walk
from qdq_dialect.verifier import verify
from qdq_passes.grouping import GroupingRule
from qdq_passes.lowering import IntegerProduct, Term, rescale
from qdq_passes.pipelines.legalize import LegalizeQuantToMath
from qdq_passes.rewriting import Declined, Lowering, LoweringError, Target
from qdq_passes.rewriting.journal import Journal
from support.own_patterns import DENSE, MULTIPLY_ADD, SILU, Dense, FloatDot, MultiplyAdd, Silu, with_benefit


def legalize(program, **options):
    module, journal = qdq.load(program), Journal()
    LegalizeQuantToMath(**options).run(module, journal)
    return module, journal


def lower(program, **options):
    lowered = qdq.lower(program, **options)
    return lowered.module, lowered.journal


def assert_same_values(program, lowered):
    verify(lowered)
    source, rng = qdq.load(program), np.random.default_rng(0)
    for _ in range(20):
        arguments = [rng.integers(-20, 20, [abs(size) for size in x.type.shape]) for x in source.main.block.args]
        expected, actual = (Interpreter(module).run("main", arguments) for module in (source, lowered))
        for want, got in zip(expected, actual, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5)


def taken(journal):
    return [(d.op.removeprefix("stablehlo."), d.pattern) for d in journal.decisions]


both_passes = pytest.mark.parametrize("run", [legalize, lower])
with_and_without_floats = pytest.mark.parametrize("integer_only", [False, True])
EXACT_ADD = MULTIPLY_ADD.replace("0.3:-5", "0.125:-5")  # no tie can go either way


@both_passes
@with_and_without_floats
@pytest.mark.parametrize(
    ("program", "pattern", "covered"),
    [
        (EXACT_ADD, MultiplyAdd, "multiply"),
        (EXACT_ADD.replace("<4x", "<?x"), MultiplyAdd, "multiply"),
        (SILU, Silu, "uniform_dequantize logistic multiply"),
        (DENSE.replace("0.3:-7", "0.31:-7"), Dense, "uniform_dequantize dot_general add"),
    ],
    ids=["typed", "dynamic", "silu", "dense"],
)
def test_a_match_of_several_ops_is_one_decision_and_leaves_nothing_dead(run, integer_only, program, pattern, covered):
    module, journal = run(program, patterns=[pattern()], integer_only=integer_only)
    assert_same_values(program, module)
    (decision,) = journal.decisions
    assert decision.pattern == pattern.name and not journal.float_ops
    assert [name.removeprefix("stablehlo.") for name in decision.covered] == covered.split()
    assert all(any(map(users, op.outputs)) for op in walk(module) if op.outputs)
    assert not (integer_only and "f32" in str(module))


@both_passes
def test_an_inner_value_with_another_user_is_still_computed(run):
    program = EXACT_ADD.replace("-> !y {", "-> (!y, !x) {").replace("return %y : !y", "return %y, %m : !y, !x")
    module, journal = run(program, patterns=[MultiplyAdd()])
    assert_same_values(program, module)
    assert taken(journal) == [("multiply", "centered-product"), ("add", "multiply-add")]


@both_passes
def test_a_float_that_another_user_needs_is_refused_only_without_floats(run):
    program = SILU.replace("-> !x {", "-> (!x, !f) {").replace("return %y : !x", "return %y, %s : !x, !f")
    module, journal = run(program, patterns=[Silu()])
    assert_same_values(program, module)
    assert journal.float_ops == ["stablehlo.logistic"]
    with pytest.raises(LoweringError, match=r"stablehlo\.logistic computes in f32") as caught:
        run(program, patterns=[Silu()], integer_only=True)
    assert len(caught.value.faults) == 1


@both_passes
def test_matches_in_a_row_and_in_a_loop(run):
    program = """
    !x = tensor<4x!quant.uniform<i8:f32, 0.25:3>>
    func.func @main(%a: !x, %b: !x) -> !x {
      %outer = stablehlo.multiply %a, %b : !x
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %r:2 = stablehlo.while(%i = %zero, %x = %a) : tensor<i32>, !x cond {
        %two = stablehlo.constant dense<2> : tensor<i32>
        %go = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %next = stablehlo.add %i, %one : tensor<i32>
        %y = stablehlo.add %outer, %x : !x
        %m = stablehlo.multiply %y, %b : !x
        %z = stablehlo.add %m, %y : !x
        stablehlo.return %next, %z : tensor<i32>, !x
      }
      return %r#1 : !x
    }"""
    module, journal = run(program, patterns=[MultiplyAdd()])
    assert_same_values(program, module)
    assert [pair for pair in taken(journal) if pair[0] != "while"] == [("add", "multiply-add")] * 2


class Watches(Lowering):
    root, benefit = (hlo.UniformQuantizeOp, hlo.ReverseOp), 99

    def __init__(self):
        self.seen = []

    def match(self, op):
        self.seen.append([x.mnemonic for x in (op, producer(op.operand), producer(producer(op.operand).inputs[0]))])
        return Declined("it only watches")

    def rewrite(self, op, found, build):
        raise AssertionError


@pytest.mark.parametrize(
    ("run", "options"), [(legalize, {}), (lower, {}), (lower, {"integer_only": True}), (lower, {"target": "xla-cpu"})]
)
def test_a_pattern_is_asked_once_about_each_source_op_and_changes_nothing_by_declining(run, options):
    program = SILU.replace("return %y", "%r = stablehlo.reverse %y, dims = [0] : !x\n  return %r")
    module, _ = run(program, patterns=[pattern := Watches()], **options)
    assert sorted(pattern.seen) == [
        ["reverse", "uniform_quantize", "multiply"],
        ["uniform_quantize", "multiply", "uniform_dequantize"],
    ]
    assert str(module) == str(run(program, **options)[0])


def test_the_reasons_for_an_op_that_was_grouped_are_explained():
    explanation = qdq.lower(SILU, patterns=[Watches()], integer_only=True).explanation
    assert "uniform_quantize: left to the shared rules\n  watches declined: it only watches" in explanation


@pytest.mark.parametrize(
    ("program", "pattern", "integer_only", "rival"),
    [(DENSE, FloatDot, False, 10), (DENSE, Dense, True, 10), (SILU, Silu, True, 15)],
    ids=["dot", "dense", "silu"],
)
def test_a_pattern_beats_just_the_grouping_rules_of_a_lower_benefit(program, pattern, integer_only, rival):
    for benefit in (rival, rival + 1):
        _, journal = lower(program, patterns=[with_benefit(pattern(), benefit)], integer_only=integer_only)
        assert any(d.pattern == pattern.name for d in journal.decisions) == (benefit > rival)


@both_passes
def test_a_float_dot_is_a_root(run):
    program = DENSE.replace("0.3:-7", "0.31:-7")
    module, journal = run(program, patterns=[FloatDot()])
    assert_same_values(program, module)
    assert [(d.op, d.macs) for d in journal.decisions if d.pattern == "float-dot"] == [("stablehlo.dot_general", 12)]
    assert all(d.form != "float" for d in journal.decisions)


def test_a_match_that_would_leave_a_float_gives_way_to_grouping():
    lowered = qdq.lower(DENSE, patterns=[FloatDot()], integer_only=True)
    assert str(lowered) == str(qdq.lower(DENSE, integer_only=True))
    assert "float-dot declined: its replacement gives a float that is not a result" in lowered.explanation


def test_the_summary_counts_a_covered_dot_as_integer_work():
    lowered = qdq.lower(DENSE, patterns=[Dense()], integer_only=True)
    assert lowered.summary.splitlines() == [
        "In integers: 1 of 1 quantized op, 100% of 12 multiply-accumulates.",
        "Nothing fell back to float.",
    ]
    assert "  accumulator: i32\n  rescale: multiplier " in lowered.explanation
    assert pickle.loads(pickle.dumps(lowered.journal.decisions[0])).covered


class TakesTypesForGranted(Lowering):
    root, benefit = hlo.MultiplyOp, 30

    def rewrite(self, op, found, build):
        a, b = (Term.of(build, x) for x in op.inputs)
        product = Term(a.centered() * b.centered(), quantized(op.lhs).scale * quantized(op.rhs).scale)
        return rescale(build, [product], element_of(op.result))


def test_a_pattern_for_quantized_ops_declines_a_float_one_and_takes_it_once_it_is_grouped():
    program = SILU.replace("%d, %s", "%d, %d")
    module, journal = lower(program, patterns=[TakesTypesForGranted()])
    assert taken(journal) == [("multiply", "takes-types-for-granted")]
    assert qdq.check(program, module).passed
    with pytest.warns(qdq.QdqWarning, match="never fired, and on an op without quantized types it raised Attribute"):
        assert str(qdq.lower(SILU, patterns=[TakesTypesForGranted()])) == str(qdq.lower(SILU))


@both_passes
def test_a_pattern_for_contractions_sees_the_producers_of_a_typed_dot(run):
    program = """
    !x = tensor<2x2x!quant.uniform<i8:f32, 0.5>>
    !y = tensor<2x2x!quant.uniform<i32:f32, 0.25>>
    func.func @main(%a: !x, %b: !x) -> !y {
      %t = stablehlo.transpose %b, dims = [1, 0] : (!x) -> !x
      %y = stablehlo.dot_general %a, %t, contracting_dims = [1] x [0] : (!x, !x) -> !y
      return %y : !y
    }"""

    class Transposed(Lowering):
        root = ContractOp

        def rewrite(self, op, found, build):
            lhs, rhs = build.stored(op.inputs[0]), build.stored(producer(op.inputs[1]).operand)
            dimensions = op.product.dimensions._replace(rhs_contracting_dimensions=(1,))
            return build.dot(lhs, rhs, dimensions, op.output.type.stored)

    module, journal = run(program, patterns=[Transposed()])
    assert_same_values(program, module)
    assert taken(journal) == [("dot_general", "transposed")] and "transpose" not in str(module)


def test_a_subclass_of_the_integer_product_lowers_as_it_does():
    class Mine(IntegerProduct):
        pass

    for integer_only in (False, True):
        mine, ours = (qdq.lower(DENSE, patterns=p, integer_only=integer_only) for p in ([Mine()], []))
        assert sorted(op.name for op in walk(mine.module)) == sorted(op.name for op in walk(ours.module))
        assert mine.explanation.partition("mine")[2] == ours.explanation.partition("integer-product")[2] != ""


@both_passes
def test_a_rewrite_may_keep_or_move_the_regions_of_its_root(run):
    program = """
    !x = tensor<4x!quant.uniform<i8:f32, 0.5>>
    !s = tensor<!quant.uniform<i8:f32, 0.5>>
    func.func @main(%a: !x, %b: !s) -> !s {
      %y = stablehlo.reduce(%a init: %b) applies stablehlo.maximum across dimensions = [0] : (!x, !s) -> !s
      return %y : !s
    }"""

    class Keeps(Lowering):
        root = hlo.ReduceOp

        def regions(self, op):
            return None

        def rewrite(self, op, found, build):
            operands = [build.stored(x) for x in op.inputs]
            return build.like(op, operands, [operands[1].type], self.regions(op)).outputs

    class Moves(Keeps):
        def regions(self, op):
            regions, op.regions = op.regions, ()
            return regions

    for pattern in (Keeps(), Moves()):
        assert_same_values(program, run(program, patterns=[pattern])[0])
        assert qdq.check(program, patterns=[pattern]).count("sampled") == 1


def test_a_pattern_that_reads_below_its_root_is_an_error():
    class LooksDown(Lowering):
        root = hlo.MultiplyOp

        def rewrite(self, op, found, build):
            return build.stored(users(op.result)[0].result)

    with pytest.raises(qdq.Error, match="5:8: error: pattern looks-down uses a value that is not defined above its"):
        qdq.lower(MULTIPLY_ADD, patterns=[LooksDown()])


class SiluTable(GroupingRule):
    root = hlo.MultiplyOp

    def match(self, site):
        return site.op.lhs if isinstance(producer(site.op.rhs), hlo.LogisticOp) else Declined("it is no SiLU")

    def rewrite(self, site, x, build):
        return site.fuse(ChainOp, [x])


def test_a_grouping_rule_fuses_a_layer():
    module, journal = lower(SILU, target=Target("mine", grouping_rules=(SiluTable(),)))
    assert_same_values(SILU, module)
    assert [d.pattern for d in journal.decisions] == ["chain-table"]


@pytest.mark.parametrize(
    ("kind", "count", "message"),
    [(ChainOp, 0, "reads a value that is not among its inputs"), (ContractOp, 1, "it takes lhs, rhs")],
)
def test_a_wrong_layer_is_an_error(kind, count, message):
    class Wrong(SiluTable):
        def rewrite(self, site, x, build):
            return site.fuse(kind, [x] * count)

    with pytest.raises(qdq.Error, match=message):
        qdq.lower(SILU, patterns=[Wrong()])


def test_other_runs_do_not_load_this():
    code = f"import sys, qdq; qdq.lower({SILU!r}, target='xla-cpu'); sys.exit('qdq_passes.lowering.own' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


ABS = """!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
func.func @main(%x: !q) -> !q {
  %y = stablehlo.abs %x : !q
  return %y : !q
}"""


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        (lambda x, build: build.make(hlo.AddOp, [x, x.reshape([2, 2])], x.type), "pattern wrong made an invalid op"),
        (lambda x, build: build.make(hlo.ReverseOp, [x], x.type, dims=[0]), "pattern wrong made an invalid op"),
        (lambda x, build: x * 0.125, "a tensor of i8 cannot take a fraction"),
        (lambda x, build: x + np.array([1.0, 2.0, 3.0, 4.5]), "a tensor of i8 cannot take a fraction"),
    ],
)
def test_a_slip_in_a_replacement_is_an_error(replace, message):
    class Wrong(Lowering):
        root = hlo.AbsOp

        def rewrite(self, op, found, build):
            return replace(build.stored(op.operand), build)

    with pytest.raises(qdq.Error, match=f"3:8: .*{message}"):
        qdq.lower(ABS, patterns=[Wrong()])


def test_a_root_must_be_a_class():
    class ByName(MultiplyAdd):
        root = "stablehlo.abs"

    with pytest.raises(qdq.Error, match=r"by-name has the `root` 'stablehlo\.abs'; set it to the class"):
        qdq.lower(ABS, patterns=[ByName()])
