"""Photos in and out."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from wildvidfit.arrays import Floats, Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.base import EDITED, existing_file

register_heif_opener()

ImageLike: TypeAlias = str | Path | Image.Image | NDArray[Any]

MAX_PIXELS = 210_000_000  # the largest phone cameras give 200 million
# Pillow refuses twice its own limit, which would be too few.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
# Named, because some of Pillow's other readers start outside programs.
READABLE = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000"]
_JPEG = ("JPEG", {"quality": 95, "subsampling": 0})
_TIFF = ("TIFF", {"compression": "tiff_lzw"})
WRITABLE: dict[str, tuple[str, dict[str, Any]]] = {
    ".png": ("PNG", {}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": ("WEBP", {"lossless": True}),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".heic": ("HEIF", {"quality": 90}),
}


@dataclass(frozen=True)
class Picture:
    image: Pixels  # upright; not multiplied by alpha
    alpha: Floats | None  # None if it is opaque
    name: str

    def on_white(self) -> Pixels:
        if self.alpha is None:
            return self.image
        return np.rint(255 - self.alpha[..., None] * (255 - self.image)).astype(np.uint8)


class NotAnImageError(WildVidFitError):
    """The file is of another kind, as opposed to a damaged image."""


@contextmanager
def open_image(path: str | Path) -> Iterator[Image.Image]:
    """A file's image, of whatever format its content says. Faults while it is decoded become plain errors."""
    too_large = f"{path} has over {MAX_PIXELS // 10**6} megapixels, the limit for a photo."
    try:
        with warnings.catch_warnings(action="ignore"):  # of large photos and damaged EXIF
            Image.init()
            image = Image.open(existing_file(path), formats=[name for name in READABLE if name in Image.OPEN])
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise WildVidFitError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise WildVidFitError(too_large) from error
    except UnidentifiedImageError as error:
        raise NotAnImageError(f"{path} is not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF image.") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise WildVidFitError(f"Cannot read the image {path}: {error}") from error


def _bytes(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.dtype == np.uint8:
        return array
    top = 1 if array.dtype.kind in "fb" else 65535 if array.dtype.kind == "u" and array.itemsize == 2 else 255
    if array.dtype.kind not in "fbiu" or not -0.01 <= array.min() <= array.max() <= top + 0.01:
        raise WildVidFitError(f"The values of {name} ({array.dtype}) must lie between 0 and {top}.")
    return np.rint(array.astype(np.float32) * (255 / top)).clip(0, 255).astype(np.uint8)


def _from_array(array: NDArray[Any], name: str) -> Image.Image:
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise WildVidFitError(f"An image must be height x width x 3 (RGB) or 4 (RGBA), but {name} is {array.shape}.")
    return Image.fromarray(_bytes(array[..., 0] if array.shape[2:] == (1,) else array, name))


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    colours = image.convert({"CMYK": "CMYK", "LAB": "LAB", "L": "L", "LA": "L"}.get(image.mode, "RGB"))
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers, too, ignore a profile that is damaged or does not fit
            srgb = ImageCms.createProfile("sRGB")
            colours = ImageCms.profileToProfile(colours, io.BytesIO(profile), srgb, outputMode="RGB") or colours
    return colours.convert("RGB")


def _picture(image: Image.Image, name: str) -> Picture:
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to 255, not scale them
        grey = np.asarray(image)
        image = _from_array(grey if image.mode == "F" else grey.astype(np.uint16), name)
    alpha = None
    if image.has_transparency_data:
        image = image if image.mode == "LA" else image.convert("RGBA")
        if (opacity := np.asarray(image.getchannel("A"))).min() < 255:
            alpha = opacity / np.float32(255)
    return Picture(np.array(_to_srgb(image, profile)), alpha, name)


def read_image(item: ImageLike) -> Picture:
    """A photo as a viewer shows it. Arrays are RGB or RGBA: integers, or floats from 0 to 1."""
    if isinstance(item, str | Path):
        with open_image(item) as image:
            return _picture(image, Path(item).name)
    if isinstance(item, Image.Image):
        name = Path(getattr(item, "filename", "") or "the image").name
        try:
            return _picture(item, name)
        except (OSError, ValueError) as error:
            raise WildVidFitError(f"Cannot read {name}: {error}") from error
    if isinstance(item, np.ndarray):
        return _picture(_from_array(item, "the array"), "the array")
    raise WildVidFitError(f"An image must be a path, a PIL image or a NumPy array, not {type(item).__name__}.")


def write_result(picture: Picture, path: Path, suffix: str) -> None:
    """Save in the format of `suffix`, marked as edited. None of the source's metadata is carried over."""
    kind, options = WRITABLE[suffix]
    image = Image.fromarray(picture.on_white() if kind == "JPEG" else picture.image)
    if picture.alpha is not None and kind != "JPEG":
        image.putalpha(Image.fromarray(_bytes(picture.alpha, picture.name)))
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.ImageDescription] = EDITED
    text.add_text("Comment", EDITED)
    image.save(path, kind, exif=exif.tobytes(), pnginfo=text, **options)
