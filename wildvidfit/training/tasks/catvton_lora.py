"""Fine-tunes CatVTON's self-attention through a LoRA, and exports it merged."""

from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer

from wildvidfit.models.tryon.checkpoint import CATVTON, Checkpoint
from wildvidfit.models.tryon.model import TryOnModel
from wildvidfit.settings import require
from wildvidfit.training.denoising import DenoisingSettings, DenoisingTask
from wildvidfit.training.references import inherited


@dataclass
class LoraSettings(DenoisingSettings):
    model: str = CATVTON  # or a folder of that kind
    rank: int = 16


class LoraTask(DenoisingTask):
    Settings = LoraSettings

    def start(self) -> TryOnModel:
        require("rank", self.settings.rank >= 1, "1 or more")
        checkpoint = Checkpoint.open(self.settings.model)
        require("model", checkpoint.manifest.kind == CATVTON, "catvton, or a model fine-tuned from it")
        self.manifest, model, rank = inherited(checkpoint), checkpoint.load(), self.settings.rank
        config = LoraConfig(r=rank, lora_alpha=rank, target_modules=r".*\.attn1\.(to_q|to_k|to_v|to_out\.0)")
        inject_adapter_in_model(config, model.network.unet)
        return model

    def export(self, model: Any, folder: Path) -> None:
        """Copies are merged: merging in place and back would round the frozen weights."""
        with ExitStack() as restore:
            for name, layer in list(model.named_modules()):
                if isinstance(layer, LoraLayer):
                    merged = deepcopy(layer.get_base_layer())
                    merged.weight += layer.get_delta_weight("default")
                    model.set_submodule(name, merged)
                    restore.callback(model.set_submodule, name, layer)
            super().export(model, folder)


TASK = LoraTask
