"""From a recipe's name or file to a task and its settings."""

from importlib import import_module
from importlib.resources import files
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import yaml

from wildvidfit.errors import WildVidFitError
from wildvidfit.files import read_text
from wildvidfit.settings import parse_overrides, resolve
from wildvidfit.training import tasks
from wildvidfit.training.task import Task, TrainSettings, check_settings


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("wildvidfit.configs"))).glob("*.yaml"))}


def _lower_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {str(key).strip().lower(): _lower_keys(inner) for key, inner in value.items()}


def _parse(text: str, origin: object) -> Any:
    try:
        return _lower_keys(yaml.safe_load(text.replace("\xa0", " ").expandtabs(2)))
    except yaml.YAMLError as error:
        raise WildVidFitError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error


def _value(key: str, text: str) -> Any:
    """Lists, and numbers for groups that have no schema, such as `unet`. Other text is typed by the schema."""
    if text.startswith("[") or "." in key:
        return _parse(text, f"'{key}={text}'")
    return text


def _read(config: str) -> dict[str, Any]:
    shipped = shipped_recipes()
    path = Path(config) if Path(config).is_file() else shipped.get(config.lower())
    if path is None:
        raise WildVidFitError(f"There is no recipe or file '{config}'. The recipes are: {', '.join(shipped)}.")
    recipe = _parse(read_text(path), path)
    if not isinstance(recipe, dict):
        raise WildVidFitError(f"{path} is not a recipe: it should hold lines such as 'steps: 1000'.")
    return recipe


def load_recipe(config: str, overrides: list[str]) -> tuple[type[Task], TrainSettings]:
    """A recipe may start from a shipped one, by `extends: NAME`. `key=value` words have the last say."""
    layers = [_read(config)]
    while parent := layers[0].pop("extends", None):
        if str(parent).lower() not in shipped_recipes():
            raise WildVidFitError(f"{config}: 'extends' must be one of {', '.join(shipped_recipes())}, not '{parent}'.")
        layers.insert(0, _read(str(shipped_recipes()[str(parent).lower()])))
    layers.append({key: _value(key, text) for key, text in _lower_keys(parse_overrides(overrides)).items()})

    name = next((str(layer["task"]).lower() for layer in reversed(layers) if "task" in layer), None)
    known = sorted(module.name for module in iter_modules(tasks.__path__))
    if name not in known:
        raise WildVidFitError(f"{config}: 'task' must be one of {', '.join(known)}, not {name!r}.")
    task: type[Task] = import_module(f"{tasks.__name__}.{name}").TASK
    settings = resolve(task.Settings, *layers, {"task": name})
    check_settings(settings)
    return task, settings
