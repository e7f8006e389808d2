"""The print slides with the cloth, and finds its place again."""

from dataclasses import replace

import numpy as np
from drawn import crop_of, mannequin
from test_lower_body import form_of, wearing
from test_made_up_light import SKIN

from wildvidfit.analysis.body import Part, where
from wildvidfit.engines.drape.cling import Cling
from wildvidfit.engines.drape.fields import blurred
from wildvidfit.engines.drape.survey import survey


def test_a_print_that_has_slid_goes_back_sooner_while_arms_hide_it():
    crop = crop_of(mannequin())
    weave = (128 + 300 * blurred(np.random.default_rng(0).standard_normal(crop.image.shape), 2)).astype(np.uint8)
    cloth, [wearer] = where(crop.parts, Part.TOP, Part.ARMS)[..., None], survey([crop])
    sliding = [replace(crop, image=np.where(cloth, np.roll(weave, rows, 0), crop.image)) for rows in range(0, 12, 2)]
    crossed = wearing(sliding[-1], abs(form_of(crop).down - 0.35) < 0.15, Part.ARMS, SKIN)
    seen, hidden = (
        [cling.slide(each, wearer)[1] for each in sliding + [last] * 8]
        for cling, last in ((Cling(), sliding[-1]), (Cling(), crossed))
    )
    assert seen[5] > 0.04 and seen[-1] > 0.75 * seen[5] and hidden[-1] < 0.4 * seen[5]
