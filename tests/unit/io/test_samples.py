"""What people save is accepted, and what is wrong is named."""

import weakref

import ml_dtypes
import numpy as np
import pytest

import qdq
from qdq.frontends.loading import load_program
from qdq.io.samples import Samples

X = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
N = np.arange(4, dtype=np.int32)
PAIR = ("2x3xf32", "i32")


def read(source, *types, **options):
    arguments = ", ".join(f"%a{i}: tensor<{type}>" for i, type in enumerate(types))
    return Samples(source, load_program(f"func.func @main({arguments}) {{ return }}"), **options)


def assert_holds(samples, *arrays):
    for _ in range(2):
        columns = [np.stack(column) for column in zip(*samples, strict=True)]
        for got, want in zip(columns, arrays, strict=True):
            assert got.dtype == want.dtype and got.tolist() == want.tolist()


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savez(path, arg1=N, arg0=X),
        lambda path: np.savez(path, X, N),
        lambda path: np.savez_compressed(path, X.astype(np.float64), N.astype(np.int64)),
        lambda path: np.savez(path, np.asfortranarray(X), N.astype(">i4")),
    ],
)
def test_an_archive(tmp_path, save):
    save(tmp_path / "s.npz")
    assert_holds(read(tmp_path / "s.npz", *PAIR), X, N)


def test_a_single_sample_and_a_lone_array(tmp_path):
    np.savez(tmp_path / "one.npz", X[1], N[1])
    np.savez(tmp_path / "named.npz", images=X)
    np.save(tmp_path / "x.npy", X)
    assert_holds(read(tmp_path / "one.npz", *PAIR), X[1:2], N[1:2])
    for source in (tmp_path / "named.npz", tmp_path / "x.npy", X, list(X), X.tolist(), [(x,) for x in X], {"arg0": X}):
        assert_holds(read(source, "2x3xf32"), X)


def test_bfloat16_saved_as_raw_bytes(tmp_path):
    np.savez(tmp_path / "s.npz", X.astype(ml_dtypes.bfloat16))
    assert_holds(read(tmp_path / "s.npz", "2x3xbf16"), X.astype(ml_dtypes.bfloat16))


def test_a_folder_in_the_order_of_its_numbers(tmp_path):
    for size in (10, 2, 1):
        np.savez(tmp_path / f"s{size}.npz", arg0=np.ones(size, np.float32))
    assert [len(x) for (x,) in read(tmp_path, "?xf32")] == [1, 2, 10]


def test_an_iterator_can_be_read_again():
    samples = read(zip(X, N, strict=True), *PAIR)
    next(iter(samples))
    assert_holds(samples, X, N)


@pytest.mark.parametrize("is_file", [True, False])
def test_memory_does_not_grow_with_the_count(tmp_path, is_file):
    many = np.ones((200, 10_000), np.float32)
    np.savez(tmp_path / "s.npz", many)
    alive = weakref.WeakValueDictionary()

    def tracked(array):
        alive[id(array)] = array
        return array

    def buffer_bytes(array):
        """Those of the whole buffer that an array keeps alive."""
        while getattr(array, "base", None) is not None:
            array = array.base
        return memoryview(array).nbytes

    samples = read(tmp_path / "s.npz" if is_file else (tracked(x.copy()) for x in many), "10000xf32")
    total = most = 0
    for (x,) in samples:
        total += tracked(x).sum()
        most = max(most, sum(map(buffer_bytes, alive.values())))
    assert total == many.size and most <= 4 * many[0].nbytes


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arg0": X}, r"holds arg0, but the program takes 2 arguments \(arg0: tensor<2x3xf32>, arg1: tensor<i32>\)"),
        ({"arg0": X, "arg1": N, "arg2": N}, "takes 2 arguments"),
        ({"arg0": X.mT, "arg1": N}, r"arg0 .* has shape \[4, 3, 2\]; expected \[samples, 2, 3\]"),
        ({"arg0": X, "arg1": N[:3]}, r"equally many samples, but they hold \[4, 3\]"),
        ({"arg0": X[:0], "arg1": N[:0]}, "no samples"),
        ({"arg0": X, "arg1": N * 0.5}, "arg1 of sample 0 .* is float64; expected int32"),
        ({"arg0": X.astype(np.uint8), "arg1": N}, "is uint8; expected float32"),
        ({"arg0": X.astype(str), "arg1": N}, "expected float32"),
        ({"arg0": X, "arg1": N.astype(np.int64) << 30}, "sample 2 .* holds 2147483648; expected -2147483648 to"),
        ({"arg0": X.astype(np.float64) * 1e300, "arg1": N}, "does not fit in f32"),
        ({"arg0": X, "arg1": N.astype(object)}, "pickled objects"),
    ],
)
def test_wrong_samples(tmp_path, arrays, message):
    np.savez(tmp_path / "s.npz", **arrays)
    with pytest.raises(qdq.Error, match=message):
        list(read(tmp_path / "s.npz", *PAIR))


def test_a_quantized_argument_is_its_stored_integers():
    type = "1x!quant.uniform<i8<-127:127>:f32, 0.5>"
    with pytest.raises(qdq.Error, match="expected its stored integers, int8"):
        list(read(np.ones(1), type))
    with pytest.raises(qdq.Error, match="holds -128; expected -127 to 127"):
        list(read(np.array([-128], np.int8), type))


def test_damaged_files(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.savez_compressed(tmp_path / "x.npz", X)
    for name in ("x.npy", "x.npz"):
        whole = (tmp_path / name).read_bytes()
        for length in (0, 7, 40, len(whole) - 30):
            (tmp_path / "cut").write_bytes(whole[:length])
            with pytest.raises(qdq.Error, match="cannot read"):
                list(read(tmp_path / "cut", "2x3xf32"))
        with pytest.raises(qdq.Error, match="it is cut short"):
            list(read(tmp_path / "cut", "2x3xf32"))
    with pytest.raises(qdq.Error, match="No such file"):
        read(tmp_path / "missing.npz", "2x3xf32")
