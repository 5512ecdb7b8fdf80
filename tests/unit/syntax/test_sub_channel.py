"""The limits of sub-channel types."""

import pytest

from qdq_dialect.core.errors import Error
from qdq_dialect.core.limits import MAX_RANK
from qdq_dialect.syntax import parse, parse_type, to_text


def dequantizing(sizes, parameters):
    return f"""!q = tensor<{sizes}x!quant.uniform<i8:f32:{parameters}>>
    func.func @main(%q: !q) {{
      %0 = quant.dcast %q : !q to tensor<{sizes}xf32>
      return
    }}"""


def test_the_greatest_rank_is_read_and_printed():
    printed = to_text(
        parse(dequantizing("x".join("1" * MAX_RANK), "{0:1}, " + "{" * MAX_RANK + "1.0" + "}" * MAX_RANK))
    )
    assert to_text(parse(printed)) == printed


@pytest.mark.parametrize(
    ("sizes", "parameters", "message", "at"),
    [
        ("2", "{0:1}, {}", "cannot be empty", "{}"),
        ("2", "{0:1}, {1.0, 2}", "expected a float", "2}"),
        ("3x1", "{0:1}, {{1.0}, {2.0}, {3.0, 4.0}}", "have shape [2], and those before them [1]", "{3.0"),
        ("2", "{0:1}, " + "{" * 5000, "levels deep", "{{{"),
        ("2", "{-1:1}, {1.0}", "dimension -1 of a block size is negative", "!quant"),
        ("2", "{0:0}, {1.0}", "dimension 0 may have one block size", "!quant"),
        ("2", "{0:1, 0:2}, {1.0}", "dimension 0 may have one block size", "!quant"),
        ("2", "{}, {1.0, 2.0}", "dimension 0 has no block size", "quant.dcast"),
        ("3", "{0:2}, {1.0, 2.0}", "cover 4 elements along dimension 0, not 3", "quant.dcast"),
        ("?", f"{{0:{2**62}}}, {{1.0, 2.0}}", "does not fit in 64 bits", "quant.dcast"),
    ],
    ids=lambda text: text[:20],
)
def test_an_odd_type_is_refused_at_its_fault(sizes, parameters, message, at):
    text = dequantizing(sizes, parameters)
    with pytest.raises(Error) as refusal:
        parse(text)
    assert message in refusal.value.message
    assert text.startswith(at, refusal.value.location.offset)


def test_a_message_gives_only_the_first_scales():
    type = parse_type("!quant.uniform<i8:f32:{0:1}, {" + ", ".join(["{0.5:3, 0.7}"] * 500) + "}>")
    error = Error(f"{type} is wrong")
    assert error.message.startswith("!quant.uniform<i8:f32:{0:1}, {{0.5:3, 0.7}, {0.5:3,")
    assert error.message.endswith("...> is wrong") and len(error.message) < 200
    assert str(error) == f"error: {error.message}"
