"""Quantized programs through `xla-native`, with kernels under XLA."""

import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import jax
import numpy as np
import pytest
from jax import numpy as jnp

import qdq
from qdq.native import ffi
from qdq.native.codegen.emitter import Emitter
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq_dialect.core.errors import QdqWarning
from support import float_models, upstream
from support.families import draw
from support.native import PROCESSORS, layer, only, text_of
from support.trials import attention, convolve, decibels, draws, layer_norm, weights

SEED, COUNT = int(os.environ.get("QDQ_TEST_SEED", "0")), int(os.environ.get("QDQ_TEST_COUNT", "5"))
pytestmark = pytest.mark.skipif(
    jax.__version_info__ > (0, 12, 2) and ffi.version() not in ffi.KNOWN_VERSIONS, reason="a newer XLA than qdq knows"
)
SAMPLES = draws(2, 24, 8, count=4)
(X,) = SAMPLES[0]
TIES_ONLY = 45
"""In dB, between two right lowerings."""


def block(x):
    x = layer_norm(x + attention(x))
    return x + jax.nn.gelu(x @ weights(3, 8, 40), approximate=False) @ weights(4, 40, 8)


@cache
def lowered(shape="2, 24, 8"):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    return qdq.lower(qdq.quantize(jax.export.export(jax.jit(block))(spec), SAMPLES), target="xla-native")


@cache
def with_kernels():
    return qdq.to_jax(lowered())


def calls_in(function, *arguments):
    return len(re.findall("custom_call @qdq_kernels_", jax.jit(function).lower(*arguments).as_text()))


def plain(program, x):
    return qdq.run(program, [x], backend="xla")["result0"][0]


@pytest.mark.filterwarnings("ignore:.*no layer gets a kernel")
@pytest.mark.parametrize(
    "family", ["dot-general", "convolution", "convolution-unusual", "depthwise", "qdq-dot", "16-bit", "dynamic-shapes"]
)
def test_the_contract_holds_on_generated_programs(family):
    for index in range(COUNT):
        program = draw(family, index, SEED)
        text = program.text("main")
        upstream.parse(str(qdq.lower(text, target="xla-native")))
        types = zip(program.arguments, qdq.load(text).main.signature.inputs, strict=True)
        arguments = tuple(np.asarray(program.inputs[name]).astype(type.stored.dtype) for name, type in types)
        with only(list(PROCESSORS)[index % len(PROCESSORS)]):
            got = qdq.run(text, [arguments], backend="native")["result0"][0]
        assert not program.misses(got.astype(np.float64)).any(), text


@pytest.mark.parametrize("index", range(COUNT))
def test_random_models_give_what_their_decompositions_do(index):
    seed = 1000 * SEED + index
    samples = float_models.samples(seed)
    exported = jax.export.export(jax.jit(float_models.model(seed)))(*samples[0])
    program = qdq.lower(qdq.quantize(exported, samples, min_sqnr=0), target="xla-native")
    got, want = (qdq.run(program, samples, backend=backend) for backend in ("native", "xla"))
    for name in want:
        assert np.array_equal(want[name], got[name]) or decibels(want[name], got[name]) > TIES_ONLY


@pytest.mark.parametrize("processor", PROCESSORS)
def test_a_transformer_block_is_one_call(processor):
    with only(processor):
        exported = qdq.to_jax(lowered())
    assert calls_in(exported.call, X) == 1
    assert decibels(plain(lowered(), X), exported.call(X)) > TIES_ONLY


@pytest.mark.parametrize(("options", "shape"), [({}, "b, 9, 9, 3"), ({"integer_only": True}, "2, 9, 9, 3")])
def test_a_convolutional_network(options, shape):
    def network(x):
        x = jax.nn.silu(convolve(x, weights(1, 3, 3, 3, 16)))
        x = x + jax.nn.relu6(convolve(x, weights(2, 3, 3, 1, 16), feature_group_count=16))
        x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        return x.mean((1, 2)) @ weights(3, 16, 10)

    samples, spec = draws(2, 9, 9, 3, count=4), jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    quantized = qdq.quantize(jax.export.export(jax.jit(network))(spec), samples, **options)
    program = qdq.lower(quantized, target="xla-native", **options)
    exported = qdq.to_jax(program)
    assert calls_in(exported.call, *samples[0]) == 1
    np.testing.assert_allclose(exported.call(*samples[0]), plain(program, samples[0]), atol=1e-5)


def test_a_dynamic_batch_and_length():
    exported = qdq.to_jax(lowered("b, t, 8"))
    for shape in ((1, 1, 8), (3, 37, 8)):
        ((x,),) = draws(*shape, count=1)
        assert calls_in(exported.call, x) == 1
        want = plain(lowered("b, t, 8"), x)
        assert decibels(want, exported.call(x)) > TIES_ONLY
        assert decibels(want, qdq.run(lowered("b, t, 8"), [x], backend="native")["result0"][0]) > TIES_ONLY
    with pytest.raises(ValueError, match="Shape mismatch"):
        exported.call(np.zeros((1, 2, 9), np.float32))


