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


def _gaps(image: Pixels, parts: Labels, form: Form) -> Mask:
    """A studio's backdrop, where it shows between an arm and the trunk in a slit too thin for the analyser."""
    gaps, few_parts, few_colours = np.zeros(parts.shape, bool), parts[::8, ::8], image[::8, ::8]
    if len(scenery := few_colours[where(few_parts, Part.BACKGROUND)]) < 30:
        return gaps
    usual = np.median(scenery, axis=0)
    alike = cv2.inRange(few_colours, usual - BACKDROP, usual + BACKDROP) > 0
    worn, bare = (where(few_parts, *group) for group in (CLOTHES, SKIN))
    if alike[where(few_parts, Part.BACKGROUND)].mean() < 0.8 or alike[bare].sum() > 0.2 * bare.sum():
        return gaps
    suspects = [Part.ARMS, *(CLOTHES if alike[worn].sum() < 0.02 * worn.sum() else ())]
    beside_arms = grown(where(parts, Part.ARMS), 0.08 * form.unit) & (abs(form.aside) > 0.2) & where(parts, *suspects)
    gaps = beside_arms & (cv2.inRange(image, usual - BACKDROP, usual + BACKDROP) > 0)
    return gaps | (grown(gaps, 1) & where(parts, Part.ARMS))


def without_intruders(image: Pixels, parts: Labels, form: Form, wearer: Wearer) -> Labels:
    """Only bare arms set them apart from the top."""
    if wearer.sleeve < LONG_SLEEVE:
        parts = parts * ~_gaps(image, parts, form)
        parts[_held(parts, form, wearer)] = Part.CARRIED
    return parts
