"""The manual's examples run as they stand, its links lead somewhere, and its generated page is current."""

import re
import runpy

import pytest

from support.manual import BLOCK, ROOT, run_examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [page for page in PAGES if BLOCK.search(page.read_text()) and page.name != "pytorch.md"]  # see tests/pytorch
LISTING = re.compile(r"^```mlir\n(.*?)^```", re.DOTALL | re.MULTILINE)
PRINTED = {"commands.md": ["1 passed, 0 failed, 0 skipped", "100% of 512 multiply-accumulates"]}


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path, monkeypatch, capfd):
    run_examples(page, tmp_path, monkeypatch)
    printed = capfd.readouterr().out
    assert all(text in printed for text in PRINTED.get(page.name, ()))
    for listing in LISTING.findall(page.read_text()) if page.name == "architecture.md" else ():
        lines = (".*".join(map(re.escape, re.split(r" ?\.\.\. ?", line.strip()))) for line in listing.splitlines())
        assert re.search(r"(?s:.*?)".join(lines), printed), listing


def test_the_readme_shows_the_smallest_case_as_it_is(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    printed = command("qdq", "lower", "examples/smallest.mlir", "--explain").err
    readme = (ROOT / "README.md").read_text()
    assert (
        f"```mlir\n{(ROOT / 'examples' / 'smallest.mlir').read_text()}```" in readme
        and f"```text\n{printed}```" in readme
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_table_of_ops_is_what_the_patterns_give():
    assert (ROOT / "docs" / "ops.md").read_text() == runpy.run_path(str(ROOT / "docs" / "op_table.py"))["page"]()
