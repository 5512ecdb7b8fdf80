"""The exact names by which a saved recipe tells each layer and value from all others."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import BlockArgument

from qdq.quantizer.labels import labels_of, numbered
from qdq.quantizer.plan import Site, op_of
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.ir import Op


class SiteName(NamedTuple):
    exact: str
    """Such as `dot_general at encoder/query/kernel, model.py:31`."""
    label: str


def name_sites(sites: Sequence[Site]) -> dict[Site, SiteName]:
    """A name depends on the other sites, so give all layers or all values."""
    labels = labels_of(dict.fromkeys(map(op_of, sites)))
    names = numbered([_name(site, labels[op_of(site)]) for site in sites])
    return {site: SiteName(name, labels[op_of(site)]) for site, name in zip(sites, names, strict=True)}


def _name(site: Site, label: str) -> str:
    op = op_of(site)
    if op.location.source is not None:  # the model's file may be renamed, or come from standard input
        label = re.sub(rf"(?<!\S){re.escape(os.path.basename(op.location.source.name))}:(?=\d)", "line ", label)
    # TOML cannot hold the bytes of a name that is not UTF-8.
    name = f"{op.mnemonic} at {label}".encode(errors="backslashreplace").decode()
    if isinstance(site, Op):
        return name
    if isinstance(site, BlockArgument):
        return f"argument {site.index}" + ("" if isinstance(op, FuncOp) else f" of {name}")
    return f"value {op.outputs.index(site)} of {name}" if op.outputs[1:] else f"value of {name}"
