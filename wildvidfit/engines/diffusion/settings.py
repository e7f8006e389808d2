"""The diffusion engine's settings. The defaults are the paper's; a checkpoint's own lie over them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

from wildvidfit.errors import WildVidFitError
from wildvidfit.settings import resolve
from wildvidfit_guidance import Guidance, SamplerSettings

LARGEST_SIDE = 2048
QUALITIES = ("fast", "balanced", "paper")
PRECISIONS = ("auto", "fastest", "fp32", "bf16", "fp16")


@dataclass
class MaeSettings:
    model: str = "MCG-NJU/videomae-base"
    weight: float = 2000.0  # 0 switches it off, and its model is not loaded
    mask_ratio: float = 0.7


@dataclass
class SimilaritySettings:
    model: str = "facebook/dinov2-large"
    weight: float = 1000.0
    size: int = 224


@dataclass
class GuidanceSettings:
    min_timestep: int = 100
    max_timestep: int = 900
    chunk: int = 4
    through_unet: bool = False
    max_drop: float = Guidance.max_drop
    every: int = 1  # only one step in so many is guided
    decoder: str = ""  # a smaller autoencoder of the same latents, for guidance alone


@dataclass
class DiffusionSettings(SamplerSettings):
    quality: str = ""  # "paper", "balanced" or "fast": see presets.py
    width: int = 384
    height: int = 512
    draft: bool = False  # drape dresses each frame first, and the model works from that; else `strength` is 1
    keep_detail: bool = False  # with a draft: keep it at full size, and take only light and shade from the model
    light: float = 1.0  # the share of that light and shade that is taken
    anchors: str = "keyframes"  # of anchor attention; "first" is a shot's first frame, which serves if it has none
    every: int = 1  # one frame in so many is denoised, and the rest are carried by optical flow
    cache_condition: bool = False  # run the condition branch once a frame, not once a step
    edge_map: bool = True  # false blanks the edge map's half of the garment's features
    mae: MaeSettings = field(default_factory=MaeSettings)
    similarity: SimilaritySettings = field(default_factory=SimilaritySettings)
    guidance: GuidanceSettings = field(default_factory=GuidanceSettings)
    precision: str = "auto"  # half on a CUDA GPU, else fp32; "fastest" is half wherever that is faster
    xformers: bool = False
    compile: bool = False

    @property
    def relights(self) -> bool:
        return self.draft and self.keep_detail

    def rules(self) -> list[tuple[str, bool, str]]:
        sides = {"width": self.width, "height": self.height, "similarity.size": self.similarity.size}
        return [
            *super().rules(),
            *((name, 16 <= side <= LARGEST_SIDE, f"from 16 to {LARGEST_SIDE}") for name, side in sides.items()),
            ("mae.weight", 0 <= self.mae.weight < inf, "0 or more"),
            ("mae.mask_ratio", 0 < self.mae.mask_ratio < 1, "between 0 and 1"),
            ("similarity.weight", 0 <= self.similarity.weight < inf, "0 or more"),
            ("guidance.chunk", self.guidance.chunk >= 1, "1 or more"),
            ("guidance.max_drop", self.guidance.max_drop > 0, "above 0"),
            ("guidance.every", self.guidance.every >= 1, "1 or more"),
            ("light", 0 <= self.light <= 1, "from 0 to 1"),
            ("quality", self.quality in ("", *QUALITIES), "fast, balanced or paper"),
            ("anchors", self.anchors in ("keyframes", "first"), "keyframes or first"),
            ("every", 1 <= self.every <= 16, "from 1 to 16"),
            ("precision", self.precision in PRECISIONS, "auto, fastest, fp32, bf16 or fp16"),
        ]


def resolve_settings(*layers: Mapping[str, Any]) -> DiffusionSettings:
    try:
        return resolve(DiffusionSettings, *layers)
    except ValueError as error:
        raise WildVidFitError(f"Setting {error}.") from error
