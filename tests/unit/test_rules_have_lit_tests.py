"""Each rule of `qdq_passes`, and each reason that one gives for declining, is checked in a lit test."""

import ast
import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

import qdq_passes

SOURCE = Path(qdq_passes.__file__).parent
LIT = Path(__file__).parents[1] / "lit"

# A FileCheck directive of any prefix, or an expected diagnostic. One that ends in -NOT shows nothing.
EXPECTATION = re.compile(r"//\s*(?:(?!RUN:)[A-Z][A-Z0-9_-]*(?<!-NOT):|expected-(?:error|warning))(.*)")
TAKE_A_REASON = ("Declined", "Unconvertible")
RETURNS_A_REASON = re.compile(r"_?(declines|why_\w+)")


@cache
def expectations() -> list[str]:
    return [line for file in LIT.rglob("*.mlir") for line in EXPECTATION.findall(file.read_text())]


@cache
def rule_names(folder: str) -> set[str]:
    """The name of each rule that `folder` defines, as `--explain` shows it."""
    modules = pkgutil.walk_packages([str(SOURCE / folder)], f"qdq_passes.{folder}.")
    return {
        cls.name
        for module in modules
        for cls in vars(import_module(module.name)).values()
        if inspect.isclass(cls) and cls.__module__ == module.name and is_concrete_rule(cls)
    }


def is_concrete_rule(cls: type) -> bool:
    """Whether a driver could apply `cls`. A base class lacks a root, or has an abstract method."""
    return all(hasattr(cls, member) for member in ("name", "root", "match")) and not inspect.isabstract(cls)


def reasons_in(source: str) -> set[tuple[str, ...]]:
    """The fixed parts of each string that is given to `Declined`, or that a `declines` or `why_...` returns."""
    expressions = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in TAKE_A_REASON:
            expressions += node.args
        elif isinstance(node, ast.FunctionDef) and RETURNS_A_REASON.fullmatch(node.name):
            expressions += [inner.value for inner in ast.walk(node) if isinstance(inner, ast.Return)]
    return {parts for expression in expressions for parts in literals(expression) if any(parts)}


def literals(node: ast.expr | None) -> Iterator[tuple[str, ...]]:
    """Each string literal that `node` may evaluate to, split at the fields of an f-string."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield (node.value,)
    elif isinstance(node, ast.JoinedStr):
        text = "".join(part.value if isinstance(part, ast.Constant) else "\0" for part in node.values)
        yield tuple(text.split("\0"))
    elif isinstance(node, ast.IfExp):
        yield from literals(node.body)
        yield from literals(node.orelse)
    elif isinstance(node, ast.BoolOp):
        for value in node.values:
            yield from literals(value)


@cache
def reasons(folder: str) -> set[tuple[str, ...]]:
    return {reason for file in (SOURCE / folder).rglob("*.py") for reason in reasons_in(file.read_text())}


def is_rule_expected(name: str) -> bool:
    """Whether a line has `name` where `--explain` and the errors put a rule, and not as part of another's name."""
    return is_expected(rf"(^|[:;}}]) +{re.escape(name)}( \(| declined|:|$|\{{\{{)")


def is_reason_expected(parts: tuple[str, ...]) -> bool:
    """Whether a line has these parts in order, and not as the start of a longer reason."""
    return is_expected(".*".join(map(re.escape, parts)) + r"(?! ?\w)")


def is_expected(pattern: str) -> bool:
    return any(map(re.compile(pattern).search, expectations()))


FOLDERS = sorted(path.parent.name for path in SOURCE.glob("*/__init__.py"))


@pytest.mark.parametrize("folder", [folder for folder in FOLDERS if rule_names(folder)])
def test_each_rule_is_expected(folder):
    missing = sorted(name for name in rule_names(folder) if not is_rule_expected(name))
    if missing:
        pytest.fail("\n".join(["no lit test expects these rules:", *missing]), pytrace=False)


@pytest.mark.parametrize("folder", [folder for folder in FOLDERS if reasons(folder)])
def test_each_reason_to_decline_is_expected(folder):
    missing = sorted("{}".join(parts) for parts in reasons(folder) if not is_reason_expected(parts))
    if missing:
        pytest.fail("\n".join(["no lit test expects these reasons:", *missing]), pytrace=False)


def test_rules_and_reasons_are_found_in_nested_folders():
    assert "transforms" in FOLDERS
    assert "drop-no-op" in rule_names("transforms")
    assert ("it is no identity",) in reasons("transforms")


def test_part_of_a_name_or_of_a_reason_does_not_count():
    assert is_rule_expected("drop-no-op") and not is_rule_expected("drop-no") and not is_rule_expected("no-op")
    assert is_reason_expected(("it is no identity",)) and not is_reason_expected(("it is no",))


def test_reasons_are_found_in_each_spelling():
    source = """
def match(op):
    return Declined("plain") if op.a else Declined(f"{op.b} is {op.c} wide" if op.d else op.message)
def why_not(op):
    return other(op, "no reason") or ("helped" if op.mode == "no reason" else None)
def describe(op):
    return "no reason"
"""
    assert reasons_in(source) == {("plain",), ("", " is ", " wide"), ("helped",)}


def test_only_lines_that_expect_something_count():
    lines = "// RUN: a\n// CHECK-NOT: b\n// A comment: c\n// WHY-NEXT: d\n// expected-error @+1 {{e}}"
    assert EXPECTATION.findall(lines) == [" d", " @+1 {{e}}"]
