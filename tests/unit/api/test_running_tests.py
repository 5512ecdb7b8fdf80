"""`qdq test` passes, fails and skips what it should."""

import pytest

import qdq

T, TOKEN = "tensor<2xf32>", "!stablehlo.token"


def chunk(check, expected="[1.0, 0x7FC00000]"):
    return f"""func.func @case() {{
  %x = func.call @input() : () -> {T}
  %y = stablehlo.constant dense<{expected}> : {T}
  {check}
  func.return
}}
func.func private @input() -> {T} {{
  %x = stablehlo.constant dense<[1.0, 0x7FC00000]> : {T}
  func.return %x : {T}
}}
"""


def call(name, result="()"):
    return f"{'%r = ' * (result != '()')}stablehlo.custom_call @check.{name}(%x, %y) : ({T}, {T}) -> {result}"


@pytest.mark.parametrize(
    ("check", "near", "far"),
    [
        (f"check.expect_eq %x, %y : {T}", "1.0", "0x3F800001"),
        (f"check.expect_almost_eq %x, %y : {T}", "1.00009", "1.0002"),
        (f"check.expect_almost_eq %x, %y, tolerance = 0.5 : {T}", "1.4", "1.6"),
        (f"check.expect_close %x, %y, max_ulp_difference = 2 : {T}, {T}", "0x3F7FFFFE", "0x3F7FFFFD"),
        (f"check.expect_eq_const %y, dense<[1.0, 0x7FC00000]> : {T}", "1.0", "-1.0"),
        (f"check.expect_almost_eq_const %y, dense<[1.0, 0x7FC00000]> : {T}", "1.00009", "0x7F800000"),
        (call("expect_eq"), "1.0", "0x7FC00000"),
        (call("expect_close"), "0x3F800003", "0x3F800004"),
        (call("expect_almost_eq"), "1.0009", "1.002"),
        (call("eq", "tensor<i1>"), "1.00009", "1.0002"),
    ],
)
def test_each_check_has_its_tolerance(check, near, far):
    assert str(qdq.test(chunk(check, f"[{near}, 0x7FC00000]"))) == "1 passed, 0 failed, 0 skipped"
    assert str(qdq.test(chunk(check, f"[{far}, 0x7FC00000]"))) == "0 passed, 1 failed, 0 skipped"


def test_the_command_goes_on_after_a_failure(command, tmp_path):
    chunks = [
        chunk(call("expect_eq"), "[1.0, 2.0]"),
        chunk("%z = stablehlo.add %x"),
        chunk('"other.op"() : () -> ()'),
        chunk("other.op"),
        chunk(f'%t = stablehlo.after_all : {TOKEN}\n"stablehlo.outfeed"(%t) : ({TOKEN}) -> {TOKEN}'),
        chunk(call("expect_eq")),
    ]
    (tmp_path / "cases.mlir").write_text("// -----\n".join(chunks))
    status, out, _ = command("qdq", "test", tmp_path, tmp_path / "missing.mlir")
    assert status == 1 and out.endswith("1 passed, 3 failed, 3 skipped\n")
    assert "cases.mlir:4:3: error: check.expect_eq: 1 of 2 elements differ; the first is at [1]: nan against 2.0" in out
    assert "cannot run other.op" in out and "needs several processes" in out


def test_the_status(command, tmp_path):
    assert command("qdq", "test", tmp_path).status == 1
    (tmp_path / "case.mlir").write_text(chunk(call("expect_eq")))
    assert command("qdq", "test", tmp_path)[:2] == (0, "1 passed, 0 failed, 0 skipped\n")
