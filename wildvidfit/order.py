"""What one call of `generate` asks for, read and checked before any work."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wildvidfit.fingerprint import fingerprint
from wildvidfit.footage import Footage
from wildvidfit.given import listed
from wildvidfit.media.source import SourceLike, open_source
from wildvidfit.media.stills import ImageLike, read_image
from wildvidfit.media.trim import trimmed


def _with_paths(items: object) -> list[Any]:
    return [Path(item).expanduser() if isinstance(item, str) else item for item in listed(items)]


class Order:
    def __init__(
        self,
        footage: Footage,
        cloth: ImageLike | Sequence[ImageLike],
        cloth_back: ImageLike | Sequence[ImageLike] | None,
        category: str | Sequence[str] | None,
        mask: SourceLike | None,
        *others: object,
    ) -> None:
        """`others` are any further values that shape the result."""
        self.footage, self.categories = footage, listed(category)
        self.fronts, self.backs = ([read_image(item) for item in listed(items)] for items in (cloth, cloth_back))
        self.masks = None if mask is None else open_source(mask)
        if self.masks and not self.masks.is_still:
            self.masks = trimmed(self.masks, footage.clip.start, footage.clip.end)
        self._given = [_with_paths(items) for items in (footage.clip.video, cloth, cloth_back, mask)]
        self._others = others

    @property
    def files(self) -> list[Path]:
        """Those that a result must not replace."""
        return [item for items in self._given for item in items if isinstance(item, Path)]

    def fingerprint(self) -> str:
        clip = self.footage.clip
        return fingerprint(self._given, clip.person, clip.start, clip.end, self.categories, self._others)
