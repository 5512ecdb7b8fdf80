"""Getting a `torch.export.ExportedProgram`: from a module and its samples, or from a `.pt2` file."""

from __future__ import annotations

import dataclasses
import inspect
import io
import logging
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr, suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from itertools import chain, islice
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.utils import _pytree as pytree

from qdq.io.files import FileError, StrPath, read_binary
from qdq.wording import first_lines
from qdq_dialect.core.errors import Error, Note, QdqWarning
from qdq_dialect.core.suggestions import suggestion

Call = tuple[tuple[Any, ...], dict[str, Any]]

_WHY_DYNAMIC = "a size is dynamic where the samples differ in it; if the model cannot have that, pad them to one shape"
_UNREGISTERED = re.compile(r"Deserializing ([\w.]+)\.\w+ in pytree is not registered")


def listed_samples(module: Any, samples: Any) -> Iterable[object]:
    """Samples that can be read twice. With no types to tell a stack by, a tensor or a dictionary is one call."""
    if hasattr(samples, "shape") or isinstance(samples, Mapping):
        return [samples]
    if isinstance(samples, torch.utils.data.Dataset) and not isinstance(samples, Iterable):
        raise Error("the items of a Dataset have no batch dimension; wrap it in a DataLoader")
    if isinstance(samples, str | os.PathLike) or not isinstance(samples, Iterable):
        raise Error("a module needs samples in memory to be traced on: tensors, tuples, dictionaries or a DataLoader")
    is_tuple_of_tensors = isinstance(samples, tuple) and all(hasattr(part, "shape") for part in samples)
    if is_tuple_of_tensors and len(_call_for(module, samples)[0]) > 1:
        raise Error("a tuple of tensors may be one call or several: write [(a, b)] for one, and [a, b] for two")
    return list(samples) if isinstance(samples, Iterator) else samples


def export_module(module: Any, samples: Iterable[object], dynamic_axes: Sequence[set[int]] | None = None) -> Any:
    """Trace `module` once. The dynamic axes are `dynamic_axes`, if they fit, or those in which the samples differ."""
    given = iter(samples)
    first = list(islice(given, 1))
    example, varying = _example_of(_call_for(module, sample) for sample in chain(first, given))
    _warn_of_doubtful_arguments(module, first[0], isinstance(samples, torch.utils.data.DataLoader))
    dims = _dynamic_dims(module, example, varying, dynamic_axes)
    example = _with_dynamic_sizes_over_one(example, dims)
    dynamic = torch.export.ShapesCollection()
    for tensor, own in zip(_tensors_of(example), dims, strict=True):
        dynamic[tensor] = own
    hook = module.register_forward_hook(_without_dataclasses)
    try:
        with hook, _naming_keywords(module, example[1]), torch.no_grad(), quietly():
            return torch.export.export(module, *example, dynamic_shapes=dynamic if any(dims) else None)
    except Exception as error:  # it runs the user's own code
        notes = [Note(_WHY_DYNAMIC)] if any(dims) else []
        raise Error(f"torch.export cannot export {type(module).__name__}: {first_lines(error)}", notes=notes) from error


def _warn_of_doubtful_arguments(module: Any, sample: Any, is_from_loader: bool) -> None:
    """Warn where a label may have been taken for an argument, or an argument for a label."""
    (args, kwargs), parameters = _call_for(module, sample), parameters_of(module)
    named = sample[0] if isinstance(sample, tuple | list) and sample else sample
    optional = [name for name, own in parameters.items() if own.default is None]
    if isinstance(named, Mapping) and not args:
        unused = [str(key) for key, x in named.items() if key not in kwargs and hasattr(x, "shape")]
        unused = [key for key in unused if key not in ("label", "labels")]
        unset = [name for name in optional if name not in kwargs]
        if unused and unset:
            message = f"the samples' '{unused[0]}' is left out, since forward has no such parameter"
            warnings.warn(QdqWarning(f"{message}{suggestion(unused[0], unset)}"), stacklevel=2)
    elif is_from_loader:
        taken = [name for name in list(parameters)[1 : len(args)] if name in optional]
        if taken:
            cure = "if that is a label, leave it out; if not, give dictionaries"
            warnings.warn(QdqWarning(f"the loader also gives forward its optional '{taken[0]}'; {cure}"), stacklevel=2)


