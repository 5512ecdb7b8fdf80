"""The limits of recipes and chip descriptions."""

import io
import tomllib

import pytest

from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_SETTINGS_BYTES, MAX_SETTINGS_NESTING, MAX_SETTINGS_WORD
from qdq_dialect.core.settings import TEXT, Place, check_table, read_toml

MANY = 5000
REFUSED = {
    "dotted key": ("name" + ".a" * MANY + " = 1", "2:19: error: the recipe is nested more than 8 levels deep"),
    "quoted parts": ("name" + " . 'a'" * MANY + " = 1", "levels deep"),
    "header": ("[" + "a." * MANY + "a]", "levels deep"),
    "arrays": ("name = " + "[\n" * MANY, "10:1: error: the recipe is nested"),
    "inline tables": ("name = " + "{a = " * MANY, "levels deep"),
    "decimal": ("name = " + "9" * MANY, "2:8: error: a key or a number in a recipe may have at most 1,000 characters"),
    "hexadecimal": ("name = 0x" + "f" * MANY, "at most 1,000 characters"),
    "longest number": ("name = 0x" + "f" * (MAX_SETTINGS_WORD - 2), "2:1: error: recipe: 'name' must be some text"),
    "quoted key": ('"' + "a" * MANY + '" = 1', "2:1: error: recipe: unknown key 'aaa"),
    "long file": ("#" * MAX_SETTINGS_BYTES, "at most 16,777,216 bytes"),
}


def read(text):
    return read_toml(io.BytesIO(text.encode()), "file.toml", "recipe")


@pytest.mark.parametrize("case", REFUSED)
def test_a_huge_entry_is_refused_briefly_with_its_place(case):
    text, message = REFUSED[case]
    with pytest.raises(Error) as refusal:
        table, source = read(f"# the first line\n{text}\n")
        check_table(table, {"name": TEXT}, Place("recipe", source, (0, len(source.text))))
    assert message in str(refusal.value) and len(str(refusal.value)) < 600


@pytest.mark.parametrize("form", ["# {}", 'a = "\\"{}"', "a = '{}'", 'a = """\\"""\n{}""""', "a = '''\n{}\n'''"])
def test_strings_and_comments_may_hold_anything(form):
    deepest = "b" + ".b" * (MAX_SETTINGS_NESTING - 1) + " = " + "[" * MAX_SETTINGS_NESTING + "]" * MAX_SETTINGS_NESTING
    text = form.format("[{a." * 20 + "9" * MANY) + f"\n{deepest}\nc = {[0.5] * 20}"
    assert read(text)[0] == tomllib.loads(text)
