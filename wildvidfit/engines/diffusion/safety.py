"""The base model's safety checker, run on keyframes. A refusal is an error, never a black frame."""

from pathlib import Path

import torch

from wildvidfit.arrays import Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.conditions import fit_on_white
from wildvidfit.models.tryon.pretrained import load_weights, part_folder, variant_in

CHECK_EVERY = 8  # frames, from the first of each shot


class SafetyChecker:
    def __init__(self, folder: Path, device: torch.device) -> None:
        # Only models that have a checker pay for these imports.
        from diffusers.pipelines.stable_diffusion.safety_checker import StableDiffusionSafetyChecker
        from transformers import CLIPImageProcessor

        checker = load_weights(StableDiffusionSafetyChecker, folder, variant=variant_in(folder))
        self._checker = checker.to(device, torch.float32)
        self._side = checker.config.vision_config.image_size
        self._prepare = CLIPImageProcessor(do_resize=False, do_center_crop=False)

    @classmethod
    def of(cls, base: str, device: torch.device) -> "SafetyChecker | None":
        """The checker that a Stable Diffusion folder or hub id ships, if it ships one."""
        folder = part_folder(base, "safety_checker", "model")
        return cls(folder, device) if folder.is_dir() else None

    def check(self, image: Pixels) -> None:
        # Padded, as a centre crop would hide the top and bottom of a tall picture.
        whole = fit_on_white(image, (self._side, self._side))
        pixels = self._prepare(whole, return_tensors="pt").pixel_values.to(self._checker.device)
        _, (refused,) = self._checker(clip_input=pixels, images=[whole])
        if refused:
            raise WildVidFitError(
                "The base model's safety checker refused the result. It sometimes refuses harmless pictures: "
                "try another seed or garment."
            )
