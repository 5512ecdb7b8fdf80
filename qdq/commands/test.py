"""Run programs that carry check.* expectations.

example:
  qdq test add.mlir more_tests/

Each function without arguments in each `// -----` chunk is a test. One with ops from outside the specification, or
one that needs several processes, is skipped.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

import qdq
from qdq.commands.process import FAILED, say

if TYPE_CHECKING:
    from qdq.api.test import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a program, or a folder of them")
    parser.add_argument("-v", "--verbose", action="store_true", help="also list the tests that pass")


def main(options: argparse.Namespace) -> int:
    def show(outcome: Outcome) -> None:
        if options.verbose or outcome.status != "passed":
            print(outcome, flush=True)

    result = qdq.test(*options.files, on_outcome=show)
    if not result.outcomes:
        say("error: found no function without arguments to run")
    print(result)
    return 0 if result.outcomes and result.passed else FAILED
