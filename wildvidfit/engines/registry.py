"""Engines by name. Each is imported only when asked for."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from wildvidfit.engines import DRAPE
from wildvidfit.engines.base import Engine
from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text


def is_keytailor(model: str) -> bool:
    """Whether it is a folder or hub id with a manifest of that kind. The diffusion engine names every other fault."""
    path = Path(model)
    is_hub_id = len(path.parts) == 2 and not path.parent.is_dir()
    if model.lower() in DRAPE or not (path.is_dir() or is_hub_id):
        return False
    from wildvidfit.models.tryon.checkpoint import MANIFEST
    from wildvidfit.models.tryon.pretrained import local_folder

    try:
        return json.loads(read_text(local_folder(model, MANIFEST) / MANIFEST))["kind"] == "keytailor"
    except (WildVidFitError, ValueError, KeyError, TypeError):
        return False


def load_engine(model: str, device: torch.device, settings: Mapping[str, Any]) -> Engine:
    if model.lower() in DRAPE:
        from wildvidfit.engines.drape.engine import Drape

        return Drape().configured(settings)
    if is_keytailor(model):
        from wildvidfit.engines.keytailor.engine import load

        return load(model, device, settings)
    from wildvidfit.engines import diffusion

    return diffusion.load(model, device, settings)
