"""From the user's garment photos to an outfit."""

from collections.abc import Sequence
from dataclasses import replace

from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.stills import Picture


def _category(name: str | None) -> Category | None:
    if name is None or name.lower() == "auto":
        return None
    if name.lower() not in list(Category):
        raise WildVidFitError(f"There is no category '{name}'. Choose from: auto, {', '.join(Category)}.")
    return Category(name.lower())


def cut_outfit(
    cutter: GarmentCutter, fronts: Sequence[Picture], backs: Sequence[Picture], categories: Sequence[str]
) -> list[Garment]:
    """`backs` and `categories` belong to the first garments, in order."""
    if not fronts or max(len(backs), len(categories)) > len(fronts):
        raise WildVidFitError("Give at least one garment, and no more backs or categories than garments.")
    outfit: dict[Category, tuple[Picture, Garment]] = {}
    for index, front in enumerate(fronts):
        garment = cutter.cut(front, _category(categories[index] if index < len(categories) else None))
        category = garment.kind.category
        if index < len(backs):
            garment = replace(garment, back=cutter.cut(backs[index], category))
        if category in outfit:
            raise WildVidFitError(
                f"{outfit[category][0].name} and {front.name} are both of the category '{category}'. "
                "An outfit takes one of each; if one was misjudged, give the categories."
            )
        outfit[category] = front, garment
    return [garment for _, garment in outfit.values()]
