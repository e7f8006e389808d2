"""A stand-in for a shop photo, made from someone who wears the garment.

A plain cut-out would give away the pose, the folds of light and the gaps where hands were, and a model would
learn to paste it back. So the garment is laid flat, mended and lit evenly; training then bends it at random.
"""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Part, Pose, where
from wildvidfit.analysis.garment.edges import largest_pieces
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.geometry import mask_bounds, pixel_grid, segment_distance, transformed, warped
from wildvidfit.arrays import Floats, Labels, Mask, Pixels

CLOTH = {
    Category.UPPER: (Part.TOP,),
    Category.LOWER: (Part.SKIRT, Part.TROUSERS),
    Category.DRESS: (Part.DRESS, Part.TOP, Part.SKIRT),  # its mask hides all of these, and the analyser mixes them
}
LONGEST_TORSO = 256  # pixels of the result
# Half-widths in torso lengths, and how far each limb bone leans outwards from straight down, in radians.
TRUNK, LIMB = 0.36, 0.15
ARM_LEAN, LEG_LEAN = (0.5, 0.35), (0.1, 0.05)


def worn_category(parts: Labels) -> Category:
    return Category.DRESS if (parts == Part.DRESS).sum() > 0.5 * (parts == Part.TOP).sum() else Category.UPPER


def _similarity(bone: Floats, new_start: Floats, new_end: Floats) -> Floats:
    start, end = bone
    turn = complex(*(new_end - new_start)) / complex(*(end - start))
    linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
    return np.c_[linear, new_start - linear @ start]


def _pieces(pose: Pose, limbs: list[list[int]], leans: tuple[float, float], unit: float) -> list[tuple[Floats, Floats]]:
    """For the trunk and each limb bone that is seen: its two ends, and the map that lays it flat."""
    spine = np.array([pose.joints[SHOULDERS].mean(0), pose.joints[HIPS].mean(0)])
    upright = _similarity(spine, unit * np.array([1.5, 0.6]), unit * np.array([1.5, 1.6]))
    pieces = [(spine, upright)]
    roots = transformed(pose.joints[limbs[0] if limbs else []], upright)
    for side, place in enumerate(roots):
        outwards = 1 if place[0] >= roots[1 - side][0] else -1
        for near, far, lean in zip(limbs, limbs[1:], leans, strict=False):
            bone = pose.joints[[near[side], far[side]]]
            length = np.linalg.norm(bone[1] - bone[0]) / pose.torso_length
            if pose.confidence[far[side]] < 0.3 or length < 0.1:
                break
            end = place + unit * length * np.array([outwards * np.sin(lean), np.cos(lean)])
            pieces.append((bone, _similarity(bone, place, end)))
            place = end
    return pieces


def _disc(radius: float) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(radius)) + 1,) * 2)


def _evenly_lit(image: Pixels, cloth: Mask, unit: float) -> Pixels:
    """Broad light and shade is taken out, within limits that spare blocks of colour."""
    grey, weight = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) + np.float32(8), cloth.astype(np.float32)
    lit, cover = (cv2.stackBlur(layer, (int(0.6 * unit) | 1,) * 2) for layer in (grey * weight, weight))
    gain = (grey[cloth].mean() * cover / np.maximum(lit, 1e-3)).clip(0.85, 1.2)
    return (image * gain[..., None]).clip(0, 255).astype(np.uint8)


def flattened(image: Pixels, parts: Labels, pose: Pose, category: Category) -> tuple[Pixels, Floats] | None:
    """The garment on white, and its alpha; None if too little of it shows."""
    torso, cloth = pose.torso_length, where(parts, *CLOTH[category])
    cloth = cv2.erode(cloth.view(np.uint8), _disc(0.012 * torso)).view(bool)  # the rim is mixed with the backdrop
    unit = min(torso, LONGEST_TORSO)
    if category is not Category.LOWER:
        pieces = _pieces(pose, [SHOULDERS, ELBOWS, WRISTS], ARM_LEAN, unit)
    else:
        has_legs = (parts == Part.TROUSERS).sum() > (parts == Part.SKIRT).sum()
        pieces = _pieces(pose, [HIPS, KNEES, ANKLES] if has_legs else [], LEG_LEAN, unit)
    points = pixel_grid(parts.shape[::-1])[cloth]
    (neck, pelvis), below = pieces[0][0], {Category.UPPER: 0.5, Category.LOWER: 0, Category.DRESS: 2}[category]
    distances = [segment_distance(points, neck, pelvis + below * (pelvis - neck)) / TRUNK]
    distances += [segment_distance(points, *bone) / LIMB for bone, _ in pieces[1:]]
    owner = np.full(parts.shape, -1, np.int8)
    # A limb over the body takes only what lies on it: its sleeve, but not the chest behind a bare arm.
    sleeved = [0] + [index for index, (bone, _) in enumerate(pieces) if index and _is_clad(bone, cloth)]
    owner[cloth] = np.array(sleeved)[np.argmin([distances[index] for index in sleeved], 0)]

    size = (round(3 * unit), round(4 * unit))
    flat, known = np.zeros((*size[::-1], 3), np.uint8), np.zeros(size[::-1], bool)
    for index in reversed(sleeved):
        own = warped((owner == index).astype(np.float32), pieces[index][1], size, fill=0) > 0.9
        flat[own] = warped(image, pieces[index][1], size)[own]
        known |= own
    known = cv2.morphologyEx(known.view(np.uint8), cv2.MORPH_OPEN, _disc(0.01 * unit)).view(bool)
    if known.sum() < 0.12 * unit**2:
        return None
    # A garment is the same on both sides, so what hides one side is filled in from the other's outline.
    outline = cv2.morphologyEx((known | known[:, ::-1]).view(np.uint8), cv2.MORPH_CLOSE, _disc(0.04 * unit))
    alpha = cv2.GaussianBlur(
        binary_fill_holes(largest_pieces(outline.view(bool))).astype(np.float32), (0, 0), 0.015 * unit
    )
    alpha = (6 * alpha - 2.5).clip(0, 1)
    (left, top), (right, bottom) = (mask_bounds(alpha > 0) + 0.05 * unit * np.array([[-1], [1]])).clip(0).astype(int)
    flat, known, alpha = (layer[top:bottom, left:right] for layer in (flat, known, alpha))
    flat = _mended(_evenly_lit(flat, known, unit), known, unit)
    return np.rint(255 - alpha[..., None] * (255 - flat)).astype(np.uint8), alpha


def _is_clad(bone: Floats, cloth: Mask) -> bool:
    x, y = np.linspace(bone[0], bone[1], 20).round().astype(int).clip(0, np.array(cloth.shape[::-1]) - 1).T
    return bool(cloth[y, x].mean() > 0.25)


def _mended(image: Pixels, known: Mask, unit: float) -> Pixels:
    """Gaps take the colour of the cloth round them."""
    colours, weight = image * known[..., None].astype(np.float32), known.astype(np.float32)
    fill = np.broadcast_to(image[known].mean(0), image.shape)
    for reach in (0.5, 0.15, 0.04):
        near, cover = (cv2.blur(layer, (max(3, int(reach * unit) | 1),) * 2) for layer in (colours, weight))
        fill = (near + 0.05 * fill) / (cover[..., None] + 0.05)
    return np.where(known[..., None], image, fill.clip(0, 255).astype(np.uint8))
