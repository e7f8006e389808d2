"""The KeyTailor engine's settings. The defaults are the paper's; a checkpoint's own lie over them."""

from dataclasses import dataclass, field
from typing import Any

from wildvidfit.errors import WildVidFitError
from wildvidfit.models.keytailor.autoencoder import GROUP
from wildvidfit.settings import require

LARGEST_SIDE, LONGEST_WINDOW = 2048, 1001


@dataclass
class KeyTailorSettings:
    width: int = 816
    height: int = 1088
    steps: int = 25
    shift: float = 5.0  # of the noise levels, towards high noise
    seed: int = 0
    window: int = 81  # frames
    overlap: float = 1 / 3  # the share of a window that the next one repeats
    first_frame: str = ""  # the image engine that dresses the first frame and the keyframes; by default, as in training
    first_frame_settings: dict[str, Any] = field(default_factory=dict)
    same_garment: bool = False  # the person wears the garment already, so their keyframes are used as they are
    offload: bool = False  # keep the transformer in main memory, and move one block at a time to the GPU
    precision: str = "auto"  # half on a CUDA GPU, else fp32; or "fp32", "bf16"

    def __post_init__(self) -> None:
        sides = {"width": self.width, "height": self.height}
        for name, holds, rule in (
            *((name, 16 <= side <= LARGEST_SIDE, f"from 16 to {LARGEST_SIDE}") for name, side in sides.items()),
            ("steps", 1 <= self.steps <= 1000, "from 1 to 1000"),
            ("shift", 0 < self.shift <= 100, "above 0, and 100 at most"),
            ("seed", 0 <= self.seed < 2**63, "0 or more, and under 2 to the 63rd"),
            ("window", 0 < self.window <= LONGEST_WINDOW and self.window % GROUP == 1, f"4n + 1, to {LONGEST_WINDOW}"),
            ("overlap", 0 <= self.overlap < 1, "0 or more, and under 1"),
            ("precision", self.precision in ("auto", "fp32", "bf16"), "auto, fp32 or bf16"),
        ):
            require(name, holds, rule)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def check_size(self, multiple: int) -> None:
        if self.width % multiple or self.height % multiple:
            raise WildVidFitError(f"Settings 'width' and 'height' must be multiples of {multiple}.")
