"""The names that people rely on. Changing one here means changing it for them."""

import inspect
from importlib import import_module
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

import pytest

import qdq
from qdq.commands import main, opt
from qdq.commands.options import TARGETS
from qdq_passes.lowering import targets
from qdq_passes.pipeline import PASSES, options_of, pass_class

FUNCTIONS = {
    "check": "program lowered * target integer_only patterns references samples min_sqnr seed progress backend entry",
    "load": "program",
    "lower": "program * target integer_only strip_bits quantized_io patterns",
    "quantize": "program calibration * params weights scheme symmetric integer_only keep_float min_sqnr ranges"
    " smoothing bias_correction metric metric_goal recipe dynamic group_size target entry save_recipe progress",
    "report": "model quantized samples * params weights target integer_only progress entry",
    "run": "program samples * backend timed progress entry",
    "test": "programs * on_outcome",
    "to_jax": "program * entry",
    "to_torch": "program * entry",
}
FOR_EXTENDING = {
    "qdq_dialect.dialects": "CHLO Fused Quant StableHLO register to_xdsl",
    "qdq_dialect.fused": "BlockContractOp BlockDequantizeOp BlockOp BlockQuantizeOp Blocks "
    "ChainOp Condition ContractOp Epilogue EpilogueOp FusedOp Mask MixedOp NormOp PoolOp "
    "SoftmaxOp SumOp",
    "qdq_dialect.interpreter": "ExpectationError Interpreter RunError UnsupportedError can_evaluate dequantize "
    "evaluate is_elementwise quantize register_reference run_elementwise run_region tensors_in",
    "qdq_dialect.ir": "Op Value element_of producer quantized shape_of type_of users walk",
    "qdq_dialect.quant": "QuantizedType",
    "qdq_dialect.syntax": "parse parse_attribute parse_type to_text write",
    "qdq_passes.grouping": "Ending GroupingRule Site Worklist",
    "qdq_passes.lowering": "ChipProduct IntegerProduct Term rescale",
    "qdq_passes.rewriting": "Benefit Builder Chip ConversionBuilder Declined Expr Lowering LoweringError Pass "
    "Pattern Replacement Target apply_patterns convert",
}
SHORT_PATHS = {
    "errors": ("core.errors", "Error Note ParseError QdqRemark QdqWarning VerifyError diagnostic"),
    "scalars": ("core.scalars", "FLOATS Array ScalarType bf16 f16 f32 f64 i1 i8 i16 i32 i64 ui8 ui16 ui32 ui64"),
    "types": (
        "builtin.types",
        "DYNAMIC TOKEN Element FunctionType OpaqueType Shape TensorType TokenType TupleType Type spell_types",
    ),
}
FLAGS = {
    "quantize": "--calibration --weights -o --output --scheme --symmetric --integer-only --keep-float --min-sqnr"
    " --ranges --no-smoothing --no-bias-correction --recipe --save-recipe --dynamic --group-size --target --entry"
    " --external-weights",
    "lower": "-o --output --target --integer-only --strip-bits --quantized-io --explain --external-weights",
    "run": "--input -o --output --backend --time --float --entry",
    "check": "--target --integer-only --backend --input --min-sqnr --seed -q --quiet --entry",
    "report": "--input --weights --html --target --integer-only --entry",
    "test": "-v --verbose",
}
OPT_FLAGS = (
    "-o --output -p --passes --pass-pipeline --split-input-file --verify-diagnostics --verify-each --explain"
    " --print-op-generic --mlir-print-op-generic --print-debuginfo --mlir-print-debuginfo --print-between-passes"
    " --mlir-print-ir-after-all --time-passes --mlir-timing --list-passes --allow-unregistered-dialect --version"
    " --mlir-print-ir-before-all --mlir-print-ir-before --mlir-print-ir-after --mlir-print-ir-after-change"
    " --mlir-print-ir-after-failure --mlir-print-ir-module-scope --mlir-disable-threading --external-weights"
)
PASS_OPTIONS = {
    "canonicalize": "cse-between-iterations disable-patterns enable-patterns filter-dialects max-iterations"
    " max-num-rewrites region-simplify test-convergence top-down",
    "cse": "",
    "inline": "composites",
    "qdq-decompose-attention": "",
    "qdq-expand-newer-ops": "",
    "qdq-expand-tan": "",
    "qdq-fold": "",
    "qdq-group": "target integer-only strip-bits quantized-io",
    "qdq-import": "",
    "qdq-lower": "target integer-only strip-bits quantized-io",
    "qdq-mark-shape-subgraphs": "",
    "qdq-sink-dequantize": "",
    "qdq-strip": "bits clamp",
    "stablehlo-legalize-qdq-to-quantized-op": "",
    "stablehlo-legalize-quant-to-math": "target integer-only",
    "stablehlo-legalize-quantized-op-to-qdq": "",
    "symbol-dce": "",
}


def test_the_names_in_qdq():
    assert set(qdq.__all__) == {*FUNCTIONS, "Error", "Program", "QdqWarning"}
    assert [getattr(qdq, name).__name__ for name in qdq.__all__] == qdq.__all__


@pytest.mark.parametrize("name", FOR_EXTENDING)
def test_the_names_for_extending(name):
    module = import_module(name)
    assert [public for public in module.__all__ if hasattr(module, public)] == FOR_EXTENDING[name].split()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_parameters_of_each_function(name):
    parameters = inspect.signature(getattr(qdq, name)).parameters.values()
    positional, _, keywords = FUNCTIONS[name].partition("*")
    assert [p.name for p in parameters if p.kind != p.KEYWORD_ONLY] == positional.split()
    assert {p.name for p in parameters if p.kind == p.KEYWORD_ONLY} == set(keywords.split())


def test_the_flags_of_each_command():
    found = {name: set(main.command_parser(name).flags) for name in main.COMMANDS}
    assert found == {name: {"-h", "--help", "--load", *flags.split()} for name, flags in FLAGS.items()}
    assert set(opt.make_parser().flags) == {"-h", "--help", "--load", *OPT_FLAGS.split()}


def test_the_passes_and_their_options():
    assert {name: " ".join(options_of(pass_class(name))) for name in PASSES} == PASS_OPTIONS


def test_the_targets():
    assert TARGETS == tuple(targets.TARGETS) == ("portable", "xla-cpu", "xla-native", "iree-cpu")


@pytest.mark.parametrize("name", SHORT_PATHS)
def test_the_short_paths_of_the_dialect(name):
    module, home = import_module(f"qdq_dialect.{name}"), import_module(f"qdq_dialect.{SHORT_PATHS[name][0]}")
    assert module.__all__ == SHORT_PATHS[name][1].split()
    assert all(getattr(module, public) is getattr(home, public) for public in module.__all__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_public_function_takes_or_gives_any(name):
    annotations = inspect.get_annotations(getattr(qdq, name))
    del annotations["return"]
    hints = get_type_hints(SimpleNamespace(__annotations__=annotations), inspect.unwrap(getattr(qdq, name)).__globals__)
    for parameter, hint in hints.items():
        assert Any not in (hint, *get_args(hint)), parameter
    assert inspect.signature(getattr(qdq, name)).return_annotation not in (Any, "Any")
