"""Labels whose shape or place gives them away: a strap that hangs from nothing, or a shoe halfway up a leg."""

import numpy as np

from wildvidfit.analysis.body import CLOTHES, KNEES, Groups, Part, where
from wildvidfit.analysis.flow import grey
from wildvidfit.analysis.light import BARE_REDNESS, redness
from wildvidfit.arrays import Labels, Mask, Pixels
from wildvidfit.engines.drape.fields import (
    adjoining,
    adrift,
    around,
    blurred,
    bridged_down,
    closed,
    depth,
    filled_across,
    rounded,
)
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.remnants import reclaimed
from wildvidfit.engines.drape.survey import LONG_SLEEVE, Wearer, loose_patches

BAG = 0.12  # torso lengths from edge to middle; a thing so big is no badge, and stays even if its strap is unseen


def as_worn(parts: Labels, form: Form, wearer: Wearer) -> Labels:
    """One frame may mix up a dress, a top and what is below it; the whole shot has voted."""
    if (too_high := where(parts, Part.TROUSERS) & (form.down < min(wearer.hem - 0.25, 0.7))).any():
        raised_knee = min(form.place(KNEES)[1]) < 1.1
        parts = parts if raised_knee else np.where(too_high, np.uint8(Part.TOP), parts)
    if wearer.in_dress:
        return np.where(where(parts, Part.TOP, Part.SKIRT), np.uint8(Part.DRESS), parts)
    if not where(parts, Part.DRESS).any():
        return parts
    below = (form.down > min(wearer.hem, 1)) & (abs(form.aside) < 0.4 + (form.down > 1.2))
    return np.where(parts == Part.DRESS, np.where(below, np.uint8(Part.SKIRT), np.uint8(Part.TOP)), parts)


def _islands(parts: Labels, form: Form, wears_strap: bool) -> Mask:
    """Things "carried" that lie wholly on the clothes and hang from nothing: a print, a lapel, a belt, or a badge whose
    cord is unseen. A strap that shows in most frames may have gaps in some."""
    if (carried := where(parts, Part.CARRIED)).any():
        reach = (0.06 if wears_strap else 0.03) * form.unit
        box = around(carried, reach)
        under = CLOTHES if wears_strap else (*CLOTHES, Part.NECK)
        held = ~where(parts[box], Part.CARRIED, *under) | (depth(carried[box]) > BAG * form.unit)
        held |= (form.down[box] < 0) & wears_strap  # a dark cord is lost on a dark collar
        carried[box] = adrift(carried[box], held, reach)
    return carried


def _strays(parts: Labels, form: Form) -> Mask:
    """Pieces of "trousers" or "skirt" that lie wholly on the top, above the hips."""
    lower = where(parts, Part.TROUSERS, Part.SKIRT)
    box = around(lower, 0)
    moored = ~where(parts[box], Part.TOP, Part.TROUSERS, Part.SKIRT, Part.CARRIED, Part.HANDS)
    moored |= form.down[box] > 0.95
    moored[-1] = True  # the frame may end there
    lower[box] = adrift(lower[box], moored)
    return lower


def _hat_scraps(parts: Labels, form: Form) -> Mask:
    """Pieces of "top" amid the hair, above the chin: a fur hat or a ribbon, which is not taken off with a hood."""
    top = where(parts, Part.TOP, Part.DRESS) & (form.down < -0.2)
    box = around(top, 0)
    top[box] = adrift(top[box], (form.down[box] >= -0.2) | where(parts[box], Part.ARMS, Part.HANDS))
    top[box] = adjoining(top[box], where(parts[box], Part.HAIR))
    return top


def _false_strangers(parts: Labels, form: Form) -> Mask:
    """Pieces of "someone else" that lie wholly on a sleeve: a cuff or a patch of another colour."""
    if (others := where(parts, Part.OTHER_PERSON)).any():
        box = around(others, 0)
        own = adrift(others[box], others[box] & (form.window(box).arm_gap > 0.12 * form.unit))
        others[box] = adjoining(own, where(parts[box], Part.TOP, Part.DRESS))
    return others


def _turn_ups(parts: Labels, form: Form) -> Mask:
    """Thin pieces of "shoe" that lie up the leg, apart from both feet: a turn-up, or the top of a sock."""
    if (shoes := where(parts, Part.SHOES)).any():
        there = form.window(box := around(shoes, 0))
        on_shin = np.logical_or(*((leg.along < 1.95) & (leg.gap < 0.1 * form.unit) for leg in there.legs))
        shoes[box] = adrift(shoes[box], shoes[box] & (~on_shin | (depth(shoes[box]) > 0.045 * form.unit)))
        shoes[box] = adjoining(shoes[box], where(parts[box], Part.TROUSERS))
    return shoes


