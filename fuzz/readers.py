"""Edit what each reader takes, and use it as a command would. Anything but a result or a `qdq.Error` is a fault.

example:
  python -m fuzz.readers --count 2000 recipe chip
"""

import argparse
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

import qdq
from fuzz.mutator import Mutator
from fuzz.seeds import LIT_TESTS, ROOT, seeds_in

FLOAT, QUANTIZED, SAMPLES = (ROOT / "examples" / f"tiny_cnn{suffix}" for suffix in (".float.mlir", ".mlir", ".npz"))
USED, REFUSED = "used", "refused"
_MOST_ELEMENTS = 10**5

_RECIPE = """target = "portable"
scheme = "w8a8"
group_size = 4
min_sqnr = 20.5
keep_float = []
[[rule]]
match = "scores"
scheme = "w4"
ranges = "min-max"
"""
_CHIP = """base = "int32"
widest_integer = 32
products = ["ui8*i8", "i16*i8"]
multiplier_bits = 16
rounding = "twice"
table_entries = 513
activation_bits = 16
power_of_two_scales = false
"""
_VALUES = (
    "true",
    "nan",
    "inf",
    "-1",
    "8",
    "64",
    "1e999",
    '""',
    '"tosa"',
    '"w4a8"',
    '"a32"',
    "[]",
    "[[]]",
    "{}",
    "1979-05-27",
)


def _settings(seed: str, random: Random, folder: Path) -> Path:
    """Half of the edits keep the file TOML, and give a key a value of any kind."""
    lines = seed.splitlines()
    index = random.randrange(len(lines))
    lines[index] = f"{lines[index].partition(' =')[0]} = {random.choice(_VALUES)}"
    text = "\n".join(lines) if random.random() < 0.5 else Mutator([seed], random).mutant()
    (folder / "settings.toml").write_text(text, encoding="utf-8")
    return folder / "settings.toml"


def _run(program: object, backend: str = "numpy") -> dict[str, np.ndarray]:
    module = qdq.load(program)
    types = module.main.signature.inputs
    if not all(0 <= getattr(type, "size", -1) <= _MOST_ELEMENTS for type in types):
        raise qdq.Error("no samples are made for such arguments")
    sample = tuple(np.resize(np.arange(3), type.shape).astype(type.stored.dtype) for type in types)
    return qdq.run(module, [sample], backend=backend)


@cache
def _lowered(target: str) -> list[str]:
    ways = [{"target": "tosa"}] if target == "tosa" else [{}, {"scheme": "w4a8", "dynamic": True, "group_size": 2}]
    return [str(qdq.lower(qdq.quantize(FLOAT, SAMPLES, **way), target=target)) for way in ways]


@cache
def _block_programs() -> list[str]:
    return seeds_in(LIT_TESTS / "qdq-import" / "blocks.mlir", *LIT_TESTS.glob("qdq-lower/blocks*.mlir"))


def recipe(random: Random, folder: Path) -> None:
    qdq.quantize(FLOAT, np.load(SAMPLES)["arg0"][:2], recipe=_settings(_RECIPE, random, folder))


def chip(random: Random, folder: Path) -> None:
    _run(qdq.lower(QUANTIZED, target=_settings(_CHIP, random, folder)))


def blocks(random: Random, folder: Path) -> None:
    """Sub-channel types, and the composites of blocks."""
    _run(qdq.lower(Mutator(_block_programs(), random).mutant() + "\n"))


def weights(random: Random, folder: Path) -> None:
    path, constant = folder / "model.mlir", f"dense<{list(range(128))}> : tensor<128xi32>"
    text = (
        f"func.func @main() -> tensor<128xi32> {{\n%0 = stablehlo.constant {constant}\nreturn %0 : tensor<128xi32>\n}}"
    )
    qdq.Program(qdq.load(text)).save(path, external_weights=True)
    (file,) = folder.glob("*.safetensors")
    if random.random() < 0.5:
        path.write_text(Mutator([path.read_text()], random).mutant(), encoding="utf-8")
    else:
        data = file.read_bytes()
        end = 8 + int.from_bytes(data[:8], "little")
        header = Mutator([data[8:end].decode()], random).mutant().encode()
        file.write_bytes(len(header).to_bytes(8, "little") + header + data[end : random.choice((None, None, -1))])
    _run(path)


def kernels(random: Random, folder: Path) -> None:
    """An edited layer must compute what it now says."""
    text = Mutator(_lowered("xla-native"), random).mutant()
    for want, got in zip(_run(text).values(), _run(text, "native").values(), strict=True):
        if not np.allclose(want, got, rtol=0.02, atol=0.02, equal_nan=True):  # then XLA itself must differ too
            np.testing.assert_allclose(got, next(iter(_run(text, "xla").values())), 0.02, 0.02, err_msg=text)


def tosa(random: Random, folder: Path) -> None:
    _run(Mutator(_lowered("tosa"), random).mutant())


READERS: dict[str, Callable[[Random, Path], None]] = {
    f.__name__: f for f in (recipe, chip, blocks, weights, kernels, tosa)
}


def outcomes(name: str, count: int, first_seed: int = 0) -> Iterator[str]:
    """For each mutant `USED`, `REFUSED`, or its seed and traceback."""
    for seed in range(first_seed, first_seed + count):
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            try:
                READERS[name](Random(seed), Path(folder))
                outcome = USED
            except qdq.Error:
                outcome = REFUSED
            except Exception:
                outcome = f"seed {seed}: {traceback.format_exc(-3)}"
        yield outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=READERS)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options, faults = parser.parse_args(), 0
    for name in options.names:
        counts = Counter(outcomes(name, options.count, options.seed))
        print(
            f"{name}: {counts.pop(USED, 0)} used, {counts.pop(REFUSED, 0)} refused, {len(counts)} faults",
            *counts,
            sep="\n",
            flush=True,
        )
        faults += len(counts)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
