"""Dataclass fields that are made only if someone reads them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self


class Deferrable:
    """A base for a frozen dataclass. Only fields without a default can be deferred."""

    @classmethod
    def deferring(cls, makers: dict[str, Callable[[], Any]], **values: Any) -> Self:
        """Each maker runs when its field is first read, on the reader's thread, and is then let go."""
        instance = object.__new__(cls)
        vars(instance).update(values, _makers=makers)
        return instance

    if not TYPE_CHECKING:  # or any misspelt name would pass

        def __getattr__(self, name: str) -> Any:
            own = vars(self)
            if make := own.get("_makers", {}).get(name):
                own.setdefault(name, make())
                own["_makers"].pop(name, None)
            if name not in own:
                raise AttributeError(name)
            return own[name]
