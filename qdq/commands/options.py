"""Options that several commands share."""

import argparse

TARGETS = ("portable", "xla-cpu", "iree-cpu")


def add_lowering_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=TARGETS, default="portable", help="whose fastest forms to use")
    parser.add_argument(
        "--integer-only", action="store_true", help="use no float between the first quantize and the last dequantize"
    )
