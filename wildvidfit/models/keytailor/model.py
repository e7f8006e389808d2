"""The network with its frozen encoders. Training and inference both make a shot's details here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import CLIPVisionModel
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from wildvidfit.arrays import Pixels
from wildvidfit.models.keytailor.autoencoder import GROUP, VideoAutoencoder
from wildvidfit.models.keytailor.network import Details, KeyTailorNetwork
from wildvidfit.models.tryon.conditions import image_tensor

FADED = 4  # latent frames after which the given first frame's trace in Wan's condition is taken as constant


@dataclass(frozen=True)
class Stills:
    """The pictures that a shot's details come from, all at the model's size."""

    garment: Pixels  # the dressed first frame; without garment details, the garment's photo
    keys: Sequence[Pixels]  # the garment in each keyframe, on grey
    background: Pixels  # the best keyframe, with grey for the person


class KeyTailorModel(nn.Module):
    def __init__(
        self, network: KeyTailorNetwork, autoencoder: VideoAutoencoder, image_encoder: CLIPVisionModel | None
    ) -> None:
        super().__init__()
        self.network, self.autoencoder, self.image_encoder = network, autoencoder, image_encoder

    @property
    def multiple(self) -> int:
        """Of the width and the height."""
        return self.autoencoder.downscale * self.network.patch

    def mean_latent(self, pictures: Sequence[Pixels]) -> Tensor:
        latents = [self.autoencoder.encode(image_tensor([picture])[:, :, None])[:, :, 0] for picture in pictures]
        return torch.stack(latents).mean(0)

    def _given(self, first: Pixels) -> Tensor:
        """The 20 extra channels as Wan's image-to-video model was trained: a mask, and the first frame before grey."""
        is_given = self.network.design.garment_details
        latents = self.autoencoder.encode(
            pad(image_tensor([first])[:, :, None] * is_given, (0, 0, 0, 0, 0, GROUP * FADED))
        )
        mask = torch.zeros_like(latents[:, :1]).repeat(1, GROUP, 1, 1, 1)
        mask[:, :, 0] = is_given
        return torch.cat([mask, latents], 1)

    @staticmethod
    def _image_tokens(encoder: CLIPVisionModel, picture: Pixels) -> Tensor:
        square = Image.fromarray(picture).resize((encoder.config.image_size,) * 2, Image.Resampling.BICUBIC)
        mean, std = torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
        pixels = (image_tensor([np.array(square)]) / 2 + 0.5 - mean) / std
        return encoder(pixels.to(encoder.device, encoder.dtype), output_hidden_states=True).hidden_states[-2].float()

    @torch.no_grad()
    def details(self, stills: Stills) -> Details:
        """L_g, the mean of L_key^gar and L_key^max; and what an image-to-video base takes. Each is a batch of one."""
        garment = self.mean_latent([stills.garment])
        details = {
            "garment": garment,
            "keys": self.mean_latent(stills.keys) if stills.keys else torch.zeros_like(garment),
            "background": self.mean_latent([stills.background]),
        }
        if self.network.is_image_to_video:
            details["given"] = self._given(stills.garment)
        if self.image_encoder:
            details["image"] = self._image_tokens(self.image_encoder, stills.garment)
        return details
