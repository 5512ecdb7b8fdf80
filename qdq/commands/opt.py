"""Run passes on a StableHLO program, in the manner of mlir-opt.

examples:
  qdq-opt model.mlir -p 'qdq-lower{target=xla-cpu}' -o lowered.mlir
  qdq-opt --stablehlo-legalize-quant-to-math --explain < model.mlir

Each pass is also a flag, with its options as the value: --qdq-lower='target=iree-cpu integer-only'.
"""

from __future__ import annotations

import argparse

from qdq.commands.process import BAD_USAGE, Parser, run_as_process, say, tune_for_compiling
from qdq_passes.pipelines.parser import PipelineError, parse_pipeline
from qdq_passes.pipelines.registry import PASSES, options_of, pass_class

_SWITCHES = {
    ("--split-input-file",): "treat each part between '// -----' lines as a program of its own",
    ("--verify-diagnostics",): "hold errors and warnings to the program's expected-error and expected-warning comments",
    ("--verify-each",): "verify the program after each pass; the input is always verified",
    ("--explain",): "say which pattern took each op, and why each one above it declined",
    ("--print-op-generic", "--mlir-print-op-generic"): "print ops in the generic syntax",
    ("--print-debuginfo", "--mlir-print-debuginfo"): "print locations",
    ("--print-between-passes", "--mlir-print-ir-after-all"): "print the program on standard error after each pass",
    ("--time-passes", "--mlir-timing"): "print the time that each step took",
    ("--list-passes",): "list the passes and their options",
    ("--allow-unregistered-dialect",): "changes nothing: ops of other dialects always pass through",
}


def make_parser() -> Parser:
    parser = Parser(prog="qdq-opt", usage="%(prog)s [FILE] [-p PIPELINE] [-o FILE] [options]", description=__doc__)
    parser.add_argument("input", nargs="?", default="-", metavar="FILE", help="the program; standard input by default")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="standard output by default")
    parser.add_argument(
        "-p",
        "--passes",
        "--pass-pipeline",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="passes to run, as in 'inline,qdq-strip{bits=16}'",
    )
    for flags, help in _SWITCHES.items():
        parser.add_argument(*flags, action="store_true", help=help)
    parser.add_version()
    return parser


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = make_parser()
    return parser.parse([_respell(argument, parser.flags) for argument in arguments], (f"--{name}" for name in PASSES))


def _respell(argument: str, flags: list[str]) -> str:
    """`argument` as argparse takes it. mlir-opt also takes a pass as a flag, and a long flag with one dash."""
    flag, equals, value = argument.partition("=")
    name = flag.lstrip("-")
    if not flag.startswith("-") or len(name) < 2:
        return argument
    if name in PASSES:
        return f"--passes={name}{{{value}}}" if value else f"--passes={name}"
    is_short_flag_with_value = flag[:2] in flags and f"--{name}" not in flags  # as in -oout.mlir
    return argument if is_short_flag_with_value else f"--{name}{equals}{value}"


def list_passes() -> None:
    for name in PASSES:
        cls = pass_class(name)
        print(f"{name}\n    {(cls.__doc__ or '').strip().splitlines()[0]}")
        for key, option in options_of(cls).items():
            values = "true|false" if option.type is bool else "|".join(option.choices) or option.type.__name__.upper()
            default = "" if option.default is None else f" (default {str(option.default).lower()})"
            print(f"    {key}={values}{default}")


def run(arguments: list[str]) -> int:
    options = parse_arguments(arguments)
    if options.list_passes:
        list_passes()
        return 0
    try:
        passes = [found for pipeline in options.passes for found in parse_pipeline(pipeline)]
    except PipelineError as error:
        say(error)
        return BAD_USAGE
    from qdq.commands.pass_runner import PassRunner  # `--help` and bad usage need no NumPy or xDSL

    return PassRunner(passes, options).run()


def main() -> int:
    tune_for_compiling()
    return run_as_process(run)
