"""The figures on offer, what each needs, and the two published ways of taking them. Imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass

from wildvidfit.errors import WildVidFitError


@dataclass(frozen=True)
class Figure:
    meaning: str
    better: str  # "higher", "lower", or "" if neither
    needs: str = ""  # besides results


PAIRED, REFERENCES, VIDEOS, GARMENTS = "paired references", "references", "videos", "garment photos"
FIGURES = {
    "ssim": Figure("Structural similarity to the reference", "higher", PAIRED),
    "lpips": Figure("Perceptual distance to the reference", "lower", PAIRED),
    "fid": Figure("Fréchet distance on Inception features", "lower", REFERENCES),
    "kid": Figure("Kernel distance on Inception features, x1000", "lower", REFERENCES),
    "vfid_i3d": Figure("Fréchet distance on I3D features of clips", "lower", f"{VIDEOS} and {REFERENCES}"),
    "vfid_resnext": Figure("Fréchet distance on 3D ResNeXt features of clips", "lower", f"{VIDEOS} and {REFERENCES}"),
    "fd_dino": Figure("Fréchet distance on DINOv2-small features; not FID", "lower", REFERENCES),
    "warp_error": Figure("Change of the garment along the flow, in 8-bit levels", "lower", VIDEOS),
    "flicker": Figure("Pulsing of the garment's light and colour, in levels", "lower", VIDEOS),
    "sharpness": Figure("Fine detail in the garment, in levels; blur lowers warp_error too", ""),
    "likeness": Figure("DINOv2 cosine between the garment and its photo", "higher", GARMENTS),
    "colour_error": Figure("Distance of its mean colour from the photo's, in CIE76", "lower", GARMENTS),
    "outside_change": Figure("Change outside the mask, in levels", "lower", "sources"),
}
DOWNLOADING = ("lpips", "fid", "kid", "vfid_i3d", "vfid_resnext")
GROUPS = {"basic": [name for name in FIGURES if name not in DOWNLOADING], "all": [*FIGURES]}


@dataclass(frozen=True)
class Protocol:
    name: str
    summary: str
    grey_ssim: bool  # as scikit-image takes it, without the border
    lpips_net: str
    lpips_side: int | None
    lanczos: bool  # how a reference is brought to its result's size; otherwise bilinear
    clean_resize: bool  # Inception's input is resized as clean-fid does it; otherwise as TensorFlow 1 did
    clip_frames: int


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(
            "wildvidfit",
            "grey SSIM, AlexNet LPIPS at 128x128, torch-fidelity's FID and KID, VFID on 36-frame clips",
            grey_ssim=True,
            lpips_net="alex",
            lpips_side=128,
            lanczos=False,
            clean_resize=False,
            clip_frames=36,
        ),
        Protocol(
            "catvton",
            "RGB SSIM, SqueezeNet LPIPS at full size, FID and KID with clean-fid's resizing, VFID on 10-frame clips",
            grey_ssim=False,
            lpips_net="squeeze",
            lpips_side=None,
            lanczos=True,
            clean_resize=True,
            clip_frames=10,
        ),
    )
}


def choose_protocol(name: str) -> Protocol:
    if name.lower() not in PROTOCOLS:
        raise WildVidFitError(f"There is no protocol '{name}'. Choose from: {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name.lower()]


def choose_figures(words: Sequence[str], given: set[str]) -> tuple[list[str], list[str]]:
    """The figures that these names and groups ask for, and notes on those of a group that `given` cannot serve.

    One that is asked for by name, and cannot be served, is an error.
    """
    chosen, lacking = set(), {}
    for word in filter(None, (word.strip().lower().replace("-", "_") for word in words)):
        if word not in FIGURES and word not in GROUPS:
            raise WildVidFitError(f"There is no metric '{word}'. Choose from: {', '.join([*GROUPS, *FIGURES])}.")
        for name in GROUPS.get(word, [word]):
            if set(FIGURES[name].needs.split(" and ")) <= given | {""}:
                chosen.add(name)
            elif name == word:
                raise WildVidFitError(f"The metric '{name}' needs {FIGURES[name].needs}.")
            else:
                lacking[name] = FIGURES[name].needs
    if not chosen:
        raise WildVidFitError("Name at least one metric.")
    notes = [
        f"Not taken, for want of {needs}: {', '.join(name for name in lacking if lacking[name] == needs)}."
        for needs in dict.fromkeys(lacking.values())
    ]
    return [name for name in FIGURES if name in chosen], notes