def test_from_several_threads():
    inputs, function = [x for (x,) in draws(2, 24, 8, count=8)], jax.jit(with_kernels().call)
    want = [np.asarray(function(x)) for x in inputs]
    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(lambda x: np.asarray(function(x)), inputs * 100))
    np.testing.assert_array_equal(got, want * 100)


def test_under_scan():
    inputs = np.stack([x for (x,) in SAMPLES])
    _, got = jax.lax.scan(lambda _, x: (None, with_kernels().call(x)), None, inputs)
    np.testing.assert_array_equal(got, list(map(with_kernels().call, inputs)))


def test_a_layer_inside_a_loop_of_the_program():
    def recurrent(x):
        return jax.lax.scan(lambda state, row: (jnp.tanh(state @ weights(1, 8, 8) + row),) * 2, x[0], x)[1]

    program = qdq.lower(qdq.quantize(jax.export.export(jax.jit(recurrent))(X), SAMPLES), target="xla-native")
    assert calls_in(qdq.to_jax(program).call, X)
    assert decibels(plain(program, X), qdq.to_jax(program).call(X)) > TIES_ONLY


SHARDED = """
import os, sys
if sys.argv[2] == "one core" and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, numpy as np, qdq
jax.config.update("jax_num_cpu_devices", 4)
call, x = qdq.to_jax(sys.argv[1]).call, np.random.default_rng(0).normal(size=(8, 24, 8)).astype(np.float32)
mesh, rows = jax.sharding.Mesh(jax.devices(), "rows"), jax.sharding.PartitionSpec("rows")
sharded = jax.jit(jax.shard_map(call, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False))
assert "qdq_kernels_" in sharded.lower(x).as_text()
np.testing.assert_array_equal(sharded(x), np.concatenate([call(part) for part in np.split(x, 4)]))
"""


@pytest.mark.parametrize("cores", ["all cores", "one core"])
def test_under_shard_map(cores, tmp_path):
    lowered().save(tmp_path / "model.mlir")
    subprocess.run([sys.executable, "-c", SHARDED, tmp_path / "model.mlir", cores], check=True, timeout=120)


def test_what_is_serialized_runs_without_kernels():
    restored = jax.export.deserialize(with_kernels().serialize())
    assert not calls_in(restored.call, X)
    assert decibels(with_kernels().call(X), restored.call(X)) > TIES_ONLY


def test_it_is_a_program_like_any_other_and_can_have_its_kernels_back():
    for again in (with_kernels(), pickle.loads(pickle.dumps(with_kernels())), bytes(with_kernels().serialize())):
        exported = qdq.to_jax(again)
        assert calls_in(exported.call, X) == 1
        np.testing.assert_array_equal(exported.call(X), with_kernels().call(X))


def test_trees_and_keywords_with_dynamic_shapes_share_their_weights():
    def function(tree, unused, *, gain):
        return {"y": block(tree["x"]) * gain}

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 24, 8"), np.float32)
    gain = np.float32(2)
    source = jax.export.export(jax.jit(function))({"x": spec}, X, gain=gain)
    quantized = qdq.quantize(source, [(({"x": x}, X), {"gain": gain}) for (x,) in SAMPLES])
    exported, reference = (qdq.to_jax(qdq.lower(quantized, target=name)) for name in ("xla-native", "xla-cpu"))
    held = []
    for x in (X, X[:1]):
        want, got = (each.call({"x": x}, X, gain=gain)["y"] for each in (reference, exported))
        assert decibels(want, got) > TIES_ONLY
        held.append(list(map(id, jax.make_jaxpr(exported.call)({"x": x}, X, gain=gain).consts)))
    assert held[0] == held[1] != []


def test_it_says_when_no_kernel_runs(examples):
    source = examples / "tiny_cnn.mlir"
    with pytest.warns(QdqWarning, match="no layer gets a kernel"):
        qdq.run(qdq.lower(source, target="xla-cpu"), examples / "tiny_cnn.npz", backend="native")
    with pytest.warns(QdqWarning, match="no kernel was checked"):
        qdq.check(qdq.lower(source, target="xla-native"), backend="native")


def test_check_takes_a_layer_whose_operand_is_broadcast_to_a_dynamic_size():
    def attend(x):
        return jnp.broadcast_to(weights(1, 3, 8), (x.shape[0], 3, 8)) @ x.transpose(0, 2, 1)

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 24, 8"), np.float32)
    verdicts = qdq.check(qdq.quantize(jax.export.export(jax.jit(attend))(spec), SAMPLES), backend="native")
    assert verdicts.passed and any("with native kernels" in each.detail for each in verdicts.verdicts)


