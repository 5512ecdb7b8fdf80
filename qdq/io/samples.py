"""The inputs of a program, read one sample at a time so that memory does not grow with their number."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from qdq.io.arguments import as_path, located_names, numberings
from qdq.io.array_files import SampleError, StoredArray, stored_arrays
from qdq.io.conforming import as_array, brief, conformed, fits
from qdq.io.files import StrPath
from qdq.io.program import Numbering, Program
from qdq.io.progress import progress_bar
from qdq.io.spool import Spool
from qdq.wording import count
from qdq_dialect.builtin.types import DYNAMIC, TOKEN, TensorType
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, i1
from qdq_passes.transforms.jax_convention import hoisted_places, implicit_places, platform_place

_TOKEN_TYPE = TensorType((0,), i1)
"""A token holds nothing, so an empty array stands for it in a sample, as it does in JAX's runtime."""


class ArrayOfSamples(Protocol):
    """An array of any framework that NumPy can read."""

    @property
    def shape(self) -> Sequence[int]: ...

    def __array__(self) -> Array: ...


SamplesLike: TypeAlias = StrPath | ArrayOfSamples | Mapping[str, ArrayLike] | Iterable[object] | None
"""An `.npz` or `.npy` whose arrays have the sample as leading axis, a folder of files of one sample each, such
arrays in memory, or an iterable of the function's arguments. `None` is the one sample of a program without any."""

Sample = list[Array]


class Samples:
    """The arguments of `@main` for each sample, checked and in the types that it takes. It can be iterated again.

    Every pass gives the same samples in the same order. An iterator gives them once, and a loader may shuffle or
    augment them, so what is no sequence is kept in a temporary file, unless `once` promises a single pass.
    """

    count: int | None
    """Unknown for an iterator."""

    def __init__(
        self, source: SamplesLike, program: Program, *, once: bool = False, earlier_numberings: Sequence[Numbering] = ()
    ) -> None:
        main = program.module.main
        self.types = _argument_types(program)
        self._signature = program.jax
        self._numberings = [*earlier_numberings, *numberings(program)]
        self._names = located_names(program)
        self._hoisted = len(hoisted_places(main))
        self._implicit = {place: np.zeros(_TOKEN_TYPE.shape, bool) for place in implicit_places(main)}
        self._platform = platform_place(main)
        if self._platform is not None:
            self._implicit[self._platform] = np.array(program.jax.platform_index if program.jax else 0)
        self._given_types = [type for place, type in enumerate(self.types) if place not in self._implicit]
        self._read: Callable[[], Iterable[tuple[str, Sequence[Any]]]]
        if isinstance(source, Samples):
            self.count, self._read = source.count, lambda: _numbered(source)
        elif source is None:
            if self._given_types:
                raise SampleError(f"samples are needed: {self._expected()}")
            self.count, self._read = 1, lambda: _numbered([[None] * len(self.types)])
        elif isinstance(source, str | os.PathLike) and os.path.isdir(source):
            self._open_folder(Path(source))
        elif isinstance(source, str | os.PathLike):
            self._open_stack(stored_arrays(source), f"'{os.fspath(source)}'")
        elif isinstance(source, Mapping):
            self._open_stack({str(key): as_array(x, f"'{key}'") for key, x in source.items()}, "the mapping")
        elif hasattr(source, "__array__") and hasattr(source, "shape"):
            self._open_stack({"arg0": as_array(source, "the array")}, "the array")
        elif isinstance(source, Iterable):
            self.count = len(source) if isinstance(source, Sized) else None
            self._read = lambda: _numbered(map(self._flatten, source))
            if not isinstance(source, Sequence) and not once:
                replay = _Replay(self._checked(self._read()))
                self._read = lambda: _numbered(replay)
        else:
            raise SampleError(f"samples must be a path, arrays or an iterable, not {type(source).__name__}")

    def __iter__(self) -> Iterator[Sample]:
        return self._checked(self._read())

    def on_platforms(self, platforms: int) -> None:
        """From now on, give each sample once with each platform index, so that every platform's branch is run."""
        read, place = self._read, self._platform
        if place is not None and platforms > 1:
            self.count = self.count and self.count * platforms
            self._read = lambda: (
                (title, [*arrays[:place], index, *arrays[place + 1 :]])
                for title, arrays in read()
                for index in range(platforms)
            )

    def _checked(self, samples: Iterable[tuple[str, Sequence[Any]]]) -> Iterator[Sample]:
        place = None
        for place, arrays in samples:
            if len(arrays) != len(self.types):
                raise SampleError(f"{place} has {count(len(arrays), 'array')}, but {self._expected()}")
            filled = (self._implicit.get(index) if array is None else array for index, array in enumerate(arrays))
            pairs = enumerate(zip(filled, self.types, strict=True))
            yield [conformed(array, type, f"arg{index} of {place}") for index, (array, type) in pairs]
        if place is None:
            raise SampleError("there are no samples")

    def _expected(self) -> str:
        listed = ", ".join(f"arg{index}: {brief(type)}" for index, type in enumerate(self.types[:8]))
        more = ", ..." if len(self.types) > 8 else ""
        taken = f"the program takes {count(len(self.types), 'argument')}" + (f" ({listed}{more})" if listed else "")
        if self._hoisted:
            advice = "pass the Lowered itself, or export the function with jax.export"
            return f"{taken}; JAX made {self._hoisted} of them from constants, which its text leaves out: {advice}"
        return taken

    def _flatten(self, sample: Any) -> Sequence[Any]:
        if self._signature is not None:
            return self._signature.flatten(sample)
        if isinstance(sample, Mapping):
            return self._in_order(sample, "a sample")
        is_listed = isinstance(sample, tuple | list) and not _is_nested_list(sample, self.types)
        arrays = sample if is_listed else [sample]
        readings = [_picked(arrays, own.numbers) for own in self._numberings if own.total == len(arrays)]
        return self._likeliest(readings) if readings else arrays

    def _in_order(self, arrays: Mapping[str, Any], place: str) -> list[Any]:
        """The arrays in the order of the arguments, by the keys `arg0` or `arr_0`, or by the arguments' names.

        A lone array may have any name.
        """
        layouts = [
            [None if number is None else f"{prefix}{number}" for number in own.numbers]
            for prefix in ("arg", "arr_")
            for own in self._numberings
            if f"{prefix}{own.total}" not in arrays
        ]
        by_path = {as_path(str(key)): key for key in arrays}
        if len(set(self._names) - {""}) >= len(self._given_types):
            names = enumerate(self._names)
            layouts.append([None if index in self._implicit else by_path.get(name, "") for index, name in names])
        if len(arrays) == len(self._given_types) == 1:
            layouts.append(
                [None if index in self._implicit else next(iter(arrays)) for index in range(len(self.types))]
            )
        readings = [_picked(arrays, keys) for keys in layouts if all(key is None or key in arrays for key in keys)]
        if not readings:
            raise SampleError(f"{place} holds {', '.join(map(str, arrays)) or 'no arrays'}, but {self._expected()}")
        return self._likeliest(readings)

    def _likeliest(self, readings: Sequence[list[Any]]) -> list[Any]:
        """The first in which each array has its argument's shape, or is a stack of such."""

        def fit(array: Any, type: TensorType) -> bool:
            shape = getattr(array, "shape", None)
            return shape is None or fits(shape, type) or fits(shape[1:], type)

        return next((arrays for arrays in readings if all(map(fit, arrays, self.types))), readings[0])

    def _open_stack(self, named: Mapping[str, StoredArray | Array], place: str) -> None:
        arrays = self._in_order(named, place)
        given = {index: array for index, array in enumerate(arrays) if array is not None}
        if all(fits(array.shape, self.types[index]) for index, array in given.items()):
            self.count, self._read = 1, lambda: [(place, arrays)]
            return
        for index, array in given.items():
            type = self.types[index]
            if not array.shape or not fits(array.shape[1:], type):
                wanted = ", ".join(["samples", *("any" if size == DYNAMIC else str(size) for size in type.shape)])
                raise SampleError(
                    f"arg{index} of {place} has shape {list(array.shape)}; expected [{wanted}], for {brief(type)}"
                )
        counts = [array.shape[0] for array in given.values()]
        if len(set(counts)) > 1:
            raise SampleError(f"the arrays of {place} must hold equally many samples, but they hold {counts}")
        if not counts[0]:
            raise SampleError(f"there are no samples in {place}")
        columns = [[None] * counts[0] if array is None else array for array in arrays]
        self.count, self._read = counts[0], lambda: _numbered(zip(*columns, strict=True), f" of {place}")

    def _open_folder(self, folder: Path) -> None:
        files = [path for path in folder.iterdir() if path.suffix in (".npz", ".npy") and not path.name.startswith(".")]
        if not files:
            raise SampleError(f"there are no samples in '{folder}': it has no .npz or .npy files")
        # 2.npz comes before 10.npz.
        files.sort(key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name))

        def unstacked(stored: StoredArray, type: TensorType) -> Array:
            array = np.asarray(stored)
            return array[0] if array.ndim == type.rank + 1 and len(array) == 1 else array

        def read(path: Path) -> tuple[str, list[Array | None]]:
            pairs = zip(self._in_order(stored_arrays(path), f"'{path}'"), self.types, strict=True)
            return f"'{path}'", [stored and unstacked(stored, type) for stored, type in pairs]

        self.count, self._read = len(files), lambda: map(read, files)


