"""External weights and bytecode."""

import copy
import os
import pickle
import re
import shutil
from functools import cache

import numpy as np
import pytest
from safetensors.numpy import load_file

import qdq
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.core.scalars import ScalarType
from support import upstream
from support.trials import decibels, draws, export, ops, weights

SAMPLES = draws(4, 64, count=4)


@cache
def program(seed=0):
    return qdq.Program(qdq.load(export(lambda x: x @ weights(seed, 64, 96) @ weights(9, 96, 64), *SAMPLES[0])))


@pytest.fixture
def saved(tmp_path):
    program().save(tmp_path / "m.mlir", external_weights=True)
    return tmp_path / "m.mlir"


def weights_of(path):
    (found,) = path.parent.glob(f"{path.name}.*.safetensors")
    return found


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_weights_are_mapped_from_a_file_that_the_library_reads(saved):
    loaded = qdq.Program(qdq.load(saved))
    assert str(loaded) == str(program()) and saved.stat().st_size < 96 * 64 * 4 and upstream.accepts(saved.read_text())
    values = [op.value for op in ops(loaded, hlo.ConstantOp)]
    assert all(isinstance(value.data, memoryview) for value in values)
    assert values == pickle.loads(pickle.dumps(values)) == copy.deepcopy(values)
    stored = load_file(weights_of(saved)).values()
    assert {DenseAttr.of(array) for array in stored} == set(values)


@pytest.mark.parametrize("element", ["i1", "i4", "ui8", "i64", "bf16", "f8E4M3FN", "f4E2M1FN", "f64", "complex<f32>"])
@pytest.mark.parametrize("size", [200, 5000])
def test_each_element_type_comes_back(element, size, tmp_path):
    value = DenseAttr.of(np.arange(size) % 3, ScalarType(element))
    text = f"func.func @main() -> {value.type} {{\n %0 = stablehlo.constant {value}\n return %0 : {value.type}\n}}"
    for name, is_external in (("m.mlir", True), ("m.mlirbc", False)):
        qdq.Program(qdq.load(text)).save(tmp_path / name, external_weights=is_external)
        assert [op.value for op in ops(qdq.Program(qdq.load(tmp_path / name)), hlo.ConstantOp)] == [value]


@pytest.mark.parametrize(("suffix", "flags"), [(".mlir", ["--external-weights"]), (".mlirbc", [])])
def test_every_command_takes_such_a_program(saved, suffix, flags, command):
    quantized, lowered, copied = (saved.with_name(name + suffix) for name in "qlc")
    inputs, results = saved.with_name("in.npz"), saved.with_name("out.npz")
    np.savez(inputs, arg0=np.stack([x for (x,) in SAMPLES]))
    for arguments in (
        ("qdq", "quantize", saved, "--calibration", inputs, "--scheme", "w4a8", "--dynamic", "-o", quantized, *flags),
        ("qdq", "report", saved, quantized, "--input", inputs),
        ("qdq", "lower", quantized, "-o", lowered, *flags),
        ("qdq", "check", quantized, lowered),
        ("qdq-opt", lowered, "-p", "cse", "-o", copied, *flags),
        ("qdq", "run", copied, "--input", inputs, "--backend", "xla", "-o", results),
    ):
        assert command(*arguments).status == 0, arguments
    assert decibels(qdq.run(saved, inputs)["result0"], np.load(results)["result0"]) > 16
    assert copied.read_bytes().startswith(b"ML\xefR") == (not flags)


def test_a_new_program_replaces_both_files_even_while_it_reads_them(saved, command):
    assert command("qdq", "quantize", saved, "--scheme", "w8", "-o", saved, "--external-weights").status == 0
    assert len(contents(saved.parent)) == 2 and str(qdq.Program(qdq.load(saved))).count("uniform_dequantize") == 2


@pytest.mark.parametrize("failing_rename", [0, 1])
def test_a_failed_save_leaves_both_files(saved, monkeypatch, failing_rename):
    before, renames, rename = contents(saved.parent), iter(range(2)), os.replace

    def replace(source, target):
        if next(renames) == failing_rename:
            raise OSError(28, "No space left on device")
        rename(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(qdq.Error, match="No space left"):
        program(1).save(saved, external_weights=True)
    assert contents(saved.parent) == before


def test_replacing_a_copy_spares_the_weights_of_its_original(saved):
    other = shutil.copy(saved, saved.with_name("copy.mlir"))
    assert str(qdq.Program(qdq.load(other))) == str(program())
    program(1).save(other, external_weights=True)
    assert str(qdq.Program(qdq.load(saved))) == str(program())


def test_missing_foreign_and_cut_weights(saved, tmp_path):
    own, other = weights_of(saved), tmp_path / "other.mlir"
    program(1).save(other, external_weights=True)
    own.write_bytes(own.read_bytes()[:-1])
    with pytest.raises(qdq.Error, match=re.escape(f"cannot read '{own}': it is cut short")):
        qdq.load(saved)
    shutil.copy(weights_of(other), own)
    with pytest.raises(qdq.Error, match="holds other weights"):
        qdq.load(saved)
    own.unlink()
    with pytest.raises(qdq.Error, match=r"m\.mlir:\d+.*is missing"):
        qdq.load(saved)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('weights: "', 'weights: "../', "in its own folder"),
        ('weights: "', 'weights: "/', "in its own folder"),
        ('weights: "', 'weights: "\\00', "in its own folder"),
        ('version: "1"', 'version: "2"', "upgrade qdq"),
        ('version: "1", ', "", "has no version"),
        ("<w0>", "<w7>", "has no 'w7'"),
        ("96x", "48x", "has no 'w0' of type"),
    ],
)
def test_an_edited_program_is_refused(saved, old, new, message):
    saved.write_text(saved.read_text().replace(old, new))
    with pytest.raises(qdq.Error, match=message):
        qdq.load(saved)


def test_external_weights_need_a_place(saved, command):
    with pytest.raises(qdq.Error, match="give the program by its path"):
        qdq.load(saved.read_text())
    assert "name one with -o" in command("qdq", "lower", saved, "--external-weights").err
    assert (
        "holds its weights" in command("qdq-opt", saved, "--external-weights", "-o", saved.with_suffix(".mlirbc")).err
    )


@pytest.mark.parametrize("is_external", [False, True])
def test_old_weights_go_unless_a_backup_names_them(saved, is_external):
    old = weights_of(saved)
    shutil.copy(saved, backup := saved.with_name("backup.mlir"))
    program(1).save(saved, external_weights=is_external)
    assert str(qdq.Program(qdq.load(backup))) == str(program())
    backup.replace(saved)
    program(1).save(saved, external_weights=is_external)
    assert not old.exists()


def test_weights_are_as_private_as_their_program(saved):
    saved.chmod(0o600)
    program(1).save(saved, external_weights=True)
    assert weights_of(saved).stat().st_mode & 0o777 == 0o600


def test_no_save_gives_what_cannot_be_read(saved):
    program().save(spaced := saved.with_name('a\u00a0"b".mlir'), external_weights=True)
    assert str(qdq.Program(qdq.load(spaced))) == str(program())
    before = contents(saved.parent)
    with pytest.raises(qdq.Error, match="without such characters"):
        program().save(saved.with_name("a\\b.mlir"), external_weights=True)
    for name, is_external in (("a" * 250, True), ("a" * 300, False)):
        with pytest.raises(qdq.Error, match="name too long"):
            program().save(saved.with_name(name), external_weights=is_external)
    with pytest.raises(qdq.Error, match="is for weights"):
        program().save(weights_of(saved))
    assert contents(saved.parent) == before
