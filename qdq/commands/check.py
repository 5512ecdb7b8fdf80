"""Hold a lowering, ours or another compiler's, to the numerical contract.

example:
  qdq check model.mlir --target xla-cpu
  qdq check model.mlir lowered.mlir

With one file, each quantized op or layer is lowered by itself. An elementwise one whose inputs total at most 16 bits is
proved on every input, and the rest are tried on random inputs and the corners. With two files whole functions are
compared: by the contract if they round once, and by their SQNR if they are deeper.
"""

import argparse

import qdq
from qdq.backend_names import CHECKED_BACKENDS
from qdq.commands.options import add_entry_option, add_lowering_options
from qdq.commands.process import FAILED, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="in QDQ form or with quantized types; - for standard input")
    parser.add_argument("lowered", metavar="LOWERED", nargs="?", help="any compiler's lowering of MODEL")
    add_lowering_options(parser)
    parser.add_argument(
        "--backend", choices=CHECKED_BACKENDS, default="numpy", help="native checks the kernels of xla-native"
    )
    parser.add_argument("--input", metavar="SAMPLES", help="with LOWERED, compare on these in place of random inputs")
    add_entry_option(parser, "to check; all by default")
    parser.add_argument(
        "--min-sqnr", type=float, metavar="DB", help="a deeper function fails below this; 10 by default"
    )
    parser.add_argument("--seed", type=_natural, default=0, metavar="N", help="for the random inputs")
    parser.add_argument("-q", "--quiet", action="store_true", help="list only the failures")


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number that is not negative, not '{text}'")
    return int(text)


def main(options: argparse.Namespace) -> int:
    result = qdq.check(
        options.model,
        options.lowered,
        target=options.target,
        integer_only=options.integer_only,
        samples=options.input,
        seed=options.seed,
        entry=options.entry,
        progress=True,
        backend=options.backend,
        **({} if options.min_sqnr is None else {"min_sqnr": options.min_sqnr}),
    )
    for verdict in result.verdicts:
        if verdict.status == "failed":
            say(verdict)
        elif not options.quiet:
            print(verdict, flush=True)
    for warning in result.warnings:
        say(warning)
    print(result.summary)
    return 0 if result.passed else FAILED
