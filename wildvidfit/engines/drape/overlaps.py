"""Soft edges for hands and hair. A pixel there is a mix of them and the old cloth; the new cloth takes its share."""

import cv2
import numpy as np

from wildvidfit.analysis.geometry import sampled
from wildvidfit.analysis.light import BARE_REDNESS, REDNESS
from wildvidfit.arrays import Floats, Mask, Pixels
from wildvidfit.engines.drape.fields import around, blurred, depth, grown, ramp, spread

STRONG_DYE = 55  # levels from grey
NESTLED = 0.93  # the light on cloth right beside what is in front of it, against that a little further off
PALER = 90  # levels by which cloth must be paler than hair to be told from its sheen


def _colours_near(image: np.ndarray, region: Mask, pixels: tuple[np.ndarray, ...], step: int) -> tuple[Floats, Floats]:
    """At those pixels: the region's mean colour within a few steps, and its variance."""
    colours, weights = image[::step, ::step].astype(np.float32), region[::step, ::step].astype(np.float32)
    terms = cv2.merge([*cv2.split(colours), cv2.transform(np.square(colours), np.ones((1, 3)))])
    rows, columns = (place.astype(np.float32) / step for place in pixels)
    total = sampled(blurred(weights, 2.5), columns, rows)[:, None]
    means = sampled(blurred(terms * cv2.merge([weights] * 4), 2.5), columns, rows) / (total + 1e-6)
    variance = means[:, 3] - np.square(means[:, :3]).sum(1)
    return means[:, :3], np.where(total[:, 0] > 0.02, variance, 1e6)


def soften_overlaps(
    old: Pixels, new: Floats, front: Mask, replaced: Mask, reach: float, is_skin: bool, blur: float
) -> Mask:
    """Changes `new` within `reach` of the edge between `front` and the cloth that was `replaced`, and tells where.

    Skin has highlights that would pass for a share of pale cloth, so where it is most of the mix, it stays as it is.
    Only dark cloth is taken out of it there, and only as far as the `blur` reaches.
    """
    if not (front[near := around(replaced, reach)]).any():
        return np.zeros_like(front)
    near_front, near_cloth = np.zeros((2, *front.shape), bool)
    near_front[near], near_cloth[near] = grown(front[near], reach), grown(replaced[near], reach)
    edge = near_front & near_cloth & (front | replaced)
    if not edge.any():
        return edge
    box, step = around(edge, 4 * reach), max(round(reach / 2), 1)
    old, new, in_front = old[box], new[box], front[box]
    pixels = np.nonzero(edge[box])
    pure_cloth = replaced[box] & ~near_front[box]
    body, body_variance = _colours_near(old, in_front & ~grown(replaced[box], reach / 2), pixels, step)
    cloth, cloth_variance = _colours_near(old, pure_cloth, pixels, step)
    seen, laid, apart = old[pixels] - cloth, new[pixels], body - cloth
    contrast = np.square(apart).sum(1) + 1e-3
    whole = share = (seen * apart).sum(1) / contrast
    # A print, or cloth of the skin's own colour, cannot be told from a mix.
    unexplained = np.square(seen - share[:, None] * apart).sum(1) + cloth_variance + 0.2 * body_variance + 150
    sure = (ramp(contrast / unexplained, 2.5, 6) * ramp(blurred(replaced[box], reach / 2)[pixels], 0.02, 0.15))[:, None]
    # A pale print is as light as skin, but not as red.
    redder = apart @ REDNESS
    share = np.where(
        (redder > BARE_REDNESS) & ~in_front[pixels], np.minimum(share, seen @ REDNESS / np.maximum(redder, 1)), share
    )
    share = np.where(in_front[pixels], ramp(share, 0.1, 0.7), ramp(share, 0.25, 0.95))[:, None]
    soft = grown(in_front, 1) if is_skin else in_front  # the new cloth's soft edge lets the old show through
    behind = np.where(soft[pixels][:, None], NESTLED * _colours_near(new, pure_cloth, pixels, step)[0], laid)
    tinge = 1 - whole.clip(0, 1)
    if is_skin:
        tinge *= ramp(depth(~replaced[box])[pixels], 1 + 2 * blur, blur) * (apart.sum(1) > 0)
    own = old[pixels] + tinge[:, None] * apart
    mixed = behind + share * (body + share**2 * (own - body) - behind)
    new[pixels] = laid + sure * (mixed - laid)
    return edge


