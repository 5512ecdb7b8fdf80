"""Turn a quantized model into plain StableHLO that computes in integers.

example:
  qdq lower model.mlir --target xla-cpu -o lowered.mlir
"""

import argparse

import qdq
from qdq.commands.options import add_lowering_options, add_output_options
from qdq.commands.process import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="in QDQ form or with quantized types; - for standard input")
    add_output_options(parser)
    add_lowering_options(parser)
    parser.add_argument("--strip-bits", type=int, metavar="N", help="first remove N-bit quantization of activations")
    parser.add_argument("--quantized-io", action="store_true", help="take and give stored integers in place of floats")
    parser.add_argument("--explain", action="store_true", help="say which pattern took each op, and why")


def main(options: argparse.Namespace) -> int:
    lowered = qdq.lower(
        options.model,
        target=options.target,
        integer_only=options.integer_only,
        strip_bits=options.strip_bits,
        quantized_io=options.quantized_io,
    )
    lowered.save(options.output, external_weights=options.external_weights)
    if options.explain and lowered.journal.decisions:
        say(lowered.explanation)
    say(lowered.summary)
    return 0