def _with_dynamic_sizes_over_one(example: Call, dims: Sequence[Mapping[int, Any]]) -> Call:
    """Tracing takes a size of 1 for a constant, so a dynamic axis of that size is repeated."""
    axes = iter(dims)

    def repeated(tensor: Any) -> Any:
        for axis, kind in next(axes).items():
            if kind is torch.export.Dim.DYNAMIC and tensor.shape[axis] == 1:
                tensor = tensor.repeat_interleave(2, axis)
        return tensor

    call: Call = pytree.tree_map_only(torch.Tensor, repeated, example)
    return call


def _dynamic_dims(
    module: Any, example: Call, varying: Sequence[set[int]], asked: Sequence[set[int]] | None
) -> list[dict[int, Any]]:
    """For each tensor, its dynamic axes as `torch.export` takes them.

    `asked` is for the arguments of the program. The tensors for `**kwargs` come last, and only tracing tells which of
    them are among those. If not all are, it also finds their axes.
    """
    (args, kwargs), tensors, parameters = example, _tensors_of(example), parameters_of(module)
    named = len(_tensors_of((args, {key: x for key, x in kwargs.items() if key in parameters})))
    axes, traced = varying, []
    if asked is not None and len(asked) == len(tensors):
        axes = asked
    elif asked is not None and named <= len(asked) < len(tensors):
        axes, traced = asked[:named], tensors[named:]
    dims = [dict.fromkeys(own, torch.export.Dim.DYNAMIC) for own in axes]
    return dims + [dict.fromkeys(range(tensor.dim()), torch.export.Dim.AUTO) for tensor in traced]


def _naming_keywords(module: Any, kwargs: Mapping[str, Any]) -> AbstractContextManager[object]:
    """Give `forward` a parameter for each keyword: `torch.export` has no dynamic shapes for what goes to `**kwargs`."""
    signature = inspect.signature(module.forward)
    named = [own for own in signature.parameters.values() if own.kind is not own.VAR_KEYWORD]
    extras = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY) for key in kwargs if key not in signature.parameters
    ]
    if not extras:
        return nullcontext()
    original = module.forward

    def forward(*args: Any, **keywords: Any) -> Any:
        return original(*args, **keywords)

    forward.__signature__ = signature.replace(parameters=[*named, *extras])  # type: ignore[attr-defined]
    return patch.object(module, "forward", forward)


def parameters_of(module: Any) -> dict[str, inspect.Parameter]:
    """Those of `forward` that a sample can give."""
    parameters = inspect.signature(_unwrapped(module).forward).parameters
    return {name: own for name, own in parameters.items() if not _asks_for_loss(module, name)}


def _unwrapped(module: Any) -> Any:
    """The module inside `DataParallel` and the wrapper of `torch.compile`, which take any arguments."""
    if isinstance(module, torch.jit.ScriptModule):
        raise Error("torch.export takes no TorchScript; pass the module that it was made from")
    inner = module.module if isinstance(module, torch.nn.DataParallel) else getattr(module, "_orig_mod", module)
    return module if inner is module else _unwrapped(inner)


def _asks_for_loss(module: Any, key: str) -> bool:
    """Given labels, Hugging Face's models put a loss before their results. Another model may compute from them."""
    kinds = type(_unwrapped(module)).__mro__
    return key == "labels" and any(kind.__module__.startswith("transformers.") for kind in kinds)


def read_exported(path: StrPath) -> Any:
    """Such a file holds pickles and names modules to import, so it is trusted as code is."""
    imported: set[str] = set()
    while True:
        with read_binary(path) as file, quietly() as log:
            if not zipfile.is_zipfile(file):
                raise FileError(f"cannot read '{os.fspath(path)}': it is cut short, or not from torch.export.save")
            try:
                file.seek(0)
                return torch.export.load(file)
            except Exception as error:
                # PyTorch logs the cause, and raises an error that points to the log.
                cause = (log[-1].exc_info[1] if log and log[-1].exc_info else None) or error
        # The class of a result, as Hugging Face's models give one, is known once its module is imported.
        missing = _UNREGISTERED.search(str(cause))
        if missing is None or missing[1] in imported:
            raise FileError(f"cannot read '{os.fspath(path)}': {first_lines(cause)}")
        imported.add(missing[1])
        try:
            import_module(missing[1])
        except ImportError as error:
            raise FileError(f"cannot read '{os.fspath(path)}': it needs the module {missing[1]}: {error}") from None


