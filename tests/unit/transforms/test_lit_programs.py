"""The lit tests show the form of each pass's output. Here upstream verifies it, and the pass is run on it again."""

import re
from pathlib import Path

import pytest

from support.graph import transform

FILES = sorted((Path(__file__).parents[2] / "lit" / "graph").glob("*.mlir"))


@pytest.mark.filterwarnings("ignore::qdq_dialect.errors.QdqWarning")
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_output_is_valid_and_final(file):
    text = file.read_text()
    pipeline = re.search(r"RUN: .* -p (\S+)", text)[1]
    for chunk in text.split("// -----"):
        assert "func.func" in transform(chunk, pipeline)
