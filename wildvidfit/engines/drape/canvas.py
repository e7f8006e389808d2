"""One crop being dressed: layers of cloth, skin and backdrop, laid from back to front."""

from copy import copy
from dataclasses import replace

import cv2
import numpy as np

from wildvidfit.analysis.body import CLOTHES, Groups, Part, where
from wildvidfit.analysis.geometry import chained, shift
from wildvidfit.arrays import Floats, Mask
from wildvidfit.engines.base import Crop, Patch
from wildvidfit.engines.drape.backdrop import Backdrop
from wildvidfit.engines.drape.fields import Box, around, blurred, chosen, depth, grown, ramp
from wildvidfit.engines.drape.form import Form
from wildvidfit.engines.drape.fringe import wash_fringe
from wildvidfit.engines.drape.intruders import without_intruders
from wildvidfit.engines.drape.misfits import as_worn, without_misfits
from wildvidfit.engines.drape.overlaps import replace_pale_gaps, replace_spill, soften_overlaps, strong_dye
from wildvidfit.engines.drape.shading import Shading, shading, shadow_of
from wildvidfit.engines.drape.survey import Wearer
from wildvidfit.engines.drape.wrists import square_off_wrists

IN_FRONT = (Part.HAIR, Part.FACE, Part.HANDS, Part.CARRIED, Part.OTHER_PERSON)
SOFT_EDGES = {(Part.HAIR,): 0.018, (Part.CARRIED,): 0.03, (Part.HANDS, Part.ARMS): 0.045}  # in torso lengths
SPILLS = {Part.HAIR: 0.025, Part.CARRIED: 0.08, Part.HANDS: 0.1}
THIN_ENDS = 0.22  # of hair
SHADOW = 0.04  # how far that of a hand, of hair or of a bag falls
UNLIKE = {
    Part.TOP: (Part.TROUSERS, Part.SKIRT, Part.ARMS, Part.LEGS),
    Part.DRESS: (Part.TROUSERS, Part.SKIRT, Part.LEGS),
    Part.SKIRT: (Part.TROUSERS, Part.LEGS),
    Part.TROUSERS: (Part.SKIRT, Part.DRESS, Part.LEGS),
}