@contextmanager
def quietly() -> Iterator[list[logging.LogRecord]]:
    """PyTorch prints whole graphs when it fails, and warns of its own deprecations. Gives what `torch.export` logs."""
    records: list[logging.LogRecord] = []

    def keep(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logger = logging.getLogger("torch.export")
    logger.addFilter(keep)
    try:
        with redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield records
    finally:
        logger.removeFilter(keep)


def _call_for(module: Any, sample: Any) -> Call:
    """What `forward` has no parameter for, as the labels that a `DataLoader` gives, is left out."""
    parameters = parameters_of(module)
    kinds = [parameter.kind for parameter in parameters.values()]
    args = list(sample) if isinstance(sample, tuple | list) else [sample]
    kwargs = {}
    if args and isinstance(args[0], Mapping) and not parameters.keys().isdisjoint(args[0]):
        takes_any = inspect.Parameter.VAR_KEYWORD in kinds
        kwargs = {key: args[0][key] for key in parameters if key in args[0]}
        others = {key: x for key, x in args[0].items() if hasattr(x, "shape") and not _asks_for_loss(module, key)}
        kwargs |= others if takes_any else {}
        args = []
    elif inspect.Parameter.VAR_POSITIONAL not in kinds:
        del args[sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds) :]
    places = list(inspect.signature(_unwrapped(module).forward).parameters)
    if "labels" in places and _asks_for_loss(module, "labels"):
        del args[places.index("labels") :]
    if "use_cache" in list(parameters)[len(args) :]:  # Hugging Face's decoders would return an object with state
        kwargs.setdefault("use_cache", False)
    call: Call = pytree.tree_map_only(np.ndarray, torch.tensor, (tuple(args), kwargs))
    return call


def _tensors_of(call: Call) -> list[Any]:
    return [leaf for leaf in pytree.tree_leaves(call) if isinstance(leaf, torch.Tensor)]


def _example_of(calls: Iterable[Call]) -> tuple[Call, list[set[int]]]:
    """A call to trace with, and for each of its tensors the axes whose size differs between the calls."""
    calls = iter(calls)
    example = next(calls, None)
    if example is None:
        raise Error("there are no samples")
    first = [tensor.shape for tensor in _tensors_of(example)]
    varying: list[set[int]] = [set() for _ in first]
    for number, call in enumerate(calls, 1):
        shapes = [tensor.shape for tensor in _tensors_of(call)]
        if list(map(len, shapes)) != list(map(len, first)):
            raise Error(f"sample {number} has tensors of shapes {list(map(list, shapes))}, unlike sample 0's")
        for axes, shape, old in zip(varying, shapes, first, strict=True):
            axes.update(axis for axis in range(len(old)) if shape[axis] != old[axis])
        example = min(example, call, key=_sizes_under_two)
    # Tracing takes two arguments that are one tensor for equal, and the strides of a view for fixed.
    copied = partial(torch.clone, memory_format=torch.contiguous_format)
    return pytree.tree_map_only(torch.Tensor, lambda tensor: copied(tensor.detach()), example), varying


def _sizes_under_two(call: Call) -> int:
    """Tracing takes a size of 0 or 1 for a constant."""
    return sum(size < 2 for tensor in _tensors_of(call) for size in tensor.shape)


def results_of(module: Any, call: Call) -> list[Any]:
    """The tensors that `forward` returns, in the order of the export's. A copy runs, since it may keep state."""
    shared = {id(tensor): tensor for tensor in (*module.parameters(), *module.buffers())}
    with torch.no_grad(), quietly():
        result = deepcopy(module, shared)(*call[0], **call[1])
    return _tensors_of(_without_dataclasses(module, call, result))


def _without_dataclasses(module: Any, arguments: Any, result: Any) -> Any:
    """`torch.export` takes only those that are registered with it."""

    def fields(part: Any) -> Any:
        values = [getattr(part, field.name) for field in dataclasses.fields(part)]
        return _without_dataclasses(module, arguments, values)

    return pytree.tree_map_only(dataclasses.is_dataclass, fields, result)


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """A module may do more in `train` than to set its flag, as an adapter that merges its weights does."""

    def switch(modes: Mapping[Any, bool]) -> None:
        with suppress(NotImplementedError):  # from a module that came from an export
            module.train(modes[module])
        for part, mode in modes.items():
            part.training = mode

    modes = {part: part.training for part in module.modules()}
    try:
        switch(dict.fromkeys(modes, False))
        yield
    finally:
        switch(modes)