def test_under_an_unknown_interface_the_decompositions_run(monkeypatch):
    want = with_kernels().call(X)
    monkeypatch.setattr(ffi, "version", lambda: "1.0")
    with pytest.warns(QdqWarning, match="without kernels: .* has version 1.0"):
        exported = qdq.to_jax(lowered())
    assert not calls_in(exported.call, X)
    assert decibels(want, exported.call(X)) > TIES_ONLY
    with pytest.warns(QdqWarning, match="without kernels"):
        assert decibels(want, qdq.run(lowered(), [X], backend="native")["result0"][0]) > TIES_ONLY
    with pytest.raises(qdq.Error, match="no kernels to check"):
        qdq.check(lowered(), backend="native")


@pytest.mark.parametrize("arguments", [[], [X[0]], [X.astype(np.int32)]])
def test_a_call_with_other_buffers_is_refused(arguments):
    name = re.search(r"qdq_kernels_\w+", with_kernels().mlir_module())[0]
    with pytest.raises(jax.errors.JaxRuntimeError, match="not the buffers that qdq made the kernels for"):
        jax.ffi.ffi_call(name, X)(*arguments).block_until_ready()


def test_a_kernel_without_memory_for_its_row_is_an_error(monkeypatch):
    def centered(x):
        row = layer(lambda x: jnp.matmul(x.T[:1], x, preferred_element_type=np.int32))(x) + 1
        return row - row.max(1, keepdims=True)

    scratch, x = Emitter.scratch, np.ones((1, 40_009), np.int8)  # no other test has kernels of this shape
    monkeypatch.setattr(Emitter, "scratch", lambda emit, size: scratch(emit, 2**62 if size > x.size else size))
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED: out of memory for the rows"):
        qdq.to_jax(text_of(centered, x)).call(x).block_until_ready()


def test_an_edited_file_is_an_error_or_does_what_it_now_says(examples):
    text = str(qdq.lower(examples / "tiny_cnn.mlir", target="xla-native"))
    image, rng, outcomes = np.load(examples / "tiny_cnn.npz")["arg0"][:1], np.random.default_rng(SEED), set()
    numbers = list(re.finditer(r"(?<=[<x\[ ])\d+(?=[x,\] ])", text))
    numbers = [number for number in numbers if number.start() > text.index("stablehlo.composite")]
    edits = [f"{text[: each.start()]}{int(each[0]) + 1}{text[each.end() :]}" for each in rng.choice(numbers, 40)]
    edits.append(text.replace("window = {}", "window = {reverse = [true, false]}"))
    for edited in edits:
        try:
            got = qdq.run(edited, image, backend="native")["result0"]
        except qdq.Error as error:
            assert error.location is not None
            outcomes.add("error")
        else:
            np.testing.assert_allclose(got, qdq.run(edited, image)["result0"], atol=1e-6)
            outcomes.add("ran")
    assert outcomes == {"error", "ran"} and edits[-1] != text


def test_check_holds_the_kernels_to_the_contract(command, examples, monkeypatch):
    status, out, _ = command("qdq", "check", examples / "tiny_cnn.mlir", "--backend", "native")
    assert status == 0 and out.count("with native kernels") == 2

    class Truncating(InstructionSet):
        name = "truncating"

        def nearest_integers(self, emit, reals):
            return super().nearest_integers(emit, emit.lanewise("trunc", reals))

    monkeypatch.setitem(PROCESSORS, "truncating", Truncating())
    with only("truncating"):
        assert not qdq.check(examples / "tiny_cnn.mlir", backend="native").passed
        assert qdq.check(examples / "tiny_cnn.mlir", target="xla-native").passed


def test_check_compares_a_lowered_file_with_its_kernels(examples):
    source = examples / "tiny_cnn.mlir"
    (verdict,) = qdq.check(source, qdq.lower(source, target="xla-native"), backend="native").verdicts
    assert verdict.status == "compared" and "with native kernels" in verdict.detail
    with pytest.raises(qdq.Error, match="has no layer for a kernel"):
        qdq.check(source, qdq.lower(source), backend="native")
    with pytest.raises(qdq.Error, match="only xla-native has native kernels"):
        qdq.check(source, target="xla-cpu", backend="native")


def test_time_takes_several_back_ends_and_the_float_model(command, examples):
    run = ["qdq", "run", examples / "tiny_cnn.mlir", "--input", examples / "tiny_cnn.npz", "--backend", "native,xla"]
    status, out, _ = command(*run, "--time", "--float", examples / "tiny_cnn.float.mlir")
    times = dict(re.findall(r"^([a-z ]+): ([\d.]+) ms", out, re.MULTILINE))
    assert status == 0 and list(times) == ["float model on xla", "native", "xla"]
    gain = float(re.search(r"^native: .* ([\d.]+)x the float model", out, re.MULTILINE)[1])
    assert gain == pytest.approx(float(times["float model on xla"]) / float(times["native"]), rel=0.1, abs=0.01)
    assert "are for --time" in command(*run).err
