"""Engines by name. Each is imported only when asked for."""

from collections.abc import Mapping
from typing import Any

import torch

from wildvidfit.engines.base import Engine


def load_engine(model: str, device: torch.device, settings: Mapping[str, Any]) -> Engine:
    if model.lower() in ("auto", "drape"):
        from wildvidfit.engines.drape.engine import Drape

        return Drape().configured(settings)
    from wildvidfit.engines import diffusion

    return diffusion.load(model, device, settings)
