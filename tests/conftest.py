"""Fixtures for every test."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest

from qdq.commands import main, opt, process

# The tests already fill the cores, a process to each.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Run `qdq` or `qdq-opt` inside this process, which saves their start-up: `command("qdq", "lower", path)`."""

    def run(name, *arguments):
        status = process.guarded(lambda: {"qdq": main, "qdq-opt": opt}[name].run(list(map(str, arguments))))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def spawn():
    """Start `qdq` or `qdq-opt` as a process of its own, with pipes for its streams. Keywords go to `Popen`."""

    def start(name, *arguments, **settings):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([Path(sysconfig.get_path("scripts"), name), *arguments], **pipes | settings)

    return start


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"
