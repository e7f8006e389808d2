"""A garment's back, guessed from its front: the fabric without the print."""

import cv2
import numpy as np
from scipy.ndimage import median_filter

from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.drape.fabric import Piece, continued
from wildvidfit.engines.drape.fields import blurred, grown, spread

SIZE = (96, 128)
ALIKE = 20  # a distance between `_colours`
NARROWEST_BLOCK = 17  # rows; finer bands are stripes
FOLD_ROWS = 31  # a fold that hangs is at least half so long
MOST_PRINTS = 4  # so many apart, amid a pattern, are its rarer motifs
PLACKET, LAPELS = 0.17, 0.55  # the half width of each, against the front's
WAISTBAND, POCKETS = 0.16, 0.62  # where each ends, as a share of the way to the crotch


def _colours(image: Pixels) -> Floats:
    return cv2.cvtColor(image, cv2.COLOR_RGB2LAB) * np.array([0.6, 1.3, 1.3], np.float32)


def _sides(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[:, 2:9], image[:, -9:-2]], 1)


def _foreign(colours: Floats) -> Mask:
    """Colours that the border lacks. An all-over pattern has a few of them everywhere, and those do not count."""
    border = np.vstack([_sides(colours)[::3, ::2].reshape(-1, 3), colours[-14:-2:3, ::4].reshape(-1, 3)])
    pixels = colours.reshape(-1, 3)
    gaps = np.square(pixels).sum(1)[:, None] - 2 * pixels @ border.T + np.square(border).sum(1)
    return blurred(((gaps < 14**2).mean(1) < 0.02).reshape(colours.shape[:2]), 3) > 0.35


def _blocks(image: Pixels) -> Pixels:
    """The fabric's colour in each row, one pixel wide. A block of another colour reaches both sides."""
    usual = np.median(_sides(image), (0, 1), keepdims=True).astype(np.uint8)
    left, right = (np.median(side, 1, keepdims=True).astype(np.uint8) for side in np.split(_sides(image), 2, 1))
    apart, *unusual = (
        np.linalg.norm(_colours(one) - _colours(other), axis=2, keepdims=True) > ALIKE
        for one, other in ((left, right), (left, usual), (right, usual))
    )
    # A few such rows, or rows with the usual colour between their ends, are two prints that happen to be level.
    crosses = (np.linalg.norm(_colours(image) - _colours(usual), axis=2) > ALIKE).mean(1)[:, None, None] > 0.55
    banded = median_filter(unusual[0] & unusual[1] & ~apart & crosses, (7, 1, 1))
    rows = continued(np.where(banded, left, usual), ~apart[..., 0])
    return median_filter(rows, (NARROWEST_BLOCK, 1, 1), mode="mirror")


def _folds(colours: Floats, ground: Floats) -> Mask:
    """Where the cloth differs from its `ground` only a little, in lightness, and all the way down a stretch."""
    off = colours - ground
    upright = median_filter(off[..., 0], (FOLD_ROWS, 1), mode="mirror")
    return (np.linalg.norm(off[..., 1:], axis=2) < 12) & (abs(off[..., 0]) < 45) & (abs(off[..., 0] - upright) < ALIKE)


def _mirrored_over(image: Pixels, first: int, last: int) -> Pixels:
    """Those rows take the cloth from below them."""
    rows = np.arange(len(image))
    return image[np.where((rows >= first) & (rows < last), 2 * last - rows, rows).clip(0, len(image) - 1)]


def _closed(image: np.ndarray, half_width: float, centre: float = 0) -> np.ndarray:
    """Without the middle and its buttons or zip: the two sides meet in a seam."""
    return cv2.resize(image[:, abs(np.linspace(-1, 1, image.shape[1]) - centre) > half_width], image.shape[1::-1])


def _placket_centre(colours: Floats) -> float:
    """From -1 to 1 across a patterned front: where a plain strip runs down it, or else its middle."""
    variety, places = blurred(colours[len(colours) // 4 :].std(0).sum(1)[None], 1.5)[0], np.linspace(-1, 1, SIZE[0])
    plainest = np.where(abs(places) < 0.35, variety, np.inf).argmin()
    return float(places[plainest]) if variety[plainest] < 0.7 * np.median(variety) else 0


def without_print(front: Piece, neck: float = 0, middle: float = PLACKET) -> Piece:
    """Stripes, checks and blocks of colour run round the body, so they stay. `neck` is the share of the length that a
    neck opening takes, and `middle` the share of the width that buttons or lapels may."""
    small, size = cv2.resize(front.image, SIZE, interpolation=cv2.INTER_AREA), front.image.shape[1::-1]
    blocks, colours = _blocks(small), _colours(small)
    printed = np.linalg.norm(colours - _colours(blocks), axis=2) > ALIKE
    if is_plain := _sides(printed).mean() < 0.25:
        printed &= ~_folds(colours, _colours(blocks))
        printed[:, :4] = printed[:, -4:] = False
    else:
        printed = _foreign(colours)
        printed &= cv2.connectedComponents(printed.view(np.uint8))[0] <= MOST_PRINTS
    printed = ~grown(~grown(printed, 9), 5)
    printed &= printed.mean() < (0.9 if is_plain else 0.3)  # more than that is the pattern itself
    known = cv2.resize(printed.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) == 0
    if not is_plain:  # amid a pattern, a collar and a placket cannot be told by their colours
        image = continued(front.image, known)
        if neck:
            image = _closed(_mirrored_over(image, 0, round(1.6 * neck * len(image))), middle, _placket_centre(colours))
        return Piece(image)
    ground = cv2.resize(blocks, size).astype(np.float32)
    weave = front.image - ground if known.all() else spread(front.image - ground, known)
    if neck:  # nor can a placket or a lapel of the cloth's own colour
        weave = _closed(weave, middle)
    return Piece(np.clip(ground + weave, 0, 255).astype(np.uint8))


def seat_of(front: Piece, crotch: float) -> Piece:
    """The back of trousers, which has no fly and no front pockets. `crotch` is a share of their length."""
    height, width = front.image.shape[:2]
    band, pockets = (max(round(share * crotch * height), 1) for share in (WAISTBAND, POCKETS))
    image = _mirrored_over(front.image, band, pockets)
    image[:band] = _closed(image[:band], 0.25)
    printed = grown(_foreign(_colours(cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA))), 4)
    if printed.mean() < 0.2:  # more than that is the wash of the cloth
        image = continued(image, cv2.resize(printed.view(np.uint8), (width, height)) == 0)
    return Piece(image)
