"""The page's controls, and how they are wired."""

import os
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import gradio as gr

from wildvidfit import demo
from wildvidfit.analysis.garment.types import Category
from wildvidfit.errors import WildVidFitError
from wildvidfit.page.studio import CancelledError, Studio, Visit

HEIGHT = 300
# Gradio lets a loaded video push its own buttons out of sight, and its trimming would encode the clip a second time.
STYLE = "#video video { max-height: 255px } #video button[aria-label*='trim' i] { display: none }"
KEPT_SECONDS = 24 * 3600  # for uploads and results
BAR = gr.Progress()  # as a default, it asks Gradio for the progress bar
Updates = dict[Any, Any]
Upload = dict[str, Any] | None


def _file(upload: Upload) -> str | None:
    return upload["path"] if upload else None


def _plain(message: str, *uploads: str | None) -> str:
    """With each upload named as the user knows it, without the folder that it was put in."""
    for upload in filter(None, uploads):
        message = message.replace(f"{Path(upload).parent}{os.sep}", "")
    return message


class Page:
    def __init__(self, studio: Studio, folder: Path) -> None:
        self._studio, self._demo = studio, [shutil.copy(file, folder) for file in (demo.CLIP, demo.GARMENT)]
        self._visits: defaultdict[str | None, Visit] = defaultdict(Visit)
        with gr.Blocks(title="WildVidFit", analytics_enabled=False, delete_cache=(3600, KEPT_SECONDS)) as self.blocks:
            gr.Markdown("# WildVidFit\nA video of a person and a photo of a garment go in. The person comes out in it.")
            with gr.Row():
                with gr.Column():
                    self._inputs()
                with gr.Column():
                    self._outputs()
            self._wire()

    def _inputs(self) -> None:
        self.demo_button = gr.Button("Use the demo's video and garment", size="sm")
        with gr.Row():
            camera = gr.WebcamOptions(mirror=False)  # a mirrored recording would need the ffmpeg program
            self.video = gr.Video(label="Video", height=HEIGHT, webcam_options=camera, min_width=220, elem_id="video")
            self.cloth = gr.Image(label="Garment", height=HEIGHT, buttons=[], min_width=220, elem_id="cloth")
        self.people = gr.Image(
            label="Click the person to dress",
            height=HEIGHT,
            visible=False,
            interactive=False,
            buttons=[],
            elem_id="people",
        )
        self.category = gr.Radio(["auto", *map(str, Category)], value="auto", label="Kind of garment")
        with gr.Row():
            self.preview_button = gr.Button("Preview", min_width=90)
            self.run_button = gr.Button("Try on", variant="primary", min_width=90)
            self.cancel_button = gr.Button("Cancel", min_width=90)

    def _outputs(self) -> None:
        self.status = gr.Textbox(self._studio.tool.description, label="Status", lines=2, elem_id="status")
        with gr.Tabs() as self.tabs:
            with gr.Tab("Preview", id="preview"):
                gr.Markdown("A few frames as they were, with what changes in pink, and dressed.")
                self.sheet = gr.Image(show_label=False, interactive=False, buttons=["fullscreen"], elem_id="sheet")
            with gr.Tab("Result", id="result"):
                self.result = gr.Video(show_label=False, height=420, interactive=False, buttons=[], elem_id="result")
            with gr.Tab("Before and after"):
                self.wipe = gr.ImageSlider(
                    show_label=False, max_height=420, interactive=False, buttons=[], elem_id="wipe"
                )
                self.moment = gr.Slider(0, 100, 50, step=1, label="Moment, in % of the clip")
        self.download = gr.DownloadButton("Download", variant="primary", visible=False, elem_id="download")

    def _wire(self) -> None:
        given = [self.video, self.cloth, self.category]
        in_turn: dict[str, Any] = {"concurrency_id": "model", "concurrency_limit": 1, "show_progress_on": self.status}
        in_turn["preprocess"] = False  # uploads are ours to read, or to refuse in our own words
        shown = [self.status, self.tabs, self.sheet, self.result, self.wipe, self.moment, self.download]
        self.video.change(
            self._look_over, self.video, [self.people, self.status], trigger_mode="always_last", **in_turn
        )
        self.demo_button.click(lambda: self._demo, None, [self.video, self.cloth], show_progress="hidden")
        self.people.select(self._choose, None, self.people, show_progress="hidden")
        self.preview_button.click(self._make, [*given, gr.State(True)], shown, **in_turn)
        self.run_button.click(self._make, [*given, gr.State(False)], shown, **in_turn)
        self.cancel_button.click(self._cancel)
        self.moment.release(self._moment, self.moment, self.wipe, show_progress="hidden")
        self.blocks.unload(self._leave)

    def _look_over(self, upload: Upload, request: gr.Request) -> Updates:
        visit, video, status = self._visits[request.session_hash], _file(upload), self._studio.tool.description
        try:
            self._studio.look_over(visit, video)
        except WildVidFitError as error:
            status = _plain(f"Error: {error}", video)
        if visit.lineup and len(visit.lineup.people) > 1:
            status = "Several people show. The one in pink will be dressed; click another to change that."
            return {self.people: gr.update(value=visit.lineup.picture(), visible=True), self.status: status}
        return {self.people: gr.update(value=None, visible=False), self.status: status}

    def _choose(self, click: gr.SelectData, request: gr.Request) -> Any:
        visit = self._visits[request.session_hash]
        visit.lineup = visit.lineup and visit.lineup.clicked(*click.index)
        return visit.lineup and visit.lineup.picture()

    def _make(
        self, video: Upload, cloth: Upload, category: str, preview: bool, request: gr.Request, bar: gr.Progress = BAR
    ) -> Updates:
        def advance(stage: str, done: int, total: int | None) -> None:
            bar((done, total), stage, unit="frames")

        visit, files = self._visits[request.session_hash], (_file(video), _file(cloth))
        try:
            result = self._studio.make(visit, *files, category, preview, advance)
        except CancelledError:
            return {self.status: "Cancelled."}
        except WildVidFitError as error:
            return {self.status: _plain(f"Error: {error}", *files)}
        said, path = {self.status: " ".join([result.summary, *result.notes])}, str(result.path)
        if preview:
            return said | {self.tabs: gr.Tabs(selected="preview"), self.sheet: path}
        compared = {self.wipe: visit.moment(50), self.moment: 50, self.download: gr.update(value=path, visible=True)}
        return said | compared | {self.tabs: gr.Tabs(selected="result"), self.result: path}

    def _moment(self, percent: float, request: gr.Request) -> Any:
        return self._visits[request.session_hash].moment(percent)

    def _cancel(self, request: gr.Request) -> None:
        self._visits[request.session_hash].cancel.set()

    def _leave(self, request: gr.Request) -> None:
        """Nobody is left to see the result."""
        self._visits.pop(request.session_hash, Visit()).cancel.set()

    def cancel_all(self) -> None:
        for visit in list(self._visits.values()):
            visit.cancel.set()
