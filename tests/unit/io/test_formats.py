"""Files as people have them."""

import codecs
import gzip
import io

import numpy as np
import pytest
import safetensors.numpy

import qdq

TEXT = """\
// Déjà vu
func.func @main(%x: tensor<2x!quant.uniform<i8:f32, 0.5:3>> {a.name = "größe"}) -> tensor<2xf32> {
  %0 = stablehlo.uniform_dequantize %x : (tensor<2x!quant.uniform<i8:f32, 0.5:3>>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""
WINDOWS = TEXT.replace("\n", "\r\n")
VARIANTS = {
    "utf-8 with a mark": TEXT.encode("utf-8-sig"),
    "crlf": WINDOWS.encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no last newline": TEXT.rstrip().encode(),
    "a windows redirect": codecs.BOM_UTF16_LE + WINDOWS.encode("utf-16-le"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "a character across two reads": f"// {'é' * 100}\n{TEXT}".encode(),
    "a latin-1 comment": TEXT.encode().replace("Déjà".encode(), "Déjà".encode("latin-1")),
}


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(variant, tmp_path):
    (path := tmp_path / "模型 é.mlir").write_bytes(VARIANTS[variant])
    assert str(qdq.load(path)) == str(qdq.load(TEXT))


def test_text_may_keep_the_mark_and_line_ends_of_its_file():
    assert str(qdq.load("\ufeff" + WINDOWS)) == str(qdq.load(TEXT))


def test_lines_and_columns_are_those_of_the_clean_file():
    with pytest.raises(qdq.Error, match=r"^<bytes>:4:10: error"):
        qdq.load(WINDOWS.replace("return %0", "return %1").encode("utf-16"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:", "(?s)is a binary file.*export an ONNX"),
        (b"\x1c\0\0\0TFL3\x14\0\x20\0", "(?s)is a binary file.*TFLite"),
        (b"HloModule jit_f, entry_computation_layout={()->f32[]}\n", "not 'HloModule'; if this is not StableHLO"),
        ("HloModule jit_f\n".encode("utf-16"), "not 'HloModule'; if this is not StableHLO"),
        (saved(np.savez, arg0=np.zeros(2)), r"(?s)is a binary file.*samples and weights"),
        (saved(np.save, np.zeros(2)), "is a binary file"),
        (safetensors.numpy.save({"w": np.zeros(2)}), "is a binary file"),
        (gzip.compress(TEXT.encode(), mtime=0), "(?s)is a binary file.*unpack"),
        (b"version https://git-lfs.github.com/spec/v1\n", "(?s)not 'version'.*git-lfs"),
        (TEXT.encode("utf-16-le"), "(?s)is a binary file.*byte-order mark"),
        (TEXT.replace("return", "\x1b[1;35mreturn\x1b[0m").encode(), "(?s):4:3: .*colour code"),
        (b" \r\n", "is empty"),
        (bytes(range(256)), "is a binary file"),
        (TEXT.encode("utf-16")[:-1], "starts as UTF-16-LE text"),
        (b"ML\xefR\x0dMLIR\0\x01", "is MLIR bytecode that is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_says_why_a_file_is_no_program(data, message):
    with pytest.raises(qdq.Error, match=message):
        qdq.load(data)
