"""Locations, from xDSL's classes to ours and back."""

from __future__ import annotations

import re
from typing import Any

from xdsl.dialects import builtin as stock

from qdq_dialect.core.limits import MAX_LOCATION_NODES
from qdq_dialect.core.location import UNKNOWN, Location, Origin

_NATIVE = "qdq_location"
"""Set on a location that was made of one of ours. xDSL's hold neither ranges nor the text that errors quote."""


def native_location(location: object) -> Location:
    if isinstance(location, Location):
        return location
    if isinstance(location, stock.UnknownLoc):
        return UNKNOWN
    return getattr(location, _NATIVE, None) or Location(origin=_origin(location, [MAX_LOCATION_NODES]))


def _origin(location: Any, budget: list[int]) -> Origin:
    budget[0] -= 1
    if budget[0] < 0:
        return Origin()
    if isinstance(location, stock.FileLineColLoc):
        return Origin("file", location.filename.data, f":{location.line.data}:{location.column.data}")
    if isinstance(location, stock.NameLoc):
        inner = () if isinstance(location.location, stock.NoneAttr) else (_origin(location.location, budget),)
        return Origin("name", location.desc.data, children=inner)
    if isinstance(location, stock.CallSiteLoc):
        return Origin("callsite", children=(_origin(location.callee, budget), _origin(location.caller, budget)))
    if isinstance(location, stock.FusedLoc):
        parts: Any = location.locations
        return Origin("fused", children=tuple(_origin(part, budget) for part in parts.data))
    return Origin()


def stock_location(location: object) -> stock.LocationAttr:
    """As in MLIR: the `loc(...)` that the op was read with, or else its place in the file."""
    if not isinstance(location, Location):
        return location  # type: ignore[return-value]
    origin = location.origin
    if origin is None or origin.kind == "unknown":
        origin = location.place_as_origin()
    if origin is None:
        return stock.UNKNOWN_LOC
    made = _stock(origin, [MAX_LOCATION_NODES])
    object.__setattr__(made, _NATIVE, location)
    return made


def _stock(origin: Origin, budget: list[int]) -> stock.LocationAttr:
    budget[0] -= 1
    if budget[0] < 0:
        return stock.UnknownLoc()
    name = stock.StringAttr(origin.name.encode(errors="replace").decode())
    children = [_stock(child, budget) for child in origin.children]
    if origin.kind == "file":
        line, column, *_ = map(stock.IntAttr, [*map(int, re.findall(r"\d+", origin.position)), 0])
        return stock.FileLineColLoc(name, line, column)
    if origin.kind == "name":
        return stock.NameLoc(name, children[0] if children else stock.NoneAttr())
    if origin.kind == "callsite":
        return stock.CallSiteLoc(*children)
    return stock.FusedLoc(stock.ArrayAttr(children), stock.NoneAttr()) if children else stock.UnknownLoc()
