"""`qdq-opt` with `qdq-lower{integer-only}` and some patterns of a user's."""

import sys

from qdq.commands.opt import parse_arguments
from qdq.commands.pass_runner import PassRunner
from qdq_dialect import stablehlo as hlo
from qdq_dialect.ir import element_of, producer
from qdq_passes.lowering import Term, rescale
from qdq_passes.pipelines.lower import Lower
from qdq_passes.rewriting import Declined, Lowering


class QuantizedNegate(Lowering):
    root, benefit = hlo.UniformQuantizeOp, 30

    def match(self, op):
        negate = producer(op.operand)
        return producer(negate.operand).operand if isinstance(negate, hlo.NegateOp) else Declined("it is no negate")

    def rewrite(self, op, x, build):
        return rescale(build, [Term.of(build, x).times(-1)], element_of(op.result))


class FloatAbs(Lowering):
    root, benefit = hlo.AbsOp, 30

    def rewrite(self, op, found, build):
        return abs(build.stored(op.operand))


class StoredMaximum(Lowering):
    root, benefit, takes_qdq_form = hlo.MaximumOp, 30, True

    def match(self, op):
        return None if op.lhs.type == op.rhs.type == op.result.type else Declined("its types differ")

    def rewrite(self, op, found, build):
        lhs, rhs = map(build.stored, op.inputs)
        return build.select(lhs.compare("LT", rhs), rhs, lhs)


if __name__ == "__main__":
    lower = Lower(integer_only=True, patterns=(QuantizedNegate(), FloatAbs(), StoredMaximum()))
    sys.exit(PassRunner([lower], parse_arguments(sys.argv[1:])).run())
