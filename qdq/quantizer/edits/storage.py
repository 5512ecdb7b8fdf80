"""The log of edits as an attribute of the quantized module. `docs/quantizing.md` has the format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from qdq.quantizer.edits.kinds import Edit, OpReference, Smooth
from qdq_dialect.builtin.attributes import ArrayAttr, DictAttr, IntAttr, StringAttr
from qdq_dialect.builtin.dense import DenseAttr
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.attribute_base import Attr
from qdq_dialect.core.errors import Error
from qdq_dialect.core.scalars import Array, f32
from qdq_passes.pipelines.notes import EDIT_LOG

VERSION = 1
_KINDS: dict[str, Any] = {kind.kind: kind for kind in Edit.__subclasses__()}

Expected = TypeVar("Expected")


class _UnreadableError(Exception):
    """Says what is wrong with a log."""


def write_log(edits: Sequence[Edit], module: ModuleOp) -> None:
    log = {"version": IntAttr(VERSION), "edits": ArrayAttr(map(_edit_attribute, edits))}
    module.attributes[EDIT_LOG] = DictAttr(log)


def read_log(module: ModuleOp) -> list[Edit]:
    """The edits in the log of `module`, which has one."""
    try:
        log = _expect(module.attributes[EDIT_LOG], DictAttr, "it")
        version = _expect(log.data.get("version"), IntAttr, "its version").data
        if version > VERSION:
            raise _UnreadableError(f"it has version {version}, and this qdq reads up to {VERSION}; upgrade qdq")
        if version < 1:
            raise _UnreadableError(f"there is no version {version}")
        edits = _entries(log, ("version", "edits"), "it")["edits"]
        return [_read_edit(edit) for edit in _expect(edits, ArrayAttr, "its list of edits").data]
    except _UnreadableError as error:
        raise Error(f"cannot read the quantizer's log '{EDIT_LOG}': {error}", module.location) from None


def _edit_attribute(edit: Edit) -> DictAttr:
    entries: dict[str, Attr[Any]] = {"kind": StringAttr(edit.kind)}
    for field in fields(edit):
        write, _ = _CODECS[field.name]
        entries[field.name] = ArrayAttr(map(write, getattr(edit, field.name)))
    return DictAttr(entries)


def _read_edit(attribute: Attr[Any]) -> Edit:
    name = _expect(_expect(attribute, DictAttr, "an edit").data.get("kind"), StringAttr, "the kind of an edit").data
    if name not in _KINDS:
        raise _UnreadableError(f"this qdq knows no edit '{name}'")
    names = [field.name for field in fields(_KINDS[name])]
    entries = _entries(attribute, ["kind", *names], f"the edit '{name}'")
    values = {}
    for field in names:
        _, read = _CODECS[field]
        values[field] = tuple(map(read, _expect(entries[field], ArrayAttr, f"'{field}' of '{name}'").data))
    edit: Edit = _KINDS[name](**values)
    if isinstance(edit, Smooth) and len(edit.ops) != len(edit.factors):
        raise _UnreadableError(f"'{name}' has {len(edit.ops)} ops, and factors for {len(edit.factors)}")
    return edit


def _reference_attribute(reference: OpReference) -> DictAttr:
    name, ordinal, types = reference
    return DictAttr({"name": StringAttr(name), "ordinal": IntAttr(ordinal), "types": StringAttr(types)})


def _read_reference(attribute: Attr[Any]) -> OpReference:
    entries = _entries(attribute, OpReference._fields, "an op")
    return OpReference(
        _expect(entries["name"], StringAttr, "the name of an op").data,
        _expect(entries["ordinal"], IntAttr, "the ordinal of an op").data,
        _expect(entries["types"], StringAttr, "the signature of an op").data,
    )


def _factors_attribute(factors: Array) -> DenseAttr:
    return DenseAttr.of(factors, f32)


def read_factors(attribute: Attr[Any]) -> Array | None:
    """A vector of smoothing factors; `None` if the attribute is anything else."""
    if not isinstance(attribute, DenseAttr) or attribute.type.rank != 1 or attribute.type.element is not f32:
        return None
    return attribute.array if ((attribute.array > 0) & np.isfinite(attribute.array)).all() else None


def _read_factors(attribute: Attr[Any]) -> Array:
    factors = read_factors(attribute)
    if factors is None:
        raise _UnreadableError("smoothing factors are not a vector of positive, finite f32")
    return factors


# Each field of an edit is a tuple. By its name, how one element is written and read.
_CODECS: dict[str, tuple[Any, Any]] = {
    "ops": (_reference_attribute, _read_reference),
    "factors": (_factors_attribute, _read_factors),
}


def _entries(attribute: Attr[Any], keys: Collection[str], what: str) -> Mapping[str, Attr[Any]]:
    """The entries of a dictionary that must have exactly these keys."""
    entries = _expect(attribute, DictAttr, what).data
    if set(entries) != set(keys):
        raise _UnreadableError(f"{what} has the keys {sorted(entries)}; expected {sorted(keys)}")
    return entries


def _expect(attribute: object, kind: type[Expected], what: str) -> Expected:
    if not isinstance(attribute, kind):
        raise _UnreadableError(f"{what} is {'missing' if attribute is None else 'of the wrong type'}")
    return attribute
