"""A KeyTailor checkpoint's networks on a device. Engines that differ only in their settings share them."""

from pathlib import Path

import torch

from wildvidfit.devices import fast_dtype
from wildvidfit.engines.base import Engine
from wildvidfit.engines.diffusion.memory import memory_advice
from wildvidfit.engines.keytailor.first_frame import load_image_engine, with_lora
from wildvidfit.engines.keytailor.settings import KeyTailorSettings
from wildvidfit.models.keytailor.checkpoint import FIRST_FRAME_WEIGHTS, Manifest, load_model, load_trained

FIXED = ("precision", "offload", "first_frame")  # settings that cannot change once the networks are loaded


class Weights:
    def __init__(self, folder: Path, manifest: Manifest, device: torch.device, settings: KeyTailorSettings) -> None:
        self.manifest, self.device = manifest, device
        automatic = fast_dtype(device) if device.type == "cuda" else torch.float32
        self.dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}.get(settings.precision, automatic)
        self.image_engine = self._image_engine(folder, settings) if manifest.design.garment_details else None
        with memory_advice("The networks do not fit: set offload=true."):
            self.model = model = load_model(folder, manifest, self.dtype)
            transformer = model.network.transformer
            for part in (model.autoencoder, model.image_encoder, *model.network.children()):
                if part is not None and not (part is transformer and settings.offload):
                    part.to(device)
            if settings.offload:
                transformer.enable_group_offload(device, offload_type="block_level", num_blocks_per_group=1)

    def _image_engine(self, folder: Path, settings: KeyTailorSettings) -> Engine:
        name = settings.first_frame or self.manifest.first_frame
        engine = load_image_engine(name, self.device, settings.first_frame_settings)
        if self.manifest.first_frame_rank and name == self.manifest.first_frame:
            load_trained(with_lora(engine, self.manifest.first_frame_rank).network, folder / FIRST_FRAME_WEIGHTS)
        return engine

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
