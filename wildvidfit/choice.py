"""A model as the user names it, before it is loaded. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from wildvidfit.fingerprint import fingerprint


@dataclass(frozen=True)
class ModelChoice:
    name: str = "auto"
    device: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)

    def fingerprint(self) -> str:
        """Of what shapes its results: the settings, the files of a model's folder, and the code's versions."""
        folder = Path(self.name).expanduser()
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        weights = [(str(path.relative_to(folder)), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return fingerprint(self.name, weights, self.settings, version("wildvidfit"), version("av"))
