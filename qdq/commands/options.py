"""Options that several commands share."""

import argparse

from qdq_passes.targets.names import PORTABLE, TARGET_NAMES

TARGETS = TARGET_NAMES


def add_lowering_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=TARGETS, default=PORTABLE, help="whose fastest forms to use")
    parser.add_argument(
        "--integer-only", action="store_true", help="use no float between the first quantize and the last dequantize"
    )
