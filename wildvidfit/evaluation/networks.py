"""Every network that scoring may need, each loaded once and only if it is asked for."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from pathlib import Path

import torch
from torch import Tensor, nn

from wildvidfit.analysis.garment.cutter import GarmentCutter
from wildvidfit.analysis.garment.types import Garment
from wildvidfit.evaluation.backbones import load_backbone
from wildvidfit.evaluation.cases import Case
from wildvidfit.evaluation.features import Dino, Gatherer, clip_features, inception_features, squashed
from wildvidfit.evaluation.figures import Protocol
from wildvidfit.evaluation.pictures import cut_out
from wildvidfit.evaluation.regions import Regions
from wildvidfit.media.stills import read_image

# The features on which each distance between sets is taken.
FEATURES = {"fid": "inception", "kid": "inception", "vfid_i3d": "i3d", "vfid_resnext": "resnext", "fd_dino": "dino"}


class Networks:
    """`files` has the local weights for any of "lpips", "inception", "i3d" and "resnext"."""

    def __init__(self, device: torch.device, files: Mapping[str, Path | None] | None = None) -> None:
        self.device, self.regions = device, Regions(device)
        self.backbone: Callable[[str], nn.Module] = cache(partial(load_backbone, files=files or {}, device=device))
        self._last_cut: tuple[Case, Garment] | None = None
        self._last_photo: tuple[Garment, Tensor] | None = None

    @cached_property
    def dino(self) -> Dino:
        return Dino(self.device)

    @cached_property
    def _cutter(self) -> GarmentCutter:
        return GarmentCutter(self.device)

    def garment(self, case: Case) -> Garment | None:
        if case.garment is None or isinstance(case.garment, Garment):
            return case.garment
        last = self._last_cut
        if not (last and last[0].garment is case.garment and last[0].category is case.category):
            last = self._last_cut = case, self._cutter.cut(read_image(case.garment), case.category)
        return last[1]

    def photo_features(self, garment: Garment) -> Tensor:
        if not (self._last_photo and self._last_photo[0] is garment):
            self._last_photo = garment, self.dino(cut_out(garment.image, garment.alpha > 0.5))
        return self._last_photo[1]

    def gatherer(self, features: str, protocol: Protocol, every: int) -> Gatherer:
        if features == "dino":
            return Gatherer(lambda frames: self.dino(frames[0]), every=every)
        if features == "inception":
            return Gatherer(partial(inception_features, self.backbone(features), protocol, self.device))
        return Gatherer(
            partial(clip_features, self.backbone(features), self.device), protocol.clip_frames, prepare=squashed
        )
