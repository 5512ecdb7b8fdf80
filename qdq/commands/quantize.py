"""Quantize a float model, calibrating on a few samples of its arguments.

example:
  qdq quantize model.mlir --calibration samples.npz -o quantized.mlir
"""

import argparse
import os

import qdq
from qdq.commands.options import add_entry_option, add_output_options, add_target_option
from qdq.commands.process import say
from qdq.io.files import require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="float StableHLO or a .pt2 file; - for standard input")
    add("--calibration", metavar="SAMPLES", help="an .npz of arg0, arg1, ... or a folder of one .npz a sample")
    add("--weights", metavar="FILE", help="the arguments that are weights: .npz, .safetensors, or a folder")
    add_entry_option(parser, "that the samples and the weights are for")
    add_output_options(parser)
    add(
        "--scheme",
        choices=("w8a8", "w8a16", "w4a8", "w8", "w4"),
        help="bits of weights and activations (default w8a8); w8 and w4 need no samples",
    )
    add("--dynamic", action="store_true", help="scale the activations of w8a8 or w4a8 at run time; needs no samples")
    add("--group-size", type=int, metavar="N", help="four-bit weights, and such activations, to a scale (default 32)")
    add("--symmetric", action="store_true", help="give activations no zero point")
    add("--integer-only", action="store_true", help="quantize between the layers too, for qdq lower --integer-only")
    add_target_option(parser, None, "the chip to keep to; it implies --integer-only")
    add(
        "--keep-float",
        action="append",
        metavar="PATTERN",
        help="leave alone the layers whose op name, source location or parameter path matches; may be repeated",
    )
    add(
        "--min-sqnr",
        type=float,
        metavar="DB",
        help="widen the most harmful layers until the outputs meet this; 0 widens none, not even to mend",
    )
    add(
        "--ranges",
        choices=("least-error", "min-max", "percentile"),
        help="how the range of an activation is chosen (default least-error)",
    )
    add("--no-smoothing", action="store_true", help="do not move the outliers of activations into the weights")
    add("--no-bias-correction", action="store_true", help="do not correct biases for the mean error")
    add("--recipe", metavar="FILE", help="TOML with options and rules for single layers; a flag overrides its option")
    add("--save-recipe", metavar="FILE", help="write what was chosen, as a recipe that repeats the run")


def main(options: argparse.Namespace) -> int:
    from qdq.io.saving import require_savable  # `--help` does not wait for these
    from qdq.quantizer.recipes.saving import write_recipe

    require_savable(options.output, options.external_weights)
    if options.save_recipe is not None:
        if os.path.realpath(options.save_recipe) == os.path.realpath(options.output):
            raise qdq.Error("--save-recipe and --output name the same file")
        require_writable(options.save_recipe)
    # A flag that is absent is passed as `None`, which leaves the option to the recipe.
    quantized = qdq.quantize(
        options.model,
        options.calibration,
        weights=options.weights,
        scheme=options.scheme,
        symmetric=options.symmetric or None,
        integer_only=options.integer_only or None,
        keep_float=options.keep_float,
        min_sqnr=options.min_sqnr,
        ranges=options.ranges,
        smoothing=False if options.no_smoothing else None,
        bias_correction=False if options.no_bias_correction else None,
        dynamic=options.dynamic or None,
        group_size=options.group_size,
        target=options.target,
        entry=options.entry,
        recipe=options.recipe,
    )
    quantized.save(options.output, external_weights=options.external_weights)
    say(quantized.summary)
    if options.save_recipe is not None:
        write_recipe(quantized.recipe, options.save_recipe)
    return 0
