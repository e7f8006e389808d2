"""The options that choose a model, for the commands that load one."""

from typing import TYPE_CHECKING, Annotated

import typer

from wildvidfit.errors import WildVidFitError

if TYPE_CHECKING:
    from wildvidfit.choice import ModelChoice


def option(text: str, value: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=value, show_default=False)


Settings = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Engine settings, such as steps=20.")
]
Model = Annotated[str, option("auto (the default), drape, mini, catvton, a checkpoint folder or a hub id.", "NAME")]
Quality = Annotated[str | None, option("fast, balanced or paper: a diffusion model's trade of time for care.", "NAME")]
Device = Annotated[str, option("auto (the default), cpu, cuda, cuda:N or mps.", "NAME")]


def chosen_model(model: str, device: str, quality: str | None, settings: list[str] | None) -> "ModelChoice":
    from wildvidfit.choice import ModelChoice
    from wildvidfit.settings import parse_overrides

    choice = ModelChoice(model, device, ({"quality": quality} if quality else {}) | parse_overrides(settings or []))
    if quality and choice.is_drape:
        raise WildVidFitError("--quality is for diffusion models, and drape has just one. Name a --model with it.")
    return choice
