"""A try-on network as the sampler calls it."""

import torch
from torch import Tensor

from wildvidfit.models.tryon.network import TryOnNetwork


class ConditionOnce:
    """The condition branch has no timestep, so a frame's features serve all its steps. They travel in its condition."""

    def __init__(self, network: TryOnNetwork) -> None:
        self._network = network
        self._shapes: list[torch.Size] = []

    def pack(self, person: Tensor) -> Tensor:
        parts = [person, *self._network.condition(person)]
        self._shapes = [part.shape[1:] for part in parts]
        return torch.cat([part.flatten(1) for part in parts], 1)

    def __call__(self, latents: Tensor, timestep: Tensor, packed: Tensor, garment: Tensor) -> Tensor:
        flat = packed.split([shape.numel() for shape in self._shapes], 1)
        person, *features = (part.unflatten(1, shape) for part, shape in zip(flat, self._shapes, strict=True))
        return self._network(latents, timestep, person, garment, features)
