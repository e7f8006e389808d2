"""Structured settings: dataclasses, filled from YAML and `key=value` text through omegaconf."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from typing import Any, TypeVar, cast

from omegaconf import OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from wildvidfit.errors import WildVidFitError

Settings = TypeVar("Settings")


def _keys(defaults: Any, prefix: str = "") -> list[str]:
    keys = []
    for field in fields(defaults):
        keys.append(prefix + field.name)
        if is_dataclass(inner := getattr(defaults, field.name, None)):
            keys += _keys(inner, f"{prefix}{field.name}.")
    return keys


def resolve(schema: type[Settings], *layers: Mapping[str, Any]) -> Settings:
    """The schema's defaults, overridden by each layer in turn. Keys may be nested or dotted."""
    merged = OmegaConf.structured(schema)
    try:
        for layer in layers:
            for key, value in layer.items():
                OmegaConf.update(merged, str(key), value)
        return cast(Settings, OmegaConf.to_object(merged))
    except (ConfigKeyError, ConfigAttributeError) as error:
        nearest = get_close_matches(str(error.full_key), _keys(schema()), n=1, cutoff=0)
        raise WildVidFitError(f"Unknown setting '{error.full_key}'. Did you mean '{nearest[0]}'?") from error
    except OmegaConfBaseException as error:
        raise WildVidFitError(f"Setting '{error.full_key}': {str(error).splitlines()[0]}") from error


def require(key: str, holds: object, rule: str) -> None:
    if not holds:
        raise WildVidFitError(f"Setting '{key}' must be {rule}.")


def require_unchanged(loaded: object, wanted: object, keys: Iterable[str]) -> None:
    for key in keys:
        if getattr(loaded, key) != getattr(wanted, key):
            raise WildVidFitError(f"Setting '{key}' is fixed once the model is loaded. Give it when loading.")


def parse_overrides(pairs: list[str]) -> dict[str, str]:
    """`key=value` words as a layer for `resolve`. Values stay text until the schema gives them a type."""
    for pair in pairs:
        if "=" not in pair:
            raise WildVidFitError(f"'{pair}' is not a setting. Write settings as key=value.")
    return dict(pair.split("=", 1) for pair in pairs)
