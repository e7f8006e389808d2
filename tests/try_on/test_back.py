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
