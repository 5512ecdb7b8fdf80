import gc

import jax
import numpy as np
import pytest

import qdq
from qdq_dialect.ir import walk
from support import upstream

TEXT = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }"


def test_text_paths_modules_and_programs_load_alike(tmp_path):
    (path := tmp_path / "{odd} name.mlir").write_text(TEXT)
    module = qdq.load(TEXT)
    for form in (path, str(path), TEXT.encode(), module, qdq.Program(module)):
        assert str(qdq.load(form)) == str(module)
    assert qdq.load(upstream.parse(TEXT)).main.signature is module.main.signature


def test_a_loaded_module_shares_no_op_with_its_source():
    module = qdq.load(TEXT)
    assert set(walk(module)).isdisjoint(walk(qdq.load(module)))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("model.mlir", "cannot read 'model.mlir'"),
        ("func.func @main() {\0", "<string>:1:"),
        (np.tanh, "a function is not yet a program"),
        (jax.jit(lambda x: x), "a function is not yet a program"),
        (None, "not NoneType"),
    ],
)
def test_what_is_no_program(program, message):
    with pytest.raises(qdq.Error, match=message):
        qdq.load(program)
    assert gc.isenabled()


def test_a_saved_program_reads_back(tmp_path):
    program = qdq.Program(qdq.load(TEXT))
    program.save(tmp_path / "saved.mlir")
    assert (tmp_path / "saved.mlir").read_text() == str(program) == str(qdq.load(tmp_path / "saved.mlir"))