def _leggings(image: Pixels, parts: Labels, unit: float, wearer: Wearer) -> Mask:
    """A little "leg" beside trousers is more of the same cloth, if it is a sliver or far darker than skin."""
    if wearer.shows_legs or not (legs := where(parts, Part.LEGS)).any():
        return np.zeros(parts.shape, bool)
    box = around(legs, 0.03 * unit)
    legs[box] &= (grey(image[box]) < 0.4 * wearer.skin.mean()) | closed(~legs[box], 0.02 * unit)
    legs[box] = adjoining(legs[box], where(parts[box], Part.TROUSERS))
    return legs


def _pale_print(image: Pixels, parts: Labels, unit: float) -> Mask:
    """What was taken for skin, but is too grey for it, and lies on a top with a light print."""
    found, skin = np.zeros(parts.shape, bool), where(parts, Part.HANDS, Part.ARMS)
    if not (over_top := skin & filled_across(where(parts, Part.TOP, Part.DRESS))).any():
        return found
    box = around(over_top, 0.05 * unit)
    red, light, top = redness(image[box]), grey(image[box]), where(parts[box], Part.TOP, Part.DRESS)
    if not top.any() or (usual := np.percentile(red[over_top[box]], 65)) < BARE_REDNESS:  # as gloves are
        return found
    ink = (red < 0.4 * usual) & (light > np.percentile(light[top], 15) + 40)
    if ink[top].mean() > 0.1:
        found[box] = rounded(ink & (top | over_top[box]), 0.012 * unit) & over_top[box]
    return found


def _specks(parts: Labels, unit: float) -> Mask:
    """ "Skin" on the top that is thinner than a finger: the strokes of a print, where a fast hand passed."""
    skin, top = where(parts, Part.HANDS, Part.ARMS), where(parts, Part.TOP, Part.DRESS)
    box = around(skin & filled_across(top), 0.05 * unit)
    specks = np.zeros_like(skin)
    specks[box] = skin[box] & (blurred(top[box], 0.015 * unit) > 0.55)
    return specks


def _teeth(parts: Labels, unit: float) -> Mask:
    """Hair hangs. Thin level pieces of it, with the top above and below them, are dark stripes or tucks."""
    hair = where(parts, Part.HAIR)
    box = around(hair, 0.06 * unit)
    hair[box] &= bridged_down(where(parts[box], Part.TOP, Part.DRESS), 0.06 * unit)
    return hair


def without_misfits(image: Pixels, parts: Labels, form: Form, wearer: Wearer, groups: Groups) -> Labels:
    """The labels, with each misfit given to what it lies on. The legs are studied only if they are of the groups."""
    labels = reclaimed(image, parts, form, wearer, groups)
    islands = _islands(parts, form, wearer.wears_strap)
    prints = islands & ((form.down < wearer.hem) | wearer.in_dress)
    prints |= _pale_print(image, parts, form.unit) | _specks(labels, form.unit) | _teeth(labels, form.unit)
    prints |= _false_strangers(parts, form)
    labels[prints] = Part.DRESS if wearer.in_dress else Part.TOP
    labels[_strays(labels, form)] = Part.TOP
    labels[_hat_scraps(labels, form)] = Part.HAIR
    # Any higher, a swinging hem would flicker.
    patches = loose_patches(labels, form) & (form.down > min(wearer.hem + 0.15, 1.15)) | (islands & ~prints)
    if any(Part.TROUSERS in group for group in groups):
        patches |= _turn_ups(labels, form) | _leggings(image, labels, form.unit, wearer)
    labels[patches] = Part.TROUSERS if (parts[::4, ::4] == Part.TROUSERS).any() else Part.SKIRT
    # Under long sleeves, bare arm that lies away from the arms is a pale print.
    if wearer.sleeve >= LONG_SLEEVE and (bare := where(parts, Part.ARMS) & (abs(form.aside) < 0.3)).any():
        there = form.window(box := around(bare, 0))
        labels[box][bare[box] & (there.arm_gap > 0.02 * form.unit) & (there.down < 0.85)] = Part.TOP
    return labels