def with_progress(samples: Samples, title: str, shown: bool = True) -> Iterable[Sample]:
    """The samples, with a progress bar if there are several."""
    return progress_bar(samples, title, "samples", samples.count) if shown and samples.count != 1 else samples


class _Replay:
    """Replays an iterator from a temporary file."""

    def __init__(self, samples: Iterator[Sample]) -> None:
        self._samples, self._kept = samples, Spool()

    def __iter__(self) -> Iterator[Sample]:
        position = 0
        while position < len(self._kept) or self._keep_next():
            yield self._kept[position]
            position += 1

    def _keep_next(self) -> bool:
        sample = next(self._samples, None)
        if sample is not None:
            self._kept.append(sample)
        return sample is not None


def _argument_types(program: Program) -> list[TensorType]:
    main = program.module.main
    types = [_TOKEN_TYPE if type is TOKEN else type for type in main.signature.inputs]
    for index, type in enumerate(types):
        if not isinstance(type, TensorType):
            raise Error(f"argument {index} of @{main.symbol} is a {type}, and samples hold only tensors", main.location)
    return [type for type in types if isinstance(type, TensorType)]


def _numbered(samples: Iterable[Sequence[Any]], suffix: str = "") -> Iterator[tuple[str, Sequence[Any]]]:
    return ((f"sample {index}{suffix}", sample) for index, sample in enumerate(samples))


def _picked(arrays: Any, keys: Iterable[object]) -> list[Any]:
    return [None if key is None else arrays[key] for key in keys]


def _is_nested_list(sample: Sequence[Any], types: Sequence[TensorType]) -> bool:
    """Whether a sequence holds the rows of the only argument, and is not a list of arguments."""
    if len(types) != 1 or isinstance(sample, tuple):
        return False
    return not sample or as_array(sample[0], "a sample").ndim != types[0].rank