def _grain(crop: Crop, wearer: Wearer) -> Floats:
    """New in each frame that differs, and the same on every run."""
    random = np.random.default_rng(int(crop.image[::16, ::16].sum()))
    tile = blurred(random.standard_normal((96, 96), np.float32), 0.6) * min(1.4 * wearer.grain, 5)
    height, width = crop.parts.shape
    return cv2.repeat(cv2.merge([tile] * 3), height // 96 + 1, width // 96 + 1)[:height, :width]


class Canvas:
    def __init__(self, crop: Crop, wearer: Wearer, backdrop: Backdrop, slide: Floats, replaced: Groups) -> None:
        """Only the old garments that are to be `replaced` are studied."""
        self.wearer, self._backdrop, self.slide = wearer, backdrop, slide
        self.form = Form(crop.pose, crop.parts.shape[::-1], wearer.build)
        old = without_intruders(crop.image, as_worn(crop.parts, self.form, wearer), self.form, wearer)
        old = without_misfits(crop.image, old, self.form, wearer, replaced)
        old *= ~backdrop.recognised(crop, where(old, *CLOTHES))
        if wearer.shows_forearms:
            square_off_wrists(old, self.form)
        self.crop = replace(crop, parts=old)
        self.unit = self.form.unit
        self.rim = max(1.0, 0.011 * self.unit)  # how far the old garment's colour bleeds past its labels
        self.parts = old.copy()  # each garment updates them for the next
        self._allowed = np.ones(old.shape, bool) if crop.user_mask is None else crop.user_mask
        self.in_front = where(self.parts, *IN_FRONT) | ~self._allowed
        self.image = crop.image.astype(np.float32)
        self.shading = shading(crop.image, old, self.form, replaced)
        self._grain = _grain(crop, wearer)
        self._touched, self._covered = np.zeros((2, *old.shape), bool)

    def window(self, box: Box) -> "Canvas":
        """Some rows and columns of this canvas. What is laid there is laid here, at the cost of that part alone."""
        part = copy(self)
        part.form = self.form.window(box)
        part.crop = replace(
            self.crop,
            image=self.crop.image[box],
            parts=self.crop.parts[box],
            pose=part.form.pose,
            to_source=chained(shift(box[1].start, box[0].start), self.crop.to_source),
        )
        part.shading = Shading(*(field[box] for field in vars(self.shading).values()))
        for name in ("parts", "in_front", "image", "_grain", "_allowed", "_touched", "_covered"):
            setattr(part, name, getattr(self, name)[box])
        return part

    def has(self, *parts: Part) -> Mask:
        return where(self.parts, *parts)

    def lay(self, cover: Mask | Floats, colours: Floats, part: Part, box: Box = np.s_[:, :]) -> None:
        """Soft at its edge, and under whatever is in front. `cover` is 0 to 1; it and `colours` span `box`."""
        cover = cover * ~self.in_front[box]
        region = cover > 0.5
        softness = min(self.wearer.softness, 0.008 * self.unit)
        if softness > 0.75:
            colours = blurred(colours, np.sqrt(softness**2 - 0.45))
        alpha = blurred(cover, edge := max(0.6, 0.85 * softness))
        if (front := self.in_front[box]).any():  # it runs on behind, so no old cloth may show through beside it
            alpha = np.minimum(alpha / np.maximum(1 - blurred(front, edge), 0.7), 1)
        self.image[box] = cv2.blendLinear(colours + self._grain[box], self.image[box], alpha, 1 - alpha)
        np.copyto(self.parts[box], np.uint8(part), where=region)
        self._covered[box] |= region
        self._touched[box] |= alpha > 0.02

    def release(self, region: Mask) -> None:
        """Lets later layers cover what is in front there, though never outside the user's mask."""
        self.in_front &= ~(region & self._allowed)

    def clear(self, region: Mask) -> None:
        """Take old cloth away, and show what is behind the person."""
        if (region := region & ~self.in_front).any():
            box = around(region, 0.2 * self.unit)
            near, region = self.window(box), region[box]
            fringe = grown(region, 1 + 0.025 * self.unit) & near.has(Part.BACKGROUND)
            near.lay(region | fringe, self._backdrop.behind(near.crop), Part.BACKGROUND)

    def cast_shadow(self, region: Mask, onto: Mask, strength: float = 0.3, length: float = 0.012) -> None:
        """The shadow under an edge of cloth that is about to be laid. Its `length` is in torso lengths."""
        box = around(region, 4 * length * self.unit)
        shadow = shadow_of(region[box], length * self.unit) * (onto[box] & ~self.in_front[box])
        self.image[box] *= cv2.cvtColor(1 - strength * shadow, cv2.COLOR_GRAY2RGB)
        self._touched[box] |= shadow > 0.02

    def lit(self, colours: Floats, light: Floats) -> Floats:
        """Cloth of the photo's colours in this scene. `light` is the log of its shading."""
        white, black = self.wearer.white, self.wearer.haze
        exposure = np.clip(0.3 + 0.7 * white.max() / 250, 0.45, 1) * (white / (white.max() + 1e-3) + 1e-3) ** 0.35
        gain = np.maximum(exposure - black / 255, 0.02)
        # Light cloth fills its own shadows; dark cloth shows its folds by sheen, which its dye does not absorb.
        darkness = cv2.transform(colours, np.array([[-0.00057, -0.00111, -0.00022, 1.15]]))
        light = light * darkness + np.minimum(darkness - 0.75, 0)  # white needs room above it for its highlights
        shaded = cv2.multiply(colours + 14, cv2.merge([cv2.exp(light)] * 3))
        return cv2.transform(shaded, np.c_[np.diag(gain), black - 12 * gain])

    def _wash(self, box: Box, region: Mask) -> None:
        """The old garment's fringe, and its outermost pixels, which would show through the new one's soft edge."""
        old = self.crop.image[box], self.crop.parts[box]
        scenery, nearness = where(old[1], Part.BACKGROUND), blurred(region, 2 * self.rim)
        fringe = (scenery & (nearness > 0.01) & ~self._touched[box]) | (region & grown(scenery, 1))
        fringe &= ~self.in_front[box] & ~(self._covered[box] & where(self.parts[box], *CLOTHES))
        self._touched[box] |= wash_fringe(*old, self.image[box], fringe, nearness, 3.5 * self.rim + 1)

    def lay_cloth(
        self,
        region: Mask,
        colours: Floats,
        roundness: Floats,
        made_up: Floats,
        part: Part,
        sewn_to: Mask | None = None,
        cut: Floats | None = None,
        loose: Floats | None = None,
    ) -> None:
        """`roundness` is 0 where the cloth faces the camera and 1 where it turns away. `made_up` is from `shading`.

        Against `sewn_to` the piece has a seam, and not an edge. `cut` is 0 past a hem, whose corners stay sharp.
        `loose` is 1 where it hangs in folds of its own.
        """
        box = around(region, 0.06 * self.unit)
        region, in_front = region[box], self.in_front[box]
        # Labels are ragged where cloth is not. What is in front counts as cloth, which runs on behind it.
        whole = region | (in_front & grown(region, 0.03 * self.unit))
        scenery, fine = where(self.parts[box], Part.BACKGROUND), blurred(whole, 0.011 * self.unit)
        self._wash(box, region if cut is None else region & (cut[box] > 0.5))
        # Against the scenery the broad outline leads, as far as it can without leaving old cloth in view. It is the
        # whole person's, or it would round off each cuff and notch each shoulder.
        broad = np.minimum(blurred(whole | ~scenery, 0.028 * self.unit), 1.4 * fine)
        outline = chosen(scenery, 0.3 * fine + 0.7 * broad - 0.08, fine)
        bare, by_hands = where(self.parts[box], Part.ARMS), grown(whole & ~region, 2 * self.rim)
        spared = ~region & (where(self.parts[box], Part.SHOES) | (bare & by_hands))
        cover = ramp(outline, 0.42 - 9 / self.unit, 0.42 + 9 / self.unit) * ~spared
        cover = cover if cut is None else cover * cut[box]
        region = cover > 0.5
        surface = region if sewn_to is None else region | sewn_to[box]
        nestled = 1 - ramp(blurred(surface & ~in_front, 0.022 * self.unit), 0.5, 1)
        # A skirt does not crease as the trousers under it did, nor a sleeve where an old one ended.
        unlike = where(self.crop.parts[box], *UNLIKE[part]) & region
        fade = (0.6 if part is Part.DRESS else 0.09) * self.unit  # nor does a dress bunch at the old top's hem
        borrowed = 1 - 0.85 * ramp(depth(~unlike), fade, 0.3 * fade) if unlike.any() else 1
        borrowed = borrowed if loose is None else borrowed * (1 - loose[box])
        own = 1 - self.shading.plainness[box] * borrowed
        # What the old cloth does not show of the light is made up, with the shadows of whatever is in front.
        overhung = shadow_of(in_front | (bare & ~region), SHADOW * self.unit)
        light = self.shading.light[box] * borrowed + (made_up[box] - 0.3 * overhung) * own + 0.02
        light -= roundness[box] * (0.12 + 0.12 * own) + 0.13 * np.square(nestled)
        self.lay(cover, self.lit(colours[box], light), part, box)

    def patch(self) -> Patch:
        replaced = self._covered & ~self.has(Part.BACKGROUND) & grown(where(self.crop.parts, *CLOTHES), self.rim + 1)
        # Beside scenery a third colour is in the mix; beside skin or a bag that is now covered, that would come back.
        hidden = where(self.crop.parts, Part.ARMS, Part.HANDS, Part.CARRIED)
        hidden = grown(self._covered & hidden & ~grown(hidden & ~self._covered, 1), 2 * self.rim + 1)
        replaced &= ~grown(where(self.crop.parts, Part.BACKGROUND) | hidden, self.rim)
        kept, mended = ~self._covered, np.zeros_like(replaced)
        for parts, reach in SOFT_EDGES.items():
            front = where(self.crop.parts, *parts) & kept
            reach = max(reach * self.unit, 2, 2 * self.wearer.softness)
            mended |= soften_overlaps(
                self.crop.image, self.image, front, replaced, reach, Part.HANDS in parts, self.wearer.softness
            )
        old_top = where(self.crop.parts, Part.TOP, Part.DRESS)
        is_off = np.count_nonzero(removed := old_top & self._touched) > 0.6 * np.count_nonzero(old_top)
        if is_off and (dye := strong_dye(self.crop.image, removed)) is not None:
            for part, reach in SPILLS.items():
                front = where(self.crop.parts, part) & kept
                face = where(self.crop.parts, Part.FACE) if part is Part.HANDS else None
                if face is None or face.any():
                    mended |= replace_spill(self.crop.image, self.image, front, removed, dye, reach * self.unit, face)
        elif is_off:
            hair, scenery = (where(self.crop.parts, part) & kept for part in (Part.HAIR, Part.BACKGROUND))
            cloth = removed & self.has(*CLOTHES)
            mended |= replace_pale_gaps(self.crop.image, self.image, hair, cloth, scenery, THIN_ENDS * self.unit)
        self._touched |= mended & self._allowed
        _, positive = cv2.threshold(self.image, 0, 0, cv2.THRESH_TOZERO)
        return Patch(cv2.convertScaleAbs(positive), self._touched.astype(np.float32))
