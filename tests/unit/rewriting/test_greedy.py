"""The greedy driver: what it visits, what it erases, and what it records."""

from qdq.explaining import explanation
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import Value, producer, walk
from qdq_dialect.syntax import parse
from qdq_passes.rewriting import Declined, Pattern, apply_patterns
from qdq_passes.rewriting.journal import Journal


class DropDoubleNegation(Pattern[hlo.NegateOp, Value]):
    root = hlo.NegateOp

    def match(self, op):
        inner = producer(op.operand)
        return inner.operand if isinstance(inner, hlo.NegateOp) else Declined("it stands alone")

    def rewrite(self, op, found, build):
        return found


class SineToNegation(Pattern[hlo.SineOp]):
    root = hlo.SineOp

    def rewrite(self, op, found, build):
        return -build.expr(op.operand)


class SineToAbs(SineToNegation):
    def rewrite(self, op, found, build):
        return abs(build.expr(op.operand))


def chain(*ops):
    lines = [f"%x{i + 1} = stablehlo.{op.format(f'%x{i}')} : (!t) -> !t" for i, op in enumerate(ops)]
    body = "\n".join(lines)
    return parse(f"!t = tensor<4xf32>\nfunc.func @main(%x0: !t) -> !t {{\n{body}\nreturn %x{len(ops)} : !t }}")


def mnemonics(module):
    return [op.mnemonic for op in walk(module.main)][1:-1]


def test_new_ops_and_their_users_are_visited_and_dead_ops_erased():
    module = chain("sine {}", "sine {}", "negate {}", "sine {}", "abs {}")
    assert apply_patterns(module, [DropDoubleNegation(), SineToNegation()])
    assert mnemonics(module) == ["abs"]
    assert not apply_patterns(module, [DropDoubleNegation(), SineToNegation()])


def test_the_higher_benefit_wins_and_then_the_first_listed():
    first, second, eager = chain("sine {}"), chain("sine {}"), SineToAbs()
    eager.benefit += 1
    apply_patterns(first, [SineToNegation(), SineToAbs()])
    apply_patterns(second, [SineToNegation(), eager])
    assert (mnemonics(first), mnemonics(second)) == (["negate"], ["abs"])


def test_an_unused_op_with_an_effect_stays():
    class ToZeros(SineToNegation):
        def rewrite(self, op, found, build):
            return build.expr(op.operand).like(0)

    module = chain("custom_call @log({}) {{has_side_effect = true}}", "abs {}", "sine {}")
    apply_patterns(module, [ToZeros()])
    assert mnemonics(module) == ["custom_call", "constant"]


def test_the_new_op_gets_the_location_and_attributes():
    module = chain('sine {} {{mhlo.sharding = "{{replicated}}"}}')
    apply_patterns(module, [SineToAbs()])
    (new,) = [op for op in walk(module) if isinstance(op, hlo.AbsOp)]
    assert (new.location.place, new.get("mhlo.sharding")) == ("<string>:3:7", "{replicated}")


def test_a_journal_has_one_entry_for_each_op_however_often_it_was_asked():
    module, journal = chain("sine {}", "abs {}", "negate {}"), Journal()
    apply_patterns(module, [DropDoubleNegation()], journal)
    apply_patterns(module, [DropDoubleNegation(), SineToAbs()], journal)
    assert list(explanation(journal)) == [
        "<string>:3:7: stablehlo.sine: sine-to-abs",
        "<string>:5:7: stablehlo.negate: left as it is",
        "  drop-double-negation declined: it stands alone",
    ]
