"""Opening whatever a user gives as the person: a video, a photo, an animation, or images in memory."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from wildvidfit.errors import WildVidFitError
from wildvidfit.media.base import INSTANT, Frame, Source, existing_file
from wildvidfit.media.stills import ImageLike, NotAnImageError, Picture, open_image, read_image
from wildvidfit.media.video import VideoSource

__all__ = ["Frame", "Source", "SourceLike", "StillSource", "open_source"]

SourceLike: TypeAlias = ImageLike | Sequence[ImageLike]


class StillSource(Source):
    is_still, frame_count = True, 1

    def __init__(self, picture: Picture, path: Path | None = None) -> None:
        self.picture, self.name, self.path = picture, picture.name, path
        self.size = picture.image.shape[1], picture.image.shape[0]
        is_photo = path and path.suffix.lower() in (".jpg", ".jpeg", ".heic", ".heif") and picture.alpha is None
        self.result_suffix = ".jpg" if is_photo else ".png"

    def frames(self) -> Iterator[Frame]:
        yield Frame(self.picture.image.copy(), 0.0, is_last=True)


class SequenceSource(Source):
    seeks = True

    def __init__(self, images: Sequence[ImageLike] | NDArray[Any], frame_rate: float) -> None:
        if not len(images):
            raise WildVidFitError("The list of frames is empty.")
        if not 0.01 < frame_rate <= 1000:
            raise WildVidFitError(f"The frame rate must lie between 0.01 and 1000, not {frame_rate}.")
        self._images, self.name, self.frame_rate, self.frame_count = images, "the frames", frame_rate, len(images)
        height, width = read_image(images[0]).image.shape[:2]
        self.size = width, height

    def frames(self) -> Iterator[Frame]:
        return self.frames_since(0)

    def frames_since(self, time: float) -> Iterator[Frame]:
        for index in range(max(math.ceil((time - INSTANT) * self.frame_rate), 0), len(self._images)):
            image = read_image(self._images[index]).on_white()
            if (size := image.shape[1::-1]) != self.size:
                raise WildVidFitError(f"Frame {index} is {size[0]}x{size[1]}, unlike the first: {self.size}.")
            yield Frame(image, index / self.frame_rate, 1 / self.frame_rate, index == len(self._images) - 1)


class AnimationSource(Source):
    """An animated GIF, PNG, WebP or AVIF."""

    path: Path

    def __init__(self, path: Path, count: int) -> None:
        self.name, self.path, self.frame_count = path.name, path, count
        first = next(self.frames())
        self.size, self.frame_rate = (first.image.shape[1], first.image.shape[0]), 1 / first.duration

    def frames(self) -> Iterator[Frame]:
        time = 0.0
        with open_image(self.path) as animation:
            for number, image in enumerate(ImageSequence.Iterator(animation), 1):
                pixels = read_image(image).on_white()
                duration = (image.info.get("duration") or 100) / 1000  # browsers show an untimed frame this long
                yield Frame(pixels, time, duration, number == self.frame_count)
                time += duration


def _open_file(path: Path) -> Source:
    try:
        with open_image(path) as image:
            # The further images of a phone's JPEG or HEIC are depth and gain maps, not frames.
            count = getattr(image, "n_frames", 1) if image.format in ("GIF", "PNG", "WEBP", "AVIF") else 1
    except NotAnImageError:
        return VideoSource(path)
    return AnimationSource(path, count) if count > 1 else StillSource(read_image(path), path)


def open_source(item: SourceLike, frame_rate: float = 30.0) -> Source:
    """A file is judged by its content, not its name. `frame_rate` times a list or an array of frames."""
    if isinstance(item, str | Path):
        return _open_file(existing_file(item))
    if isinstance(item, Image.Image) or (isinstance(item, np.ndarray) and item.ndim != 4):
        return StillSource(read_image(item))
    if isinstance(item, Sequence | np.ndarray):
        return SequenceSource(item, frame_rate)
    raise WildVidFitError(f"A video must be a path, an image, or a list or array of images, not {type(item).__name__}.")
