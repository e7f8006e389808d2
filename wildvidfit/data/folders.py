"""Finding and checking the photos and clips in a folder."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wildvidfit.errors import WildVidFitError
from wildvidfit.media.source import open_source
from wildvidfit.media.stills import open_image

PHOTOS = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp"}
CLIPS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".wmv", ".3gp", ".gif"}
_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


def files_under(folder: Path) -> list[Path]:
    """In the same order on every system, less hidden files and those that file managers leave."""
    found = []
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if not path.name.startswith(".") and path.name.lower() not in _LITTER:
            is_loop = path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
            found += [] if is_loop else files_under(path) if path.is_dir() else [path]
    return found


def _fault(path: Path) -> str | None:
    try:
        if path.suffix.lower() in CLIPS:
            open_source(path)
            return None
        with open_image(path) as image:
            image.draft(None, (64, 64))  # a JPEG is still read to its end, only faster
            image.load()
    except WildVidFitError as error:
        return str(error)
    return None


def check_files(paths: Iterable[Path]) -> None:
    """Decode every photo and open every clip, and name those that are missing or broken."""
    with ThreadPoolExecutor() as pool:
        raise_faults([fault for fault in pool.map(_fault, dict.fromkeys(paths)) if fault])


def raise_faults(faults: list[str]) -> None:
    if faults:
        more = [f"... and {len(faults) - 10} more."] if len(faults) > 10 else []
        raise WildVidFitError("\n".join(faults[:10] + more))
