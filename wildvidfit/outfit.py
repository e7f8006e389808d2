"""From the user's garment photos to an outfit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.errors import WildVidFitError
from wildvidfit.fingerprint import fingerprint
from wildvidfit.media.stills import Picture

if TYPE_CHECKING:
    from wildvidfit.analysis.garment.cutter import GarmentCutter

REMEMBERED = 32  # garments, of up to 7 MB each


def category_named(name: str | None) -> Category | None:
    if name is None or name.lower() == "auto":
        return None
    if name.lower() not in list(Category):
        raise WildVidFitError(f"There is no category '{name}'. Choose from: auto, {', '.join(Category)}.")
    return Category(name.lower())


class Wardrobe:
    """It remembers the last garments that it cut out, as catalogues and the page ask for them again."""

    def __init__(self, cutter: "GarmentCutter") -> None:
        self._cutter = cutter
        self._garments: dict[str, Garment] = {}

    def _cut(self, picture: Picture, category: Category | None) -> Garment:
        key = fingerprint(picture.image, picture.alpha, category)
        known = self._garments.pop(key, None)  # put back below, as the newest
        self._garments[key] = known or self._cutter.cut(picture, category)
        if len(self._garments) > REMEMBERED:
            del self._garments[next(iter(self._garments))]
        return self._garments[key]

    def outfit(self, fronts: Sequence[Picture], backs: Sequence[Picture], categories: Sequence[str]) -> list[Garment]:
        """`backs` and `categories` belong to the first garments, in order."""
        if not fronts or max(len(backs), len(categories)) > len(fronts):
            raise WildVidFitError("Give at least one garment, and no more backs or categories than garments.")
        outfit: dict[Category, tuple[Picture, Garment]] = {}
        for index, front in enumerate(fronts):
            garment = self._cut(front, category_named(categories[index] if index < len(categories) else None))
            category = garment.kind.category
            if index < len(backs):
                garment = replace(garment, back=self._cut(backs[index], category))
            if category in outfit:
                raise WildVidFitError(
                    f"{outfit[category][0].name} and {front.name} are both of the category '{category}'. "
                    "An outfit takes one of each; if one was misjudged, give the categories."
                )
            outfit[category] = front, garment
        return [garment for _, garment in outfit.values()]
