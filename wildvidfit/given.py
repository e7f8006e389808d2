"""Arguments that take one item or several."""

from typing import Any


def listed(items: object) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [] if items is None else [items]
