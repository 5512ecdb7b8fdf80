"""The lit tests show the form of each pass's output. Here upstream verifies it, and the pass is run on it again."""

from pathlib import Path

import pytest

from support.graph import transform

LIT = Path(__file__).parents[2] / "lit"
GRAPH_PASSES = (
    "inline",
    "qdq-decompose-attention",
    "qdq-expand-tan",
    "qdq-fold",
    "qdq-import",
    "qdq-mark-shape-subgraphs",
    "qdq-sink-dequantize",
    "qdq-strip",
)


@pytest.mark.filterwarnings("ignore::qdq_dialect.errors.QdqWarning")
@pytest.mark.parametrize("name", GRAPH_PASSES)
def test_the_output_is_valid_and_final(name):
    programs = [chunk for file in sorted((LIT / name).glob("*.mlir")) for chunk in file.read_text().split("// -----")]
    assert programs
    for program in programs:
        assert "func.func" in transform(program, name)
