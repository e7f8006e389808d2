"""The shape of what KeyTailor adds to its base, and the switches of the paper's ablations."""

from dataclasses import dataclass, field

from wildvidfit.errors import WildVidFitError


@dataclass
class Design:
    rank: int = 32  # of every LoRA, and of the keyframe query term
    guider_channels: list[int] = field(default_factory=lambda: [32, 96, 192, 256])
    distiller_channels: int = 256
    garment_patch: int = 4  # latents along the side of a garment token
    alpha: float = 0.3  # the agnostic video's share of the background latent
    garment_details: bool = True  # GDDE; without it, the garment's photo is the garment latent
    distillation: bool = True  # D
    keyframe_query: bool = True  # Q_key
    background_details: bool = True  # CBDO
    keyframe_background: bool = True  # L_key^bg
    blend: bool = True  # Eq. 3; without it, the two background latents are concatenated

    def __post_init__(self) -> None:
        for name, holds, rule in (
            ("rank", 1 <= self.rank <= 1024, "from 1 to 1024"),
            ("guider_channels", len(self.guider_channels) == 4 and min(self.guider_channels) > 0, "4 numbers above 0"),
            ("distiller_channels", self.distiller_channels > 0, "1 or more"),
            ("garment_patch", 1 <= self.garment_patch <= 16, "from 1 to 16"),
            ("alpha", 0 < self.alpha <= 1, "above 0, and 1 at most"),
        ):
            if not holds:
                raise WildVidFitError(f"Setting 'design.{name}' must be {rule}.")
