"""What the page's controls do. It knows nothing of Gradio."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import numpy as np

from wildvidfit.arrays import Pixels
from wildvidfit.errors import WildVidFitError
from wildvidfit.fingerprint import fingerprint
from wildvidfit.media.source import Source, open_source
from wildvidfit.page.lineup import LOOKS, Lineup
from wildvidfit.pipeline import WildVidFit
from wildvidfit.preview import sampled
from wildvidfit.progress import Progress
from wildvidfit.results import Result


class CancelledError(Exception):
    pass


@dataclass
class Visit:
    """What one browser tab has chosen and made."""

    video: str | None = None  # the one that `lineup` is of
    lineup: Lineup | None = None
    made: tuple[Source, Source] | None = None  # before and after
    cancel: Event = field(default_factory=Event)

    def moment(self, percent: float) -> tuple[Pixels, Pixels] | None:
        """The frame so far along, before and after."""
        if not self.made:
            return None
        before, after = self.made
        time = percent / 100 * max((after.duration or 0) - 2 / after.frame_rate, 0)
        # The sound may outlast the picture.
        frame = next(after.frames_since(time), None) or next(after.frames())
        return next(before.frames_since(frame.time - 1e-3)).image, frame.image


class Studio:
    """Results are written under `folder`. Its methods use the model, so they must take turns."""

    def __init__(self, tool: WildVidFit, folder: Path) -> None:
        self.tool, self._folder = tool, folder
        tool.people(np.zeros((64, 64, 3), np.uint8))  # loads the analyser now, so that the first preview need not

    def look_over(self, visit: Visit, video: str | None) -> None:
        visit.video, visit.lineup = video, None
        if video:
            with self.tool.open(video) as footage:
                images = [frame.image for frame in sampled(footage.source, LOOKS).frames()]
            visit.lineup = Lineup.fullest(images, self.tool.people)

    def make(
        self, visit: Visit, video: str | None, cloth: str | None, category: str, preview: bool, progress: Progress
    ) -> Result:
        """A cancelled run keeps its finished spans, as a killed command does."""
        if not (video and cloth):
            raise WildVidFitError("Give both a video and a garment, or try the demo.")
        visit.cancel.clear()
        person = visit.lineup.identity if visit.lineup and visit.video == video else None
        name = f"{Path(video).stem[:50]}_{'preview.png' if preview else 'dressed.mp4'}"

        def watched(stage: str, done: int, total: int | None) -> None:
            if visit.cancel.is_set():
                raise CancelledError
            progress(stage, done, total)

        output = self._folder / fingerprint(video, cloth, category, person) / name
        result = self.tool.generate(
            video, cloth, output, person=person, category=category, preview=preview, progress=watched
        )
        if not preview:
            visit.made = open_source(video), open_source(output)
        return result
