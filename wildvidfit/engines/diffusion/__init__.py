"""Image diffusion with WildVidFit's temporal method, on the paper's network or on CatVTON."""

from wildvidfit.engines.diffusion.engine import load

__all__ = ["load"]
