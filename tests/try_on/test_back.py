"""A garment's back, guessed from its front."""

import numpy as np
import pytest
from drawn import MAGENTA, shows, top

from wildvidfit.analysis.garment.types import Kind
from wildvidfit.engines.drape.back import without_print
from wildvidfit.engines.drape.fabric import Piece
from wildvidfit.engines.drape.pattern import draft

YELLOW = (235, 200, 30)


def test_two_level_prints_at_the_sides_make_no_band():
    front = np.full((256, 192, 3), MAGENTA, np.uint8)
    front[150:200, :30] = front[150:200, -30:] = YELLOW
    assert not shows(without_print(Piece(front), 0.1).image, YELLOW)[:, 50:-50].any()


@pytest.mark.parametrize("column", [70, 96, 122])
def test_a_placket_goes_wherever_the_photo_has_it(column):
    front = np.where((np.arange(256) // 6 % 2 == 0)[:, None, None], MAGENTA, YELLOW).repeat(192, 1).astype(np.uint8)
    front[:, column - 8 : column + 8] = MAGENTA
    assert shows(without_print(Piece(front), 0.1).image, YELLOW).mean(0).min() > 0.3


def test_a_plain_jackets_back_has_no_lapels():
    jacket = top("long", kind=Kind.JACKET)
    jacket.image[80:220, 215:225] = jacket.image[80:220, 287:297] = np.multiply(MAGENTA, 0.85)
    pattern = draft(jacket)
    front, back = (piece.image[..., 0].std() for piece in (pattern.front, pattern.back))
    assert back < 0.3 * front


def test_folds_that_hang_stay_on_the_back_and_a_print_among_them_does_not():
    folds = np.where(np.arange(192) // 12 % 4 == 2, 0.7, 1)[:, None]
    front = (np.full((256, 192, 3), 215) * folds).astype(np.uint8)
    front[30:60, 80:110] = MAGENTA
    back = without_print(Piece(front)).image
    assert not shows(back, MAGENTA).any() and back[150:, :, 0].std() > 0.9 * front[150:, :, 0].std()


def test_the_rarer_motifs_of_a_pattern_stay_on_the_back():
    front = np.where((np.indices((256, 192)) // 8).sum(0)[..., None] % 2, YELLOW, (30, 90, 40)).astype(np.uint8)
    for row in (30, 100, 170):
        front[row : row + 22, 45:67] = front[row + 20 : row + 42, 125:147] = MAGENTA
    assert np.array_equal(without_print(Piece(front)).image, front)
