"""Try-ons whose true answer is known: a person before, a garment, and the same person in that garment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wildvidfit.analysis.body import SKIN, Part, Pose, where
from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.analysis.geometry import View, mask_bounds, warped_labels
from wildvidfit.analysis.plan import DRESSED_PARTS
from wildvidfit.arrays import Labels, Mask, Pixels
from wildvidfit.data.figure import NOT_THEM, SOME_CLOTHES, Figure
from wildvidfit.data.mannequin.fabrics import random_colour
from wildvidfit.data.pairs.framing import window
from wildvidfit.data.pairs.worn import CLOTH, flattened, worn_category
from wildvidfit.data.recolour import dyed
from wildvidfit.data.scenes import backdrop, filmed
from wildvidfit.data.street import street_figure
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.stills import Picture

SIZE = (288, 384)
OLD_GREY = 128
BARE = {Category.UPPER: (Part.ARMS,), Category.LOWER: (Part.LEGS,), Category.DRESS: (Part.ARMS, Part.LEGS)}


@dataclass(frozen=True)
class Look:
    image: Pixels
    parts: Labels


@dataclass(frozen=True)
class Fitting:
    before: Look
    truth: Look
    pose: Pose
    garment: Garment
    is_worn: bool  # the garment was cut from the true picture


def _view(figure: Figure, category: Category) -> View:
    margins = 0.3 * figure.pose.torso_length * np.array([[-1], [1]])
    bounds, whole = mask_bounds(where(figure.parts, *DRESSED_PARTS[category])) + margins, figure.parts.shape[::-1]
    box = window(np.clip(bounds, 0, whole), SIZE[0] / SIZE[1], (whole[0], whole[1]), may_overhang=True)
    return View((box[0, 0], box[0, 1]), SIZE[1] / (box[1, 1] - box[0, 1]), SIZE)


def _framed(figure: Figure, view: View) -> Look:
    return Look(view.cut(figure.image), warped_labels(figure.parts, view.from_source, view.size))


def _cut(cutter: GarmentCutter, picture: Picture, category: Category) -> Garment | None:
    try:
        return cutter.cut(picture, category)
    except WildVidFitError:
        return None


def undyed(look: Look, category: Category, covered: bool = False) -> Look:
    """The person in a flat grey stand-in for their garment. With `covered`, it also hides their bare limbs."""
    parts = look.parts.copy()
    if covered:
        for limb in BARE[category]:
            loose = cv2.dilate((look.parts == limb).view(np.uint8), np.ones((5, 5))).view(bool)
            cloth = Part.TOP if limb is Part.ARMS else Part.TROUSERS
            parts[loose & where(look.parts, limb, Part.BACKGROUND)] = cloth
    hidden = where(look.parts, *CLOTH[category]) | (parts != look.parts)
    return Look(np.where(hidden[..., None], np.uint8(OLD_GREY), look.image), parts)


def scrubbed(fitting: Fitting, mask: Mask) -> Look:
    """The picture before, with nothing of the true one inside the mask: skin is the tone that shows outside it,
    and all else but the old garment is inpainted."""
    before = fitting.before
    rest = mask & ~where(before.parts, *CLOTH[fitting.garment.kind.category])
    image = cv2.inpaint(before.image, mask.view(np.uint8), 3, cv2.INPAINT_TELEA)
    skin = where(before.parts, *SKIN)
    if (skin & ~mask).any():
        image[skin & mask] = np.median(before.image[skin & ~mask], 0)
    return Look(np.where(rest[..., None], image, before.image), before.parts)


def street_fitting(photo: Path, cutter: GarmentCutter, lower: bool = False) -> Fitting | None:
    """A labelled photo is its own answer, and its garment is laid flat. None if that garment does not show well."""
    figure = street_figure(photo)
    if (figure.parts == SOME_CLOTHES).any():
        return None
    figure = replace(figure, parts=np.where(figure.parts == NOT_THEM, np.uint8(Part.BACKGROUND), figure.parts))
    category = Category.LOWER if lower else worn_category(figure.parts)
    flat = flattened(figure.image, figure.parts, figure.pose, category)
    if not (garment := flat and _cut(cutter, Picture(*flat, photo.name), category)):
        return None
    view = _view(figure, category)
    truth = _framed(figure, view)
    return Fitting(undyed(truth, category), truth, figure.pose.moved(view.from_source), garment, is_worn=True)


def redyed(fitting: Fitting, random: np.random.Generator) -> Fitting:
    """The garment in another colour, on the person and in its photo. Folds keep their contrast."""
    garment, cloth = fitting.garment, where(fitting.truth.parts, *CLOTH[fitting.garment.kind.category])
    lightest = np.percentile(fitting.truth.image[cloth], 80, axis=0)
    wanted = np.array(random_colour(random))
    gain = np.minimum(wanted / (lightest + 1), 2)
    dye = np.c_[np.diag(gain), 0.6 * (wanted - gain * lightest)]
    alpha = cv2.GaussianBlur(cloth.astype(np.float32), (0, 0), 0.6)
    truth = Look(dyed(fitting.truth.image, dye, alpha), fitting.truth.parts)
    return replace(fitting, truth=truth, garment=replace(garment, image=dyed(garment.image, dye, garment.alpha)))


def mannequin_fittings(
    backgrounds: Sequence[Path], cutter: GarmentCutter, stances: int, random: np.random.Generator
) -> Iterator[Fitting]:
    """One body in two outfits, in several stances. Each outfit is the other's "before"."""
    from wildvidfit.data.mannequin.person import random_mannequin, random_photograph, shop_photo
    from wildvidfit.data.mannequin.wardrobe import random_outfit

    person = random_mannequin(random)
    outfits = [person.outfit[:2], random_outfit(person.body, random)[:2]]
    if any(dresses := [outfit[0].part is Part.DRESS for outfit in outfits]):
        category, pieces = (
            Category.DRESS,
            [outfit * is_dress for outfit, is_dress in zip(outfits, dresses, strict=True)],
        )
    else:
        category, changed = (Category.UPPER, 0) if random.random() < 0.75 else (Category.LOWER, 1)
        outfits[1][1 - changed] = outfits[0][1 - changed]
        pieces = [[outfit[changed]] for outfit in outfits]
    garments = [
        _cut(cutter, Picture(shop_photo(person.body, piece), None, "mannequin"), category) if piece else None
        for piece in pieces
    ]
    for seed in random.integers(2**62, size=stances):
        scenery = backdrop(np.array(Image.open(backgrounds[seed % len(backgrounds)]).convert("RGB")), random)
        figures = [
            random_photograph(replace(person, outfit=outfit), np.random.default_rng(seed), 300) for outfit in outfits
        ]
        view, looks = _view(figures[0], category), []
        for figure in figures:
            present = view.cut((figure.parts > 0).astype(np.float32))
            look = _framed(replace(figure, image=figure.image * (figure.parts > 0)[..., None]), view)
            image = look.image + cv2.resize(scenery, SIZE) * (1 - present[..., None])
            looks.append(Look(filmed(cv2.convertScaleAbs(image), np.random.default_rng(seed)), look.parts))
        for garment, truth, before in zip(garments, looks, looks[::-1], strict=True):
            if garment:
                yield Fitting(before, truth, figures[0].pose.moved(view.from_source), garment, is_worn=False)
