"""One crop being dressed: layers of cloth, skin and backdrop, laid from back to front."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.fields import Box, around, blurred, depth, grown, ramp, spread
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.remnants import as_worn, reclaimed
from wildvidfit.engines.drape.shading import Shading, shading
from wildvidfit.engines.drape.survey import Wearer

IN_FRONT = (Part.HAIR, Part.FACE, Part.HANDS, Part.CARRIED, Part.OTHER_PERSON)
JOINS = {Part.NECK: (Part.NECK,), Part.ARMS: (Part.ARMS, Part.HANDS), Part.LEGS: (Part.LEGS,)}
UNLIKE = {
    Part.TOP: (Part.TROUSERS, Part.SKIRT),
    Part.DRESS: (Part.TROUSERS,),
    Part.SKIRT: (Part.TROUSERS,),
    Part.TROUSERS: (Part.SKIRT, Part.DRESS),
}


class Canvas:
    def __init__(self, crop: Crop, wearer: Wearer, backdrop: Backdrop, slide: Floats) -> None:
        self.wearer, self._backdrop, self.slide = wearer, backdrop, slide
        self.form = Form(crop.pose, crop.parts.shape[::-1], wearer.build)
        old = reclaimed(crop.image, as_worn(crop.parts, self.form, wearer), self.form, wearer)
        self.crop = replace(crop, parts=old)
        self.unit = self.form.unit
        self.rim = max(1.0, 0.011 * self.unit)  # how far the old garment's colour bleeds past its labels
        self.parts = old.copy()  # each garment updates them for the next
        self.in_front = where(self.parts, *IN_FRONT)
        if crop.user_mask is not None:
            self.in_front |= ~crop.user_mask
        self.image = crop.image.astype(np.float32)
        self._touched = np.zeros(crop.parts.shape, bool)

    @cached_property
    def shading(self) -> Shading:
        return shading(self.crop.image, self.crop.parts, self.unit)

    @cached_property
    def _grain(self) -> Floats:
        """New in each frame that differs, and the same on every run."""
        random = np.random.default_rng(int(self.crop.image[::16, ::16].sum()))
        tile = blurred(random.standard_normal((128, 128), np.float32), 0.6) * min(1.4 * self.wearer.grain, 5)
        height, width = self.parts.shape
        return cv2.merge([np.tile(tile, (height // 128 + 1, width // 128 + 1))[:height, :width]] * 3)

    def has(self, *parts: Part) -> Mask:
        return where(self.parts, *parts)

    def lay(self, region: Mask, colours: Floats, part: Part, box: Box = np.s_[:, :]) -> None:
        """Soft at its edge, and under whatever is in front. `region` and `colours` span `box`."""
        region = region & ~self.in_front[box]
        softness = min(self.wearer.softness, 0.008 * self.unit)
        if softness > 0.75:
            colours = blurred(colours, np.sqrt(softness**2 - 0.45))
        alpha = blurred(region, max(0.6, 0.85 * softness))
        self.image[box] = cv2.blendLinear(colours + self._grain[box], self.image[box], alpha, 1 - alpha)
        self.parts[box][region] = part
        self._touched[box] |= alpha > 0.02

    def clear(self, region: Mask) -> None:
        """Take old cloth away, and show what is behind the person."""
        if (region := region & ~self.in_front).any():
            box = around(region, 0.2 * self.unit)
            fringe = grown(region[box], 1 + 0.025 * self.unit) & (self.parts[box] == Part.BACKGROUND)
            self.lay(region[box] | fringe, self._backdrop.behind(self.crop, box), Part.BACKGROUND, box)

    def cast_shadow(self, region: Mask, onto: Mask, strength: float = 0.3) -> None:
        """The thin shadow under an edge of cloth that is about to be laid."""
        box, fall = around(region, 0.05 * self.unit), max(round(0.012 * self.unit), 1)
        fallen = np.pad(region[box], ((fall, 0), (0, 0)))[:-fall]
        shadow = blurred(fallen, 0.012 * self.unit) * (onto[box] & ~self.in_front[box])
        self.image[box] *= cv2.merge([1 - strength * shadow] * 3)
        self._touched[box] |= shadow > 0.02

    def lit(self, colours: Floats, light: Floats) -> Floats:
        """Cloth of the photo's colours in this scene. `light` is the log of its shading."""
        white, black = self.wearer.white, float(np.interp(self.wearer.black, [15, 70, 255], [0, 18, 235]))
        exposure = np.clip(0.3 + 0.7 * white.max() / 250, 0.45, 1) * (white / (white.max() + 1e-3) + 1e-3) ** 0.35
        gain = np.maximum(exposure - black / 255, 0.02)
        # Light cloth fills its own shadows; dark cloth shows its folds by sheen, which its dye does not absorb.
        light = light * (1.15 - 0.0019 * cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY))
        shaded = cv2.multiply(colours + 14, cv2.merge([cv2.exp(light)] * 3))
        return cv2.transform(shaded, np.c_[np.diag(gain), black - 12 * gain])

    def lay_cloth(self, region: Mask, colours: Floats, roundness: Floats, creases: Floats, part: Part) -> None:
        """`roundness` is 0 where the cloth faces the camera and 1 where it turns away; `creases` is from `shading`."""
        box = around(region, 0.06 * self.unit)
        region, in_front = region[box], self.in_front[box]
        # Labels are ragged where cloth is not. What is in front counts as cloth, which runs on behind it.
        behind = in_front & grown(region, 0.015 * self.unit)
        region = (blurred(region | behind, 0.014 * self.unit) > 0.42) & (region | (self.parts[box] != Part.SHOES))
        nestled = 1 - ramp(depth(region & ~in_front), 0, 0.05 * self.unit)
        # A skirt does not crease as the trousers under it did, nor a sleeve where an old one ended.
        unlike = where(self.crop.parts[box], Part.ARMS, Part.LEGS, *UNLIKE[part]) & region
        borrowed = 1 - 0.8 * ramp(blurred(unlike, 0.05 * self.unit), 0, 0.4)
        own = 1 - self.shading.plainness[box] * borrowed
        light = self.shading.light[box] * borrowed + (creases[box] - 128) * (0.0012 * own) + 0.02
        light -= roundness[box] * (0.12 + 0.12 * own) + 0.13 * np.square(nestled)
        self.lay(region, self.lit(colours[box], light), part, box)

    def lay_skin(self, region: Mask, across: Floats, part: Part) -> None:
        """In the person's tone, which runs into the real skin that it meets. `across` is -1 to 1 over the limb."""
        if not region.any():
            return
        box = around(region, 0.08 * self.unit)
        region, edge = region[box], np.square(np.clip(across[box], -1, 1))
        shade = 1.08 - 0.18 * edge - 0.18 * np.square(edge) + 0.6 * blurred(self.shading.light[box], 0.04 * self.unit)
        # Skin reddens as it darkens.
        tones = [float(tone) * shade**power for tone, power in zip(self.wearer.skin, (0.9, 1.05, 1.12), strict=True)]
        colours = cv2.merge(tones)
        real = ~grown(~where(self.crop.parts[box], *JOINS[part]), 2 * self.rim) & grown(region, 0.06 * self.unit)
        seen = self.crop.image[box][real] + 1.0
        real[real] = abs(seen / seen.sum(1, keepdims=True) - self.wearer.skin / self.wearer.skin.sum()).max(1) < 0.06
        if real.any():
            nearness = 0.9 * np.square(1 - ramp(depth(~real), 0, 0.25 * self.unit))
            colours = cv2.blendLinear(spread(self.crop.image[box], real), colours, nearness, 1 - nearness)
        self.lay(region, colours, part, box)

    def patch(self) -> Patch:
        return Patch(cv2.convertScaleAbs(np.maximum(self.image, 0)), self._touched.astype(np.float32))
