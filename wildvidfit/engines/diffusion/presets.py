"""`quality`: a name for a set of other settings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from wildvidfit.engines.diffusion.settings import (
    DiffusionSettings,
    GuidanceSettings,
    MaeSettings,
    SimilaritySettings,
    resolve_settings,
)
from wildvidfit.models.tryon.checkpoint import CATVTON, PUBLISHED_CATVTON, Manifest
from wildvidfit_guidance import SamplerSettings

Layer = Mapping[str, Any]
SHORTER = {"balanced": {"steps": 22, "every": 1}, "fast": {"steps": 16, "every": 3}}


def paper(manifest: Manifest) -> dict[str, Any]:
    """The unshortened method. The size, and the models and limit that guide it, stay the checkpoint's."""
    sampling = {name: value for name, value in asdict(SamplerSettings()).items() if name not in ("seed", "batch")}
    return {
        **sampling,
        **(PUBLISHED_CATVTON.sampling if manifest.kind == CATVTON else {}),
        "draft": False,
        "every": 1,
        "cache_condition": False,
        "mae.weight": MaeSettings.weight,
        "similarity.weight": SimilaritySettings.weight,
        "guidance.every": 1,
        "guidance.decoder": GuidanceSettings.decoder,
    }


def shortened(own: DiffusionSettings, steps: int, every: int) -> dict[str, Any]:
    """With anchors, a frame does not depend on its window, so windows need not overlap.

    Guidance is half of the paper's cost, and steadied little of what shared noise had left: see the method's page.
    """
    return {
        "attention": "none" if own.attention == "none" else "anchor",
        "cache_condition": True,
        "steps": min(own.steps, steps),
        "deep_every": 2 if own.steps >= steps else own.deep_every,  # a few steps lie too far apart to share features
        "every": max(own.every, every),
        "mae.weight": 0,
        "similarity.weight": 0,
    }


def with_preset(manifest: Manifest, layers: Sequence[Layer]) -> DiffusionSettings:
    """The last `quality` shortens what lies under its layer, and gives way to that layer's own keys and later ones."""
    named = [index for index, layer in enumerate(layers) if "quality" in layer]
    if not named or not (quality := resolve_settings({"quality": layers[named[-1]]["quality"]}).quality):
        return resolve_settings(*layers)
    below, above = layers[: named[-1]], layers[named[-1] :]
    if quality == "paper":
        return resolve_settings(*below, paper(manifest), *above)
    levers = shortened(resolve_settings(*below), **SHORTER[quality])
    # Windows must still lie end to end if a later layer changes their length.
    levers["stride"] = resolve_settings(*below, levers, *above, {"stride": 1, "deep_every": 1}).window
    return resolve_settings(*below, levers, *above)
