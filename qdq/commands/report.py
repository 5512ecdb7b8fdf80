"""Show where a quantized model loses accuracy, layer by layer.

example:
  qdq report model.mlir quantized.mlir --input samples.npz --html report.html

Layers are listed worst first. "own dB" is a layer's ratio of signal to quantization noise against the float layer on
the same inputs, and "accumulated dB" is that against the float model. Rows a1, a2, ... are activations that are
quantized outside any layer, such as an input.
"""

import argparse

import qdq
from qdq.commands.options import add_entry_option, add_lowering_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="FLOAT", help="the float model")
    parser.add_argument("quantized", metavar="QUANTIZED", help="the same model, quantized and not yet lowered")
    parser.add_argument("--input", required=True, metavar="SAMPLES", help="an .npz file, or a folder of them")
    parser.add_argument("--weights", metavar="FILE", help="the weights that `qdq quantize` was given")
    parser.add_argument("--html", metavar="FILE", help="also write one page with charts")
    add_entry_option(parser, "that the samples are for")
    add_lowering_options(parser)


def main(options: argparse.Namespace) -> int:
    report = qdq.report(
        options.model,
        options.quantized,
        options.input,
        weights=options.weights,
        target=options.target,
        integer_only=options.integer_only,
        entry=options.entry,
        progress=True,
    )
    if options.html:
        report.save_html(options.html)
    print(report)
    return 0
