"""A tiny task with all that a checkpoint must carry. As a script, it is `wildvidfit-train` with that task added."""

import multiprocessing
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from wildvidfit.errors import WildVidFitError
from wildvidfit.training.task import Task, TrainSettings


@dataclass
class ToySettings(TrainSettings):
    steps: int = 12
    batch_size: int = 4
    checkpoint_every: int = 4
    learning_rate: float = 0.01
    schedule: str = "cosine"
    warmup_steps: int = 2
    ema_decay: float = 0.9
    precision: str = "fp32"
    device: str = "cpu"
    noisy: bool = True  # dropout and batch statistics, which depend on how a batch is split


class Toy(Task):
    Settings = ToySettings
    passes = 0

    def build(self):
        noisy = [nn.BatchNorm2d(4), nn.Dropout(0.2)] if self.settings.noisy else []
        layers = [nn.Conv2d(3, 4, 1).requires_grad_(False), nn.Conv2d(4, 4, 3, padding=1), *noisy, nn.Conv2d(4, 3, 1)]
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)

    def __len__(self):
        return 7

    def sample(self, index, random):
        if os.environ.get("TOY_FAULT") == "file":
            raise WildVidFitError("7.png is broken.")
        return {"x": torch.from_numpy(random.normal(index / 7, 1, (3, 4, 4)).astype(np.float32))}

    def loss(self, model, batch):
        self.passes += 1
        loss = (model(batch["x"]) - batch["x"].flip(1)).square().mean()
        fault = os.environ.get("TOY_FAULT") if self.passes == int(os.environ.get("TOY_PASS", 6)) else None
        if fault == "kill":
            os._exit(9)
        if fault == "interrupt":
            signal.raise_signal(signal.SIGINT)
        if fault == "scheduler":  # it asks every process of the job to stop
            job = " ".join(str(process.pid) for process in multiprocessing.active_children())
            subprocess.run(["sh", "-c", f"kill {job} {os.getpid()}"], check=True)
            time.sleep(0.3)
        if fault == "gradient":
            loss.register_hook(lambda gradient: gradient * torch.nan)
        return loss * torch.nan if fault == "nan" else loss

    def export(self, model, folder):
        save_file({name: value.contiguous() for name, value in model.state_dict().items()}, folder / "toy.safetensors")

    def preview(self, model):
        return (model(torch.randn(1, 3, 4, 4))[0].float().sigmoid() * 255).byte().permute(1, 2, 0).numpy()


TASK = Toy

if __name__ == "__main__":
    from wildvidfit.cli.train import main
    from wildvidfit.training import tasks

    tasks.__path__.append(str(Path(__file__).parent))
    main()
