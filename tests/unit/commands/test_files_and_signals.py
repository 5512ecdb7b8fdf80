"""What the commands do when the world around them fails."""

import errno
import os
import resource
import signal
import time

import pytest

from qdq.io.files import FileError, write_text

GOOD = "func.func @main() {\n  return\n}\n"
BAD = "func.func @main() {\n  stablehlo.frobnicate\n}\n"
LONG = "".join(f"func.func private @function_{i}(tensor<2xf32>)\n" for i in range(5000))


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.mlir").write_text(GOOD)
    return path


@pytest.mark.parametrize("text", [BAD, f"{GOOD}// -----\n{BAD}"])
def test_a_failed_run_leaves_the_output_even_if_it_is_the_input(command, model, text):
    model.write_text(text)
    assert command("qdq-opt", "--split-input-file", model, "-o", model).status == 1
    assert model.read_text() == text
    assert os.listdir(model.parent) == [model.name]


def test_the_input_can_be_replaced_and_keeps_its_permissions(command, model):
    model.chmod(0o640)
    expected = command("qdq-opt", model).out
    assert command("qdq-opt", model, "-o", model).status == 0
    assert (model.read_text(), model.stat().st_mode & 0o777) == (expected, 0o640)


def test_a_link_stays_a_link(command, model, tmp_path):
    (link := tmp_path / "link.mlir").symlink_to("target.mlir")
    assert command("qdq-opt", model, "-o", link).status == 0
    assert link.is_symlink()
    assert "@main" in (tmp_path / "target.mlir").read_text()


def test_dev_stdout_appends_to_the_file_that_the_shell_opened(spawn, model, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        spawn("qdq-opt", model, "-o", "/dev/stdout", stdout=stream).communicate()
    assert log.read_text().startswith("earlier\nmodule")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.mlir"], "cannot read 'missing.mlir': No such file or directory"),
        (["."], "cannot read '.': Is a directory"),
        (["model.mlir", "-o", "missing/out.mlir"], "cannot write 'missing/out.mlir': No such file or directory"),
        (["model.mlir", "-o", "missing/"], "cannot write 'missing/': Is a directory"),
        (["model.mlir", "-o", "."], "cannot write '.': Is a directory"),
    ],
)
@pytest.mark.parametrize("name", [["qdq-opt"], ["qdq", "lower"]])
def test_a_bad_path_is_one_line(command, model, monkeypatch, name, arguments, message):
    monkeypatch.chdir(model.parent)
    assert command(*name, *arguments) == (1, "", f"error: {message}\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
def test_a_full_standard_output_is_one_line(spawn, model):
    with open("/dev/full", "w") as full:
        process = spawn("qdq-opt", model, stdout=full)
    assert process.communicate()[1] == b"error: cannot write standard output: No space left on device\n"
    assert process.returncode == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")
def test_running_out_of_room_midway_leaves_the_old_file(spawn, model):
    process = spawn("qdq-opt", "-o", model)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    assert process.communicate(LONG.encode())[1].decode() == f"error: cannot write '{model}': File too large\n"
    assert (model.read_text(), os.listdir(model.parent)) == (GOOD, [model.name])


def test_a_full_disk_is_an_error_of_ours(model):
    with pytest.raises(FileError, match="No space left"), write_text(model) as stream:
        stream.write("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert model.read_text() == GOOD


def test_a_closed_pipe_ends_quietly(spawn):
    process = spawn("qdq-opt")
    process.stdout.close()
    assert process.communicate(LONG.encode())[1] == b""
    assert process.returncode == 141


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143)])
def test_a_signal_ends_quietly_and_leaves_the_old_file(spawn, model, number, status):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, as its children would
    # Nobody reads the programs that it prints on standard error, so it stalls with its output half written.
    process = spawn("qdq-opt", "-p", "qdq-expand-tan", "--print-between-passes", "-o", model)
    process.stdin.write(LONG.encode())
    process.stdin.close()
    process.stdin = None
    while len(os.listdir(model.parent)) == 1 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert (model.read_text(), os.listdir(model.parent)) == (GOOD, [model.name])


def test_output_is_the_same_whatever_the_hash_seed_or_locale(spawn, examples, tmp_path):
    text = (
        (examples / "tiny_cnn.mlir").read_text().replace("-> tensor<1x4xf32> {", '-> (tensor<1x4xf32> {a.b = "é"}) {')
    )
    (path := tmp_path / "modèle 模型.mlir").write_text(text, encoding="utf-8")
    ascii_only = {"LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    settings = [{"PYTHONHASHSEED": "1", "LC_ALL": "C.UTF-8"}, {"PYTHONHASHSEED": "2", **ascii_only}]
    processes = [spawn("qdq", "lower", path, env=os.environ | setting) for setting in settings]
    first, second = (process.communicate() for process in processes)
    assert first == second
    assert rb'"\C3\A9"' in first[0]


def test_a_bug_is_reported_without_a_traceback_and_spares_the_other_chunks(command, model, monkeypatch):
    def fail_once(self, module, journal=None):
        monkeypatch.undo()
        raise KeyError("lost")

    model.write_text(f"{GOOD}// -----\n{GOOD}")
    monkeypatch.setattr("qdq_passes.transforms.inline.Inline.run", fail_once)
    status, out, err = command("qdq-opt", model, "--split-input-file", "-p", "inline")
    assert status == 1
    assert out.startswith("// -----\nmodule")
    assert err.startswith("error: internal error: KeyError: 'lost'\n")
