"""Random formulas, built as `Expr` and computed in NumPy side by side: the values agree, and the bounds hold."""

import operator

import numpy as np
import pytest

import qdq
from qdq_dialect.builtin.func import ReturnOp
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.core.scalars import i8, i16, i32, i64
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import erase, terminator, walk
from qdq_dialect.syntax import parse
from qdq_dialect.verifier import verify
from qdq_passes.rewriting import Builder

SHAPE = (4, 4)
BINARY = [
    *((function, function) for function in (operator.add, operator.sub, operator.mul, operator.and_, operator.or_)),
    (lambda x, y: x.maximum(y), np.maximum),
    (lambda x, y: x.minimum(y), np.minimum),
]


class Function:
    """A function of one `i8` tensor, whose results are the expressions that are built in it."""

    def __init__(self):
        self.module = parse("func.func @main(%x: tensor<4x4xi8>) { return }")
        self.end = terminator(self.module.main.body.block)
        self.build = Builder(self.end)
        self.argument = self.build.expr(self.module.main.body.block.args[0])

    def finish(self, expressions):
        self.build.op(ReturnOp, [x.value for x in expressions], ())
        erase(self.end)
        self.module.main.update_signature()
        verify(self.module)
        return [op.mnemonic for op in walk(self.module.main)][1:-1]


def random_step(rng, build, pairs):
    """One more op on some of `pairs`, each an expression with its value. Results may wrap, in both."""
    (x, a), (y, b) = (pairs[i] for i in rng.integers(len(pairs), size=2))
    y, b = y.to(x.element), b.astype(a.dtype)
    row = rng.integers(-9, 10, SHAPE[1]).astype(a.dtype)
    low, high = sorted(rng.integers(-120, 120, 2).tolist())
    bits, element = int(rng.integers(0, 8)), [i8, i16, i32, i64][rng.integers(4)]
    on_expr, on_array = BINARY[rng.integers(len(BINARY))]
    steps = [
        lambda: (on_expr(x, y), on_array(a, b)),
        lambda: (on_expr(x, row), on_array(a, row)),
        lambda: (on_expr(x, low), on_array(a, a.dtype.type(low))),
        lambda: (high - x, high - a),
        lambda: (x >> bits, a >> bits),
        lambda: (x << bits, a << bits),
        lambda: (-x, -a),
        lambda: (abs(x), abs(a)),
        lambda: (x.clamp(low, high), np.clip(a, low, high)),
        lambda: (x.to(element), a.astype(element.dtype)),
        lambda: (build.select(x.compare("LT", y), x, low), np.where(a < b, a, low)),
        lambda: (x.transpose([1, 0]).reverse([0]), a.T[::-1]),
        lambda: (x.reshape([2, 8]).transpose([1, 0]).reshape(SHAPE), a.reshape(2, 8).T.reshape(SHAPE)),
        lambda: (x.slice_along(0, 1, 4).pad(low, [0, 0], [1, 0]), np.vstack([a[1:], np.full_like(a[:1], low)])),
        lambda: (build.concatenate([x, y], 1).slice_along(1, 0, 8, 2), np.hstack([a, b])[:, ::2]),
        lambda: (x.sum([0], i64).broadcast(SHAPE, [1]), np.broadcast_to(a.sum(0, np.int64), SHAPE)),
    ]
    return steps[rng.integers(len(steps))]()


@pytest.mark.parametrize("seed", range(100))
def test_values_are_numpys_and_lie_within_the_bounds(seed):
    rng, function = np.random.default_rng(seed), Function()
    data, weights = (rng.choice([-128, 127, *rng.integers(-128, 128, 4)], SHAPE).astype(np.int8) for _ in range(2))
    pairs = [(function.argument, data), (function.build.constant(weights, i8), weights)]
    for _ in range(30):
        pairs.append(random_step(rng, function.build, pairs))
    function.finish([x for x, _ in pairs])
    results = Interpreter(function.module).run("main", [data])
    for (x, want), got in zip(pairs, results, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
        assert x.bounds[0] <= want.min() and want.max() <= x.bounds[1]


def test_a_clamp_is_left_out_only_if_it_cannot_bind():
    function = Function()
    doubled = function.argument.to(i32) * 2
    assert doubled.clamp(-256, 254) is doubled
    assert function.finish([doubled.clamp(-256, 253)])[-1] == "clamp"


def test_constants_that_are_added_in_turn_become_one():
    function = Function()
    assert function.finish([function.argument + 3 - 1 + 5]) == ["constant", "add"]


def test_work_on_a_constant_is_done_at_compile_time():
    function = Function()
    weights = function.build.constant(np.arange(16).reshape(SHAPE), i8)
    assert function.finish([(weights.to(i32) - 3).transpose([1, 0]).sum([1])]) == ["constant"]


def test_a_tensor_past_the_limit_on_ranks_is_an_error():
    with pytest.raises(qdq.Error, match=f"would need {MAX_RANK + 1} dimensions"):
        Function().argument.reshape((16,) + (1,) * MAX_RANK)
