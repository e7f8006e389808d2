"""From a shot's frames and details to its new pictures, for any length."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from wildvidfit.engines.base import Worked, unwatched
from wildvidfit.engines.keytailor.frames import Shown, guide_inputs, packed
from wildvidfit.engines.keytailor.settings import KeyTailorSettings
from wildvidfit.models.keytailor.autoencoder import GROUP, latent_count
from wildvidfit.models.keytailor.flow import sample_flow
from wildvidfit.models.keytailor.model import KeyTailorModel
from wildvidfit.models.keytailor.network import Details


def _groups(frames: Iterable[Shown]) -> Iterator[list[Shown]]:
    """The frames of each latent frame, filled as `frame_numbers` fills them."""
    group: list[Shown] = []
    for number, frame in enumerate(frames):
        group += [frame] * (1 if number else GROUP)
        if len(group) == GROUP:
            yield group
            group = []
    if group:
        yield group + group[-1:] * (GROUP - len(group))


@torch.no_grad()
def generate(
    model: KeyTailorModel,
    frames: Iterable[Shown],
    details: Details,
    settings: KeyTailorSettings,
    autocast: Callable[[], AbstractContextManager[object]] = nullcontext,
    worked: Worked = unwatched,
) -> Iterator[Tensor]:
    """A picture, 3 x height x width, for each frame, and up to three more at the end.

    Every window has the same details and none is given another's result, so colours cannot drift along the shot.
    """
    network, like, random = model.network, details["garment"], torch.Generator().manual_seed(settings.seed)
    reached: Counter[float] = Counter()  # at each noise level, the frames that have had their step

    def start(group: list[Shown]) -> tuple[Tensor, Tensor]:
        with autocast():
            guidance = network.guide(*guide_inputs(packed(group)[None].to(like.device)), details)
        return torch.randn(like.shape[1:], generator=random).to(like), guidance

    def predict(latents: Tensor, sigmas: Tensor, first: int, guidance: Sequence[Tensor]) -> Tensor:
        with autocast():
            velocity = network(latents, sigmas, torch.cat(list(guidance), 2), details, torch.tensor([first]))
        reached[float(sigmas)] = 1 + GROUP * (first + len(guidance) - 1)
        worked(reached.total() / settings.steps)
        return velocity

    window = latent_count(settings.window)
    stride = max(round(window * (1 - settings.overlap)), 1)
    latents = sample_flow(map(start, _groups(frames)), predict, settings.steps, settings.shift, window, stride)
    for pictures in model.autoencoder.decoded(latent[None, :, None] for latent in latents):
        yield from pictures[0].unbind(1)
