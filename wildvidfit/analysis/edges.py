"""From the analyser's coarse chances to labels whose edges are the picture's."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, Part
from wildvidfit.analysis.geometry import chained, sampled, shift
from wildvidfit.arrays import Floats, Labels, Pixels

COLOUR_SAY = 2.0  # the most that colour can shift the log odds
HUE, LIGHTNESS = 2.2, 0.55  # what each counts for: shade and prints change a part's lightness more than its hue
REACH = 7  # cells over which a part's local colour is gathered


def _pooled(chances: Floats) -> Floats:
    """A plane for each part. Doubt about which garment a pixel shows is no doubt that it shows one, so the likeliest
    gets the others' share."""
    planes = chances.transpose(2, 0, 1).copy()
    clothes = planes[CLOTHES[0] : CLOTHES[-1] + 1]
    sharpened = np.square(np.square(clothes)) + 1e-12
    clothes[:] = sharpened * (clothes.sum(0) / sharpened.sum(0))
    return planes


def _local_colours(planes: Floats, colours: Floats) -> Floats:
    """For each part, then cell: the sums close by of that part's red, green, blue, their squares, and its weight."""
    terms = [*cv2.split(colours), cv2.transform(np.square(colours), np.ones((1, 3))), np.float32(1)]
    weights = planes * np.square(planes)
    # The parts lie one under another, with rows between them that keep one's sums from the next.
    spaced = np.zeros((len(terms), len(planes), planes.shape[1] + REACH // 2, planes.shape[2]), np.float32)
    for sums, term in zip(spaced[:, :, : planes.shape[1]], terms, strict=True):
        np.multiply(weights, term, out=sums)
    blurred = cv2.blur(spaced.reshape(-1, planes.shape[2]), (REACH, REACH), borderType=cv2.BORDER_CONSTANT)
    return blurred.reshape(len(terms), len(planes), -1)


def sharp_labels(chances: Floats, colours: Floats, to_image: Floats, image: Pixels) -> Labels:
    """A doubtful pixel goes to whichever of its cell's two likeliest parts has, close by, a colour like its own."""
    size, (height, width), planes = (image.shape[1], image.shape[0]), chances.shape[:2], _pooled(chances)
    is_present = (planes == planes.max(0)).any((1, 2))
    is_present[[Part.BACKGROUND, Part.TOP]] = True
    present, planes = np.flatnonzero(is_present).astype(np.uint8), planes[is_present]
    # Here a cell is the square between four of the analyser's, so that it holds all that a pixel is interpolated from.
    likeliest = cv2.blur(cv2.merge(list(planes)), (2, 2), anchor=(0, 0)).reshape(-1, len(present))
    cells, first = np.arange(len(likeliest)), likeliest.argmax(1)
    doubtful = np.flatnonzero(likeliest[cells, first] < 0.95)
    likeliest[cells, first] = -1
    numbers = np.full(len(cells), -1, np.float32)
    numbers[doubtful] = np.arange(len(doubtful))
    to_corners = chained(shift(0.5, 0.5), to_image)
    labels, number_of = (
        cv2.warpAffine(
            field.reshape(height, width), to_corners, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        for field in (present[first], numbers)
    )
    pixels = np.flatnonzero(number_of >= 0)
    number = number_of.take(pixels).astype(np.intp)
    (scale, _, left), (_, _, top) = cv2.invertAffineTransform(to_image).tolist()
    rows, columns = (place.astype(np.float32) * scale for place in np.divmod(pixels, size[0]))
    rows, columns = (rows + top).clip(0, height - 1), (columns + left).clip(0, width - 1)
    seen = np.ascontiguousarray(image.reshape(-1, 3).take(pixels, 0).T, np.float32)
    seen = HUE * seen + (LIGHTNESS - HUE) * seen.mean(0)  # `@` would leave BLAS's threads spinning beside the network
    sums = _local_colours(planes, cv2.transform(colours, HUE * np.eye(3) + (LIGHTNESS - HUE) / 3))

    def evidence(choice: np.ndarray) -> tuple[Floats, Floats, Floats, Floats]:
        """For that part of each doubtful cell: its colour and variance, then the log of each pixel's chance, and of
        how well the pixel's colour fits."""
        local = sums[:, choice, doubtful]
        local = local[:4] / (local[4] + 1e-9)
        colour, variance = local[:3], np.maximum(local[3] - np.square(local[:3]).sum(0), 0) / 3 + 60
        off, spread = np.square(seen - colour.take(number, 1)).sum(0), variance.take(number)
        stacked_rows = rows + (choice * height).astype(np.float32).take(number)
        prior = np.log(sampled(planes.reshape(-1, width), columns, stacked_rows) + 1e-4)
        return colour, variance, prior, -2.5 * np.log(1 + off / (4 * spread)) - 0.4 * np.log(spread)

    second = likeliest[doubtful].argmax(1)
    colour, variance, prior, fit = zip(evidence(second), evidence(first[doubtful]), strict=True)
    # Between two parts of one colour, it would only speckle.
    apart = np.square(colour[0] - colour[1]).sum(0)
    say = (apart / (apart + 0.5 * (variance[0] + variance[1]))).take(number)
    changed = prior[0] - prior[1] + say * (fit[0] - fit[1]).clip(-COLOUR_SAY, COLOUR_SAY) > 0
    labels.put(pixels[changed], present[second].take(number[changed]))
    return cv2.medianBlur(labels, 5 if to_image[0, 0] > 4.5 else 3)
