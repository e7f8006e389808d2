"""A case as a stream: each frame of its result, beside the same frame of all that belongs to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import cv2
import numpy as np
from PIL import Image

from wildvidfit.arrays import Mask, Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation.cases import Case, Media
from wildvidfit.evaluation.figures import Protocol
from wildvidfit.evaluation.pictures import SMALLEST_SIDE, resized
from wildvidfit.media.source import Source, open_source

ASPECT_SLACK = 0.03  # sides that were rounded, as a logarithm


@dataclass(frozen=True)
class Aligned:
    """All at the result's size."""

    result: Pixels
    reference: Pixels | None
    source: Pixels | None
    region: Mask | None  # the garment
    allowed: Mask | None  # where repainting was allowed


def open_result(case: Case) -> Source:
    result = open_source(case.result)
    if min(result.size) < SMALLEST_SIDE:
        raise WildVidFitError(f"The result '{case.name}' is under {SMALLEST_SIDE} pixels a side, too small to score.")
    return result


def at_size(footage: Media, size: tuple[int, int], protocol: Protocol) -> Iterator[Pixels]:
    method = Image.Resampling.LANCZOS if protocol.lanczos else Image.Resampling.BILINEAR
    return (resized(frame.image, size, method) for frame in open_source(footage).frames())


def check_shapes(case: Case) -> None:
    """Open all of a case's files. Pictures of another shape would be scored squashed, against the wrong pixels."""
    width, height = open_result(case).size
    for role, footage in (("reference", case.reference), ("source", case.source), ("mask", case.mask)):
        if footage is not None:
            other = open_source(footage).size
            if abs(np.log(width * other[1] / (height * other[0]))) > ASPECT_SLACK:
                raise WildVidFitError(
                    f"The result '{case.name}' is {width}x{height}, and its {role} is {other[0]}x{other[1]}: "
                    "they must have the same shape."
                )


def masks_of(footage: Media, size: tuple[int, int]) -> Iterator[Mask]:
    """One picture serves every frame. A mask of zeros and ones is read as it was meant."""
    source = open_source(footage)
    for frame in source.frames():
        levels = cv2.resize(frame.image, size, interpolation=cv2.INTER_NEAREST_EXACT).max(2)
        mask = levels > (0 if levels.max() == 1 else 127)
        yield from repeat(mask) if source.is_still else [mask]


def aligned(
    case: Case, protocol: Protocol, regions: Iterator[Mask] | None, allowed: Iterator[Mask] | None
) -> Iterator[Aligned]:
    result = open_result(case)
    footage = {"reference": case.reference, "source": None if case.source is case.reference else case.source}
    pictures = {role: at_size(each, result.size, protocol) for role, each in footage.items() if each is not None}

    def take(role: str, stream: Iterator[np.ndarray] | None) -> np.ndarray | None:
        if stream is not None and (found := next(stream, None)) is None:
            raise WildVidFitError(f"The result '{case.name}' has more frames than its {role}.")
        return None if stream is None else found

    for frame in result.frames():
        reference, source = (take(role, pictures.get(role)) for role in footage)
        source = reference if case.source is case.reference else source
        yield Aligned(frame.image, reference, source, take("mask", regions), take("mask", allowed))
    for role, stream in pictures.items():
        if next(stream, None) is not None:
            raise WildVidFitError(f"The result '{case.name}' has fewer frames than its {role}.")
