"""Run a model on the interpreter, XLA or IREE.

example:
  qdq run model.mlir --input samples.npz -o results.npz

SAMPLES is an .npz whose arrays arg0, arg1, ... have the sample as leading axis, an .npy for a single argument, or a
folder of such files with one sample each. A quantized argument or result is its stored integers.
"""

import argparse

import qdq
from qdq.commands.process import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="float, quantized or lowered; - for standard input")
    parser.add_argument("--input", metavar="SAMPLES", help="not needed if @main has no arguments")
    parser.add_argument("-o", "--output", metavar="FILE.npz", help="save result0, result1, ...; by default, print them")
    parser.add_argument("--backend", choices=("numpy", "xla", "iree"), default="numpy", help="numpy is the interpreter")
    parser.add_argument("--time", action="store_true", help="also measure the latency of one sample")


def main(options: argparse.Namespace) -> int:
    results = qdq.run(options.model, options.input, backend=options.backend, timed=options.time, progress=True)
    if options.output:
        results.save(options.output)
    for name, array in results.items():
        title = f"{name}: {array.dtype}{list(array.shape)}"
        if options.output:
            say(title)
        else:
            print(title if options.time else f"{title}\n{array}")
    if results.latency:
        (say if options.output == "-" else print)(f"{options.backend}: {results.latency}")
    return 0
