"""The examples of docs/commands.md run as they stand."""

import os
import re
import subprocess
import sysconfig

import pytest


@pytest.fixture
def blocks(examples, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(examples)
    monkeypatch.chdir(tmp_path)
    page = (examples.parent / "docs" / "commands.md").read_text()
    return lambda language: "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE))


def test_the_shell_examples(blocks, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    done = subprocess.run(["sh", "-ec", blocks("sh")], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "1 passed, 0 failed, 0 skipped" in done.stdout


def test_the_python_example(blocks, capsys):
    exec(blocks("python"), {})
    assert "100% of 512 multiply-accumulates" in capsys.readouterr().out
