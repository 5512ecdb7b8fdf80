"""The bar that long work shows."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress_bar(items: Iterable[Item], title: str, unit: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a bar on standard error if that is a terminal and they take a while."""
    from tqdm import tqdm

    return tqdm(items, title, total, leave=False, unit=f" {unit}", disable=None, delay=0.5)
