"""What is scored: each result with whatever belongs to it, matched across folders by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.arrays import Pixels
from wildvidfit.data.folders import CLIPS, PHOTOS, files_under, raise_faults
from wildvidfit.data.pairs.lists import folded
from wildvidfit.errors import WildVidFitError

Media: TypeAlias = Path | Pixels | Sequence[Path] | Sequence[Pixels]  # a photo, a video, or its frames


@dataclass(frozen=True)
class Case:
    name: str
    result: Media
    reference: Media | None = None  # the true answer
    source: Media | None = None  # what the model was given
    garment: Path | Pixels | Garment | None = None
    mask: Media | None = None  # white where repainting was allowed
    category: Category | None = None


def is_video(footage: Media) -> bool:
    if isinstance(footage, Path):
        return footage.suffix.lower() in CLIPS
    return isinstance(footage, Sequence) and len(footage) > 1


def _in_order(frames: list[Path]) -> list[Path]:
    return sorted(frames, key=lambda path: [int(digits) for digits in re.findall(r"\d+", path.stem)])


def read_folder(folder: Path, frame_folders: bool = False) -> dict[str, Media]:
    """Its photos and videos, by their path without the suffix. With `frame_folders`, a subfolder is one video."""
    if not folder.is_dir():
        raise WildVidFitError(f"There is no folder {folder}.")
    groups: dict[str, list[Path]] = {}
    framed = set()
    for path in files_under(folder):
        is_frame = frame_folders and path.parent != folder and path.suffix.lower() in PHOTOS
        if is_frame or path.suffix.lower() in PHOTOS | CLIPS:
            name = folded((path.parent if is_frame else path.with_suffix("")).relative_to(folder).as_posix())
            if name in groups and not (is_frame and name in framed):
                raise WildVidFitError(f"{groups[name][0]} and {path} have one name. Keep only one of them there.")
            groups.setdefault(name, []).append(path)
            framed |= {name} if is_frame else set()
    if not groups:
        raise WildVidFitError(f"{folder} holds no photos or videos.")
    return {name: _in_order(paths) if name in framed else paths[0] for name, paths in groups.items()}


def _partners(names: list[str], place: Path | None, frame_folders: bool) -> list[Media | None]:
    """For each result, the item of its name in a folder. One file serves them all."""
    if place is None or place.is_file():
        return [place for _ in names]
    items, partners, faults = read_folder(place, frame_folders), [], []
    for name in names:
        plain = name.removesuffix("_dressed")
        partners.append(next((items[key] for key in (name, plain, f"{plain}_mask") if key in items), None))
        faults += [f"{place} has nothing named like the result '{name}'."] * (partners[-1] is None)
    raise_faults(faults)
    return partners


def cases_in(
    results: Path,
    references: Path | None = None,
    sources: Path | None = None,
    garments: Path | None = None,
    masks: Path | None = None,
    category: Category | None = None,
    frame_folders: bool = False,
) -> list[Case]:
    """A paired reference is also its result's source, unless sources are given."""
    found = read_folder(results, frame_folders)
    names = list(found)
    truths, given, allowed = (_partners(names, place, frame_folders) for place in (references, sources, masks))
    photos = [photo if isinstance(photo, Path) else None for photo in _partners(names, garments, False)]
    return [
        Case(name, found[name], truth, truth if source is None else source, photo, mask, category)
        for name, truth, source, photo, mask in zip(names, truths, given, photos, allowed, strict=True)
    ]
