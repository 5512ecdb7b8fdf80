"""Run passes on a StableHLO program, in the manner of mlir-opt.

examples:
  qdq-opt model.mlir -p 'qdq-lower{target=xla-cpu}' -o lowered.mlir
  qdq-opt --stablehlo-legalize-quant-to-math --explain < model.mlir

Each pass is also a flag, with its options as the value: --qdq-lower='target=iree-cpu integer-only'.
A switch may have a value, as in --verify-each=false: true, false, 1 or 0.
"""

from __future__ import annotations

import argparse

from qdq.commands.options import add_load_option, add_output_options, load_plugins
from qdq.commands.process import BAD_USAGE, Parser, run_as_process, say, tune_for_compiling
from qdq_passes.pipelines.parser import PipelineError, parse_pipeline, spell_value
from qdq_passes.pipelines.registry import BOOLEANS, UnknownPassError, options_of, pass_class, pass_names

_SWITCHES = {
    ("--split-input-file",): "treat each part between '// -----' lines as a program of its own",
    ("--verify-diagnostics",): "hold diagnostics to the expected-error, -warning, -remark and -note comments",
    ("--verify-each",): "verify the program after each pass (the default); the input is always verified",
    ("--explain",): "say which pattern took each op, and why each one above it declined",
    ("--print-op-generic", "--mlir-print-op-generic"): "print ops in the generic syntax",
    ("--print-debuginfo", "--mlir-print-debuginfo"): "print locations",
    ("--print-between-passes",): "print the program on standard error after each pass",
    ("--mlir-print-ir-before-all",): "print the program before each pass, under mlir-opt's header",
    ("--mlir-print-ir-after-all",): "print the program after each pass, under mlir-opt's header",
    ("--mlir-print-ir-after-change",): "of the passes to print after, leave out those that changed nothing",
    ("--mlir-print-ir-after-failure",): "print the program only after a pass that failed",
    ("--time-passes", "--mlir-timing"): "print the time that each step took",
    ("--list-passes",): "list the passes and their options",
    ("--allow-unregistered-dialect",): "changes nothing: ops of other dialects always pass through",
    ("--mlir-print-ir-module-scope",): "changes nothing: the whole module is always printed",
    ("--mlir-disable-threading",): "changes nothing: passes run on one thread",
}
_SWITCH_NAMES = {flag: flags[0][2:].replace("-", "_") for flags in _SWITCHES for flag in flags}
_DIAGNOSTIC_LEVELS = {"all": True, "only-expected": "only-expected"}


def make_parser() -> Parser:
    parser = Parser(prog="qdq-opt", usage="%(prog)s [FILE] [-p PIPELINE] [-o FILE] [options]", description=__doc__)
    parser.add_argument("input", nargs="?", default="-", metavar="FILE", help="the program; standard input by default")
    add_output_options(parser)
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
    parser.set_defaults(verify_each=True)
    for when in ("before", "after"):
        parser.add_argument(
            f"--mlir-print-ir-{when}",
            action="extend",
            type=_pass_names,
            default=[],
            metavar="PASSES",
            help=f"print the program {when} these passes",
        )
    add_load_option(parser)
    parser.add_version()
    return parser


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = make_parser()
    end = arguments.index("--") if "--" in arguments else len(arguments)
    switches, others = {}, []
    for argument in (_respell(argument, parser.flags) for argument in arguments[:end]):
        flag, equals, text = argument.partition("=")
        if flag in _SWITCH_NAMES:  # argparse has no flag whose value can only follow an equals sign
            switches[_SWITCH_NAMES[flag]] = _switch_value(parser, flag, text) if equals else True
        else:
            others.append(argument)
    options = parser.parse([*others, *arguments[end:]], (f"--{name}" for name in pass_names()))
    vars(options).update(switches)
    return options


def _switch_value(parser: Parser, flag: str, text: str) -> object:
    values = {**BOOLEANS, **(_DIAGNOSTIC_LEVELS if flag == "--verify-diagnostics" else {})}
    if text.lower() not in values:
        parser.error(f"'{text}' is not a value of '{flag}'; expected one of {', '.join(values)}")
    return values[text.lower()]


def _pass_names(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        try:
            pass_class(name)
        except UnknownPassError as error:
            raise argparse.ArgumentTypeError(error.message) from None
    return names


def _respell(argument: str, flags: list[str]) -> str:
    """`argument` as argparse takes it. mlir-opt also takes a pass as a flag, and a long flag with one dash."""
    flag, equals, value = argument.partition("=")
    name = flag.lstrip("-")
    if not flag.startswith("-") or len(name) < 2:
        return argument
    if name in pass_names():
        return f"--passes={name}{{{value}}}" if value else f"--passes={name}"
    is_short_flag_with_value = flag[:2] in flags and f"--{name}" not in flags  # as in -oout.mlir
    return argument if is_short_flag_with_value else f"--{name}{equals}{value}"


def list_passes() -> None:
    for name in pass_names():
        cls = pass_class(name)
        print(name, *(cls.__doc__ or "").strip().splitlines()[:1], sep="\n    ")
        for key, option in options_of(cls).items():
            values = "true|false" if option.type is bool else "|".join(option.choices) or option.type.__name__.upper()
            default = "" if option.default in (None, ()) else f" (default {spell_value(option.default)})"
            print(f"    {key}={values}{',...' if option.is_list else ''}{default}")


def run(arguments: list[str]) -> int:
    load_plugins(arguments)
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
