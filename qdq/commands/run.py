"""Run a model on the interpreter, XLA, XLA with native kernels, or IREE.

example:
  qdq run model.mlir --input samples.npz -o results.npz
  qdq run quantized.mlir --input samples.npz --time --backend native,xla --float model.mlir

SAMPLES is an .npz whose arrays arg0, arg1, ... have the sample as leading axis, an .npy for a single argument, or a
folder of such files with one sample each. A quantized argument or result is its stored integers.
"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

import qdq
from qdq.backend_names import BACKENDS
from qdq.commands.options import add_entry_option
from qdq.commands.process import say
from qdq_dialect.core.errors import Error
from qdq_dialect.core.suggestions import suggestion

if TYPE_CHECKING:
    from qdq.api.run import Latency


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="float, quantized or lowered; - for standard input")
    parser.add_argument("--input", metavar="SAMPLES", help="not needed if @main has no arguments")
    add_entry_option(parser, "to run")
    parser.add_argument("-o", "--output", metavar="FILE.npz", help="save result0, result1, ...; by default, print them")
    parser.add_argument(
        "--backend",
        type=_backends,
        action="append",
        metavar=f"{{{','.join(BACKENDS)}}}",
        help="numpy, the default, is the interpreter; --time takes several, and the results are the first one's",
    )
    parser.add_argument("--time", action="store_true", help="also measure the latency of one sample")
    parser.add_argument("--float", metavar="FLOAT", help="with --time, also time this model and give the gain over it")


def _backends(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in BACKENDS:
            raise argparse.ArgumentTypeError(f"invalid choice: '{name}'{suggestion(name, BACKENDS)}")
    return names


def main(options: argparse.Namespace) -> int:
    given = options.backend or [["numpy"]]
    first, *others = dict.fromkeys(name for names in (given if options.time else given[-1:]) for name in names)
    if not options.time and (others or options.float):
        raise Error("several back ends, and --float, are for --time")
    from qdq.frontends.loading import load_program  # `--help` needs no NumPy or xDSL

    model = load_program(options.model) if others else options.model  # standard input can be read only once
    source = load_program(options.float) if options.float else None
    results = qdq.run(model, options.input, backend=first, timed=options.time, progress=True, entry=options.entry)
    if options.output:
        results.save(options.output)
    for name, array in results.items():
        title = f"{name}: {array.dtype}{list(array.shape)}"
        if options.output:
            say(title)
        else:
            print(title if options.time else f"{title}\n{array}")
    if results.latency:
        from qdq.api.run import latency

        times = {first: results.latency} | {name: latency(model, options.input, name, options.entry) for name in others}
        of_float = {}
        if source is not None:
            plain = ["xla" if name == "native" else name for name in times]
            of_float = {name: latency(source, options.input, name, options.entry) for name in dict.fromkeys(plain)}
        for line in _lines(times, of_float):
            (say if options.output == "-" else print)(line)
    return 0


def _lines(times: dict[str, "Latency"], of_float: dict[str, "Latency"]) -> Iterator[str]:
    """A gain is over the float model at its fastest."""
    for name, time in of_float.items():
        yield f"float model on {name}: {time}"
    best = min(of_float, key=lambda name: of_float[name].median, default=None)
    for name, time in times.items():
        gain = "" if best is None else f", {of_float[best].median / time.median:.2f}x the float model on {best}"
        yield f"{name}: {time}{gain}"
