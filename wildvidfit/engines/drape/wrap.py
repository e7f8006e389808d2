"""Wrapping flat pieces round the trunk."""

import cv2
import numpy as np

from wildvidfit.analysis.body import Part
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.drape.canvas import Canvas
from wildvidfit.engines.drape.fields import around, ramp
from wildvidfit.engines.drape.pattern import Pattern
from wildvidfit.engines.drape.shading import creases, made_up_light
from wildvidfit.engines.drape.skirt import Skirt

CURVE = 0.4  # 0 pastes the photo flat; 1 would suit a photo of the cloth pressed out to half the body's girth
GUSSET = 0.35  # how fast cloth is added towards each side seam
TO_SEAM = 1 + GUSSET * (np.pi / 2 - 0.8) ** 2
MAGNIFIED = 1 / (1 - CURVE + CURVE * 2 / np.pi)  # the middle of the print, against a flat paste


def lay_round_trunk(
    canvas: Canvas,
    pattern: Pattern,
    region: Mask,
    across: Floats,
    along: Floats,
    size: tuple[float, float],
    part: Part,
    narrowing: float = 1,
    skirt: Skirt | None = None,
) -> None:
    """`across` runs from -1 to 1 over the outline, `along` from the top to the hem. `size` is in torso lengths."""
    box = around(region, 0.08 * canvas.unit)
    canvas, region, across, along = canvas.window(box), region[box], across[box], along[box]
    angle = canvas.form.round_trunk(across)
    sine, on_back = np.sin(angle), np.cos(angle) < 0
    turn = np.arcsin(sine)
    flat = (1 - CURVE) * sine + CURVE * 2 / np.pi * turn
    # A photo shows the sides edge on. Turned to the camera they would smear, so they borrow cloth from the back.
    flat += np.copysign(GUSSET * np.square(np.maximum(abs(turn) - 0.8, 0)), turn) * ramp(abs(across), 0.95, 0.75)
    # Once that side is in full view, the two pieces share the stretch, or the pattern would be mirrored at the seam.
    flat /= np.float32(np.interp(abs(np.sin(canvas.form.pose.facing)), [0.35, 0.8], [1, TO_SEAM]))
    on_back |= abs(flat) > 1
    # Folds bend the print a little.
    bend = 0.03 * canvas.shading.relief
    flat, along = narrowing * flat + bend / size[0], along - bend / size[1]
    if skirt:
        flat += skirt.gathered[box]
    pixels = (size[0] * canvas.unit * MAGNIFIED / narrowing, size[1] * canvas.unit)
    colours = pattern.front.at(flat, along, pixels)
    if (on_back & region).any():
        cv2.copyTo(pattern.back.at(-flat, along, pixels), on_back.view(np.uint8), colours)
    if pattern.opening:
        under = region & ~on_back & (pattern.opening.at(flat, along, pixels) > 127)
        region = region & ~under
        canvas.cast_shadow(region, under, 0.5)
    folds = 128 + (creases(14, 4).at(flat, along, pixels) - 128) * np.clip(0.3 + along, 0, 1.3)
    # Above the armpits the trunk does not turn away: it runs on into the arms.
    roundness = np.minimum(np.square(across), 1) ** 1.5 * ramp(canvas.form.down, -0.15, 0.3)
    light = made_up_light(folds, across, canvas.wearer.light_side)
    sewn_to, loose = canvas.has(Part.TOP, Part.DRESS) & (canvas.form.down < 0.2), None
    if skirt:
        light, loose = light - skirt.shade[box], skirt.fullness[box]
    canvas.lay_cloth(region, colours, roundness, light, part, sewn_to, loose=loose)
