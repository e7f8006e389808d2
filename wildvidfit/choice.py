"""A model as the user names it, before it is loaded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from wildvidfit.engines import DRAPE
from wildvidfit.fingerprint import fingerprint


@dataclass(frozen=True)
class ModelChoice:
    name: str = "auto"
    device: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)

    def from_anywhere(self) -> "ModelChoice":
        """With a folder's full name, for a process that works in another."""
        folder = Path(self.name).expanduser()
        return replace(self, name=str(folder.absolute())) if self._is_folder else self

    @property
    def is_drape(self) -> bool:
        return self.name.lower() in DRAPE

    @property
    def _is_folder(self) -> bool:
        return not self.is_drape and Path(self.name).expanduser().is_dir()

    def fingerprint(self) -> str:
        """Of what shapes its results: the settings, the files of a model's folder, and the code's versions."""
        folder = Path(self.name).expanduser()
        files = sorted(path for path in folder.rglob("*") if path.is_file()) if self._is_folder else []
        weights = [(str(path.relative_to(folder)), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return fingerprint(self.name, weights, self.settings, version("wildvidfit"), version("av"))
