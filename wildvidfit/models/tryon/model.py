"""A try-on network with all that turns pictures into its inputs. Both kinds are used alike:

    prediction = model.network(latents, timestep, model.person(images, masks, poses), model.garment(photos, size))

Zeros in place of the garment are the null of classifier-free guidance.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from diffusers import DDIMScheduler
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from wildvidfit.arrays import Pixels
from wildvidfit.models.tryon.autoencoder import Autoencoder
from wildvidfit.models.tryon.catvton import CatVton
from wildvidfit.models.tryon.conditions import GarmentEncoder, agnostic_image, fit_on_white, image_tensor
from wildvidfit.models.tryon.network import TryOnNetwork


def stable_diffusion_scheduler(prediction_type: str = "epsilon") -> DDIMScheduler:
    """Stable Diffusion 1.5's noise schedule, which differs from the class's defaults."""
    return DDIMScheduler(
        beta_schedule="scaled_linear",
        beta_start=0.00085,
        beta_end=0.012,
        clip_sample=False,
        set_alpha_to_one=False,
        steps_offset=1,
        prediction_type=prediction_type,
    )


class TryOnModel(nn.Module, ABC):
    def __init__(self, network: TryOnNetwork | CatVton, autoencoder: Autoencoder, scheduler: DDIMScheduler) -> None:
        super().__init__()
        self.network, self.autoencoder, self.scheduler = network, autoencoder, scheduler

    @abstractmethod
    def person(self, images: Tensor, masks: Tensor, poses: Tensor) -> Tensor:
        """The person's condition, from the `image_tensor` of photos and of pose maps, and a `mask_tensor`."""

    @abstractmethod
    def garment(self, photos: Sequence[Pixels], size: tuple[int, int]) -> Tensor:
        """The garment's condition, from photos on white, for people of this width and height."""

    def canvas(self, person: Tensor, garment: Tensor) -> Tensor:
        """What the network denoises, from the dressed person's latents and the garment's condition.

        The person's rows come first.
        """
        return person


class PaperModel(TryOnModel):
    def __init__(
        self, network: TryOnNetwork, autoencoder: Autoencoder, scheduler: DDIMScheduler, garment_encoder: GarmentEncoder
    ) -> None:
        super().__init__(network, autoencoder, scheduler)
        self.garment_encoder = garment_encoder

    def person(self, images: Tensor, masks: Tensor, poses: Tensor) -> Tensor:
        latents = self.autoencoder.encode(agnostic_image(images, masks))
        maps = avg_pool2d(torch.cat([masks, poses / 2 + 0.5], 1), self.autoencoder.downscale)
        return torch.cat([latents, maps.to(latents)], 1)

    def garment(self, photos: Sequence[Pixels], size: tuple[int, int]) -> Tensor:
        return self.garment_encoder(photos)


class CatVtonModel(TryOnModel):
    def person(self, images: Tensor, masks: Tensor, poses: Tensor) -> Tensor:
        latents = self.autoencoder.encode(agnostic_image(images, masks))
        return torch.cat([interpolate((masks >= 0.5).to(latents), latents.shape[-2:], mode="nearest"), latents], 1)

    def garment(self, photos: Sequence[Pixels], size: tuple[int, int]) -> Tensor:
        return self.autoencoder.encode(image_tensor([fit_on_white(photo, size) for photo in photos]))

    def canvas(self, person: Tensor, garment: Tensor) -> Tensor:
        return torch.cat([person, garment], 2)
