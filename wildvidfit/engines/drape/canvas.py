"""One crop being dressed: layers of cloth, skin and backdrop, laid from back to front."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from wildvidfit.analysis.body import Part, where
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.fields import blurred, depth, grown, ramp, spread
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
        self.crop = replace(crop, parts=as_worn(crop.parts, self.form, wearer))
        self.unit = self.form.unit
        self.rim = max(1.0, 0.011 * self.unit)  # how far the old garment's colour bleeds past its labels
        # Each garment updates these labels for the next.
        self.parts = reclaimed(crop.image, self.crop.parts, self.form, wearer)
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

    def lay(self, region: Mask, colours: Floats, part: Part) -> None:
        """Soft at its edge, and under whatever is in front."""
        region = region & ~self.in_front
        if not region.any():
            return
        softness = min(self.wearer.softness, 0.008 * self.unit)
        if softness > 0.75:
            colours = blurred(colours, np.sqrt(softness**2 - 0.45))
        colours = cv2.add(colours, self._grain)
        alpha = blurred(region, max(0.6, 0.85 * softness))
        self.image = cv2.blendLinear(colours, self.image, alpha, 1 - alpha)
        self.parts[region] = part
        self._touched |= alpha > 0.02

    def clear(self, region: Mask) -> None:
        """Take old cloth away, and show what is behind the person."""
        if (region := region & ~self.in_front).any():
            fringe = grown(region, 1 + 0.025 * self.unit) & self.has(Part.BACKGROUND)
            self.lay(region | fringe, self._backdrop.behind(self.crop), Part.BACKGROUND)

    def cast_shadow(self, region: Mask, onto: Mask, strength: float = 0.3) -> None:
        """The thin shadow under an edge of cloth that is about to be laid."""
        fall = max(round(0.012 * self.unit), 1)
        shadow = blurred(np.pad(region, ((fall, 0), (0, 0)))[:-fall], 0.012 * self.unit) * (onto & ~self.in_front)
        self.image = cv2.multiply(self.image, cv2.merge([1 - strength * shadow] * 3))
        self._touched |= shadow > 0.02

    def lit(self, colours: Floats, light: Floats) -> Floats:
        """Cloth of the photo's colours in this scene. `light` is the log of its shading."""
        white, black = self.wearer.white, max(self.wearer.black - 15, 0) * 0.85
        exposure = np.clip(0.3 + 0.7 * white.max() / 250, 0.45, 1) * (white / (white.max() + 1e-3) + 1e-3) ** 0.35
        gain = np.maximum(exposure - black / 255, 0.02)
        # Light cloth fills its own shadows; dark cloth shows its folds by sheen, which its dye does not absorb.
        light = light * (1.15 - 0.0019 * cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY))
        shaded = cv2.multiply(colours + 14, cv2.merge([cv2.exp(light)] * 3))
        return cv2.transform(shaded, np.c_[np.diag(gain), black - 12 * gain])

    def lay_cloth(self, region: Mask, colours: Floats, roundness: Floats, creases: Floats, part: Part) -> None:
        """`roundness` is 0 where the cloth faces the camera and 1 where it turns away; `creases` is from `shading`."""
        old = self.shading
        # Labels are ragged where cloth is not. What is in front counts as cloth, which runs on behind it.
        behind = self.in_front & grown(region, 0.015 * self.unit)
        region = (blurred(region | behind, 0.014 * self.unit) > 0.42) & (region | ~self.has(Part.SHOES))
        nestled = 1 - ramp(depth(region & ~self.in_front), 0, 0.05 * self.unit)
        # A skirt does not crease as the trousers under it did.
        borrowed = 1 - 0.75 * blurred(where(self.crop.parts, *UNLIKE[part]), 0.05 * self.unit)
        own = 1 - old.plainness * borrowed
        light = (
            old.light * borrowed
            + (creases - 128) * (0.0012 * own)
            - roundness * (0.12 + 0.12 * own)
            - 0.13 * np.square(nestled)
            + 0.02
        )
        self.lay(region, self.lit(colours, light), part)

    def lay_skin(self, region: Mask, across: Floats, part: Part) -> None:
        """In the person's tone, which runs into the real skin that it meets. `across` is -1 to 1 over the limb."""
        if not region.any():
            return
        edge = np.square(np.clip(across, -1, 1))
        shade = 1.08 - 0.18 * edge - 0.18 * np.square(edge) + 0.6 * blurred(self.shading.light, 0.04 * self.unit)
        # Skin reddens as it darkens.
        tones = [float(tone) * shade**power for tone, power in zip(self.wearer.skin, (0.9, 1.05, 1.12), strict=True)]
        colours = cv2.merge(tones)
        real = ~grown(~where(self.crop.parts, *JOINS[part]), 2 * self.rim) & grown(region, 0.06 * self.unit)
        if real.any():
            nearness = 0.9 * np.square(1 - ramp(depth(~real), 0, 0.25 * self.unit))
            colours = cv2.blendLinear(spread(self.crop.image, real), colours, nearness, 1 - nearness)
        self.lay(region, colours, part)

    def patch(self) -> Patch:
        return Patch(cv2.convertScaleAbs(np.maximum(self.image, 0)), self._touched.astype(np.float32))
