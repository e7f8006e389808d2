"""wildvidfit-ui."""

import time
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

import typer

from wildvidfit.cli.console import console, run
from wildvidfit.cli.options import Device, Model, Quality, Settings, chosen_model
from wildvidfit.errors import WildVidFitError


def ui(
    settings: Settings = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port on this machine.")] = 7860,
    model: Model = "auto",
    quality: Quality = None,
    device: Device = "auto",
) -> None:
    """Try on in a browser. The page is served to this machine alone."""
    if not find_spec("gradio"):
        raise WildVidFitError('The page needs Gradio. Install it with: pip install ".[ui]"')
    from wildvidfit.page.server import serving
    from wildvidfit.pipeline import WildVidFit

    tool = WildVidFit.load(chosen_model(model, device, quality, settings))
    console.print(tool.description)
    with serving(tool, port) as address, suppress(KeyboardInterrupt):
        console.print("Open this address in a browser. Ctrl-C stops the page, and removes its uploads and results.")
        print(address, flush=True)
        while True:
            time.sleep(1)


def main() -> None:
    run(ui, needs_arguments=False)
