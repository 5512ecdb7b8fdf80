"""Options that several commands share."""

import argparse
from contextlib import suppress

from qdq_passes.targets.names import PORTABLE, TARGET_NAMES, is_chip_file, target_names

TARGETS = TARGET_NAMES


def add_lowering_options(parser: argparse.ArgumentParser) -> None:
    add_target_option(parser, PORTABLE, "the back end or the chip to lower for")
    parser.add_argument(
        "--integer-only", action="store_true", help="use no float between the first quantize and the last dequantize"
    )


def add_target_option(parser: argparse.ArgumentParser, default: str | None, purpose: str) -> None:
    parser.add_argument("--target", choices=_Targets([*target_names(), "CHIP.toml"]), default=default, help=purpose)


class _Targets(list[str]):
    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or is_chip_file(str(name))


def add_output_options(parser: argparse.ArgumentParser) -> None:
    output = "standard output by default; a name that ends in .mlirbc gets MLIR bytecode"
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help=output)
    parser.add_argument(
        "--external-weights", action="store_true", help="write the weights to a .safetensors file beside the output"
    )


def add_entry_option(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--entry", metavar="NAME", help=f"of several public functions, the one {purpose}")


def add_load_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="MODULE",
        help="a Python module or file with passes, targets, patterns or ops of your own",
    )


def load_plugins(arguments: list[str]) -> None:
    """Act on each `--load`. It comes before the other options are read, since they may name what it brings."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--load", "-load", action="append", default=[])
    with suppress(argparse.ArgumentError):  # the command's own parser reports it
        for module in parser.parse_known_args(arguments)[0].load:
            from qdq_passes.pipelines.plugin_modules import load_plugin  # `--help` needs no NumPy or xDSL

            load_plugin(module)