def strong_dye(image: Pixels, cloth: Mask) -> Floats | None:
    """The cloth's usual colour, if that is far from grey."""
    if len(seen := image[::8, ::8][cloth[::8, ::8]]) < 8:
        return None
    dye = np.median(seen, axis=0).astype(np.float32)
    return dye if np.linalg.norm(dye - dye.mean()) > STRONG_DYE else None


def replace_spill(
    old: Pixels, new: Floats, front: Mask, removed: Mask, dye: Floats, reach: float, pure: Mask | None = None
) -> Mask:
    """A strong dye shows between strands of hair and beside a cord, in light or in shade. As a chroma key does, this
    puts what took the `removed` cloth's place there too. It changes `new`, and tells where.

    `pure` shows the colours that `front` would have without the dye, where all of it may be tinged.
    """
    changed = np.zeros_like(front)
    if not front.any():
        return changed
    chroma = dye - dye.mean()
    strength = float(chroma @ chroma)
    box, step = around(front, reach), max(round(reach / 4), 1)
    own = float(np.percentile(old[box][front[box]] @ chroma, 35)) / strength
    if pure is not None:
        own = float(np.percentile(old[pure] @ chroma, 90)) / strength
    # `soften_overlaps` has been at a hand's edge, on both sides of it, so what it left is keyed.
    tinged, picture = (front[box], old[box]) if pure is None else (grown(front[box], 2), new[box])
    pixels = np.nonzero(tinged & grown(removed[box], reach))
    colours = picture[pixels].astype(np.float32)
    keyed = colours @ chroma / strength
    off_hue = colours - colours.mean(1, keepdims=True) - keyed[:, None] * chroma  # a dye's hue shifts in shadow
    share = np.clip((keyed - own) / max(1 - own, 0.5), 0, 1.2)
    sure = (ramp(share, 0.12, 0.22) * ramp(np.linalg.norm(off_hue, axis=1), 40, 25))[:, None]
    behind = _colours_near(new[box], removed[box], pixels, step)[0]
    if pure is None:  # a hand's own hue is no fault
        colours -= off_hue
    new[box][pixels] += sure * (colours + share[:, None] * (behind - dye) - new[box][pixels])
    changed[box][pixels] = sure[:, 0] > 0
    return changed


def replace_pale_gaps(old: Pixels, new: Floats, hair: Mask, removed: Mask, scenery: Mask, reach: float) -> Mask:
    """Pale cloth shows between the thin ends of darker hair. This puts what took the `removed` cloth's place there
    too. It changes `new`, and tells where."""
    changed, (few_hairs, few_cloths) = np.zeros_like(hair), (old[::6, ::6][each[::6, ::6]] for each in (hair, removed))
    if min(len(few_hairs), len(few_cloths)) < 8:
        return changed
    # Hair is brown or yellow however light it is, so its weakest channel tells it from white.
    own, pale = np.percentile(few_hairs.min(1), 70), np.percentile(few_cloths.min(1), 30)
    if pale - own < PALER:
        return changed
    box = around(hair, reach / 3)
    from_cloth = depth(~removed[box])
    pixels = np.nonzero(hair[box] & (from_cloth < np.minimum(reach, depth(~scenery[box]))))
    colours = old[box][pixels].astype(np.float32)
    share = ramp(colours.min(1), own, 0.85 * pale)[:, None] * ramp(from_cloth[pixels], reach, reach / 2)[:, None]
    behind = spread(new[box], removed[box])[pixels]
    mixed = np.maximum(colours - share * pale, (1 - share) * np.median(few_hairs, 0)) + share * behind
    new[box][pixels] += ramp(share, 0.02, 0.15) * (mixed - new[box][pixels])
    changed[box][pixels] = share[:, 0] > 0.02
    return changed
