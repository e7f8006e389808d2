"""What the analyser took for the person, and is not. Left alone, it would be painted."""

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, HIPS, KNEES, PALMS, SHOULDERS, SKIN, Part, where
from wildvidfit.arrays import Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import grown, touching
from wildvidfit.engines.drape.form import ARMS, Form
from wildvidfit.engines.drape.survey import LONG_SLEEVE, Wearer

GRASP = 0.25  # torso lengths from a palm
BACKDROP = 14  # levels within which a pixel is of a plain backdrop's colour


def _held(parts: Labels, form: Form, wearer: Wearer) -> Mask:
    """Pieces of "top" that are cut off from it and lie past its cuffs: things in the hands, or a watch."""
    top = where(parts, Part.TOP, Part.DRESS)
    worn = np.zeros(parts.shape, np.uint8)
    joints = form.pose.joints
    hips = form.pixels(wearer.seat_centre + np.array([-1, 1]) * (wearer.seat - 0.1), np.full(2, 0.9))
    trunk = [*joints[SHOULDERS], *joints[HIPS], *hips, *joints[KNEES][: 2 * wearer.in_dress]]
    lines = [cv2.convexHull(np.round(trunk).astype(np.int32))]
    for arm in ARMS:
        along = np.minimum([0, 1, 2], wearer.sleeve)
        sleeve = np.transpose([np.interp(along, range(3), axis) for axis in joints[arm].T])
        lines.append(sleeve.round().astype(np.int32))
    cv2.fillConvexPoly(worn, lines[0], 1)
    cv2.polylines(worn, lines, True, 1, max(round(0.2 * form.unit), 1))
    in_hand = np.zeros_like(worn)
    for palm in joints[PALMS].round().astype(int).tolist():
        cv2.circle(in_hand, palm, round(GRASP * form.unit), 1, -1)
    if not (top & (in_hand > worn)).any():
        return np.zeros_like(top)
    loose = top & ~touching(top, worn.view(bool))
    return touching(loose, in_hand.view(bool)) if loose.any() else loose


def _gaps(image: Pixels, parts: Labels, form: Form, wearer: Wearer) -> Mask:
    """A studio's backdrop, where it shows in a slit too thin for the analyser: between fingers, or between
    a bare arm and the trunk."""
    gaps, few_parts, few_colours = np.zeros(parts.shape, bool), parts[::8, ::8], image[::8, ::8]
    if len(scenery := few_colours[where(few_parts, Part.BACKGROUND)]) < 30:
        return gaps
    usual = np.median(scenery, axis=0)
    alike = cv2.inRange(few_colours, usual - BACKDROP, usual + BACKDROP) > 0
    worn, bare = (where(few_parts, *group) for group in (CLOTHES, SKIN))
    if alike[where(few_parts, Part.BACKGROUND)].mean() < 0.8 or alike[bare].sum() > 0.2 * bare.sum():
        return gaps
    suspects = where(parts, Part.HANDS)
    if wearer.sleeve < LONG_SLEEVE:
        beside = where(parts, Part.ARMS, *(CLOTHES if alike[worn].sum() < 0.02 * worn.sum() else ()))
        suspects |= beside & grown(where(parts, Part.ARMS), 0.08 * form.unit)
    gaps = suspects & (abs(form.aside) > 0.2) & (cv2.inRange(image, usual - BACKDROP, usual + BACKDROP) > 0)
    gaps |= grown(gaps, 1) & where(parts, Part.ARMS)
    # The skin's outermost pixels are part backdrop, and would be a pale line on the cloth that is laid behind it.
    rim = where(parts, Part.HANDS, Part.ARMS) & grown(gaps | where(parts, Part.BACKGROUND), 1)
    rim[rim] = np.linalg.norm(image[rim] - usual, axis=1) < 0.6 * np.linalg.norm(wearer.skin - usual)
    return gaps | rim | (grown(gaps, 1) & where(parts, Part.HANDS) & grown(where(parts, *CLOTHES), 1))


def without_intruders(image: Pixels, parts: Labels, form: Form, wearer: Wearer) -> Labels:
    parts = parts * ~_gaps(image, parts, form, wearer)
    if wearer.sleeve < LONG_SLEEVE:  # only bare arms set a thing in the hand apart from the top
        parts[_held(parts, form, wearer)] = Part.CARRIED
    return parts
