"""A chip's target from a TOML file. `docs/chips.md` has the format."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from qdq_dialect.core.errors import Error
from qdq_dialect.core.settings import TEXT, Place, check_table, one_of, read_toml
from qdq_passes.rewriting import Target
from qdq_passes.rewriting.chip import CHIP_KEYS, EVEN
from qdq_passes.targets.names import CHIP_NAMES, INT32, TOSA

_KEYS = {"name": TEXT, "base": one_of(CHIP_NAMES), **CHIP_KEYS}
_FIXED_BY_TOSA = ("widest_integer", "products", "multiplier_bits", "table_entries")


def read_chip(path: str, named: Callable[[str], Target]) -> Target:
    """The target that the file at `path` describes. `named` gives the built-in one that it starts from."""
    try:
        with open(path, "rb") as file:
            table, source = read_toml(file, path, "chip description")
    except OSError as error:
        raise Error(f"cannot read '{path}': {error.strerror}") from None
    place = Place("chip description", source, (0, len(source.text)))
    check_table(table, _KEYS, place)
    if table.get("base") == TOSA:
        _check_for_tosa(table, place)
    name, base = table.pop("name", Path(path).stem), named(table.pop("base", INT32))
    assert base.chip is not None
    return replace(base, name=name, chip=replace(base.chip, **table))


def _check_for_tosa(table: Mapping[str, object], place: Place) -> None:
    for key in _FIXED_BY_TOSA:
        if key in table:
            raise place.error(f"'{key}' is fixed by TOSA", key)
    if table.get("rounding") == EVEN:
        raise place.error("TOSA rounds half up or twice, and not to even", "rounding")
