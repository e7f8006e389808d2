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
from wildvidfit.models.tryon.network import LATENT_CHANNELS, TryOnNetwork


def stable_diffusion_scheduler(prediction_type: str = "epsilon") -> DDIMScheduler:
    """Stable Diffusion 1.5's noise schedule, which differs from the class's defaults.

    A network that predicts the clean latent needs few steps, so they run from the very top and end on its prediction.
    """
    few_steps = prediction_type == "sample"
    return DDIMScheduler(
        beta_schedule="scaled_linear",
        beta_start=0.00085,
        beta_end=0.012,
        clip_sample=False,
        set_alpha_to_one=few_steps,
        timestep_spacing="trailing" if few_steps else "leading",
        steps_offset=1,
        prediction_type=prediction_type,
    )


def with_draft(person: Tensor, draft: Tensor) -> Tensor:
    """The condition of a network that takes a draft, with that draft's latent in it."""
    return torch.cat([draft, person[:, LATENT_CHANNELS:-1], torch.ones_like(person[:, -1:])], 1)


class TryOnModel(nn.Module, ABC):
    def __init__(self, network: TryOnNetwork | CatVton, autoencoder: Autoencoder, scheduler: DDIMScheduler) -> None:
        super().__init__()
        self.network, self.autoencoder, self.scheduler = network, autoencoder, scheduler

    @abstractmethod
    def person(self, images: Tensor, masks: Tensor, poses: Tensor, draft: Tensor | None = None) -> Tensor:
        """The person's condition, from the `image_tensor` of photos and of pose maps, and a `mask_tensor`.

        `draft` is a draft's latent, for a network that was trained with them.
        """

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

    def person(self, images: Tensor, masks: Tensor, poses: Tensor, draft: Tensor | None = None) -> Tensor:
        takes_draft = isinstance(self.network, TryOnNetwork) and self.network.config.takes_draft
        given = draft if takes_draft else None
        latents = self.autoencoder.encode(agnostic_image(images, masks)) if given is None else given
        maps = avg_pool2d(torch.cat([masks, poses / 2 + 0.5], 1), self.autoencoder.downscale).to(latents)
        if not takes_draft:
            return torch.cat([latents, maps], 1)
        return torch.cat([latents, maps, torch.full_like(maps[:, :1], given is not None)], 1)

    def garment(self, photos: Sequence[Pixels], size: tuple[int, int]) -> Tensor:
        return self.garment_encoder(photos)


class CatVtonModel(TryOnModel):
    def person(self, images: Tensor, masks: Tensor, poses: Tensor, draft: Tensor | None = None) -> Tensor:
        latents = self.autoencoder.encode(agnostic_image(images, masks))
        return torch.cat([interpolate((masks >= 0.5).to(latents), latents.shape[-2:], mode="nearest"), latents], 1)

    def garment(self, photos: Sequence[Pixels], size: tuple[int, int]) -> Tensor:
        return self.autoencoder.encode(image_tensor([fit_on_white(photo, size) for photo in photos]))

    def canvas(self, person: Tensor, garment: Tensor) -> Tensor:
        return torch.cat([person, garment], 2)
