"""Video virtual try-on."""

from typing import TYPE_CHECKING, Any

from wildvidfit.errors import WildVidFitError

if TYPE_CHECKING:
    from wildvidfit.pipeline import Result, WildVidFit

__all__ = ["Result", "WildVidFit", "WildVidFitError"]


def __getattr__(name: str) -> Any:
    """Torch loads on first use, so that `--help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'wildvidfit' has no attribute '{name}'")
    from wildvidfit import pipeline

    return getattr(pipeline, name)
