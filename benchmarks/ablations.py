"""The paper's Tables 5 and 4, and each shortcut and preset, on a trained model: python benchmarks/ablations.py --help

Six stretches of real clips are analysed once. Each row dresses them with each seed, and wildvidfit-eval's metrics are
taken on the crops, inside the old top's outline, which is the same for every row. Finished runs are kept in WORK, so
the same command resumes.
"""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import recorded
import typer
from PIL import Image

from wildvidfit.analysis.garment.types import Garment
from wildvidfit.arrays import Pixels
from wildvidfit.devices import choose_device
from wildvidfit.engines import diffusion
from wildvidfit.engines.base import Crop, Engine
from wildvidfit.engines.crops import composite
from wildvidfit.engines.diffusion.presets import paper
from wildvidfit.evaluation.cases import Case
from wildvidfit.evaluation.figures import PROTOCOLS
from wildvidfit.evaluation.networks import Networks
from wildvidfit.evaluation.regions import worn
from wildvidfit.evaluation.scorer import Scorer
from wildvidfit.files import written_whole
from wildvidfit.fingerprint import fingerprint
from wildvidfit.media.sheet import sheet
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.settings import parse_overrides

# Each clip's first frame, and its garment.
CLIPS = {
    "dance_close": (60, "logo_colour_block_tee.jpg"),
    "dance_long_sleeve": (40, "striped_three_quarter_sleeve.jpg"),
    "arm_raise": (200, "tropical_print_shirt.jpg"),
    "football": (80, "colour_block_polo.jpg"),
    "turn_tee_shorts": (40, "dark_print_tee.jpg"),
    "turn_navy_dress": (60, "floral_long_sleeve.jpg"),
}
METRICS = ["warp_error", "flicker", "sharpness", "likeness", "colour_error"]
NO_MAE, NO_SIMILARITY = {"mae.weight": 0}, {"similarity.weight": 0}
UNGUIDED = NO_MAE | NO_SIMILARITY
STRONG_MAE = {"mae.weight": 2000, "guidance.max_drop": 0.5}
GUIDANCE = {"guidance.max_drop": 0.1, "guidance.chunk": 8, "similarity.size": 56}  # as tuned for mini
GLIDING = "gliding"  # not a setting: the row is dressed in a crop that follows the person as a camera would
Rows = dict[str, dict[str, Any] | None]  # None stands for the clip as it was filmed


def tables(window: int, steps: int) -> dict[str, Rows]:
    """Each row's changes to the paper's settings. `steps` is for the paper's own two tables."""
    apart, few = {"stride": window}, {"steps": steps}
    alone, plain = {"attention": "none", **apart, **UNGUIDED}, apart | UNGUIDED
    own_noise, gliding = {"shared_noise": False}, {GLIDING: True}
    return {
        "5": {
            "Image-based": alone | few | own_noise | gliding,
            "+ shared noise": alone | few | gliding,
            "+ a crop that rides on the chest": alone | few,
            "+ cross-frame attention": plain | few,
            "+ L_MAE": apart | few | NO_SIMILARITY,
            "+ L_SIM": apart | few,
            "+ co-denoising": few,
            "The four modules, in the gliding crop": few | gliding,
            "Image-based + L_MAE alone": alone | few | own_noise | gliding | STRONG_MAE,
            "The real clips": None,
        },
        "4": {
            "No edge map, scale 2": alone | few | {"edge_map": False},
            "Edge map, scale 1": alone | few | {"guidance_scale": 1},
            "Edge map, scale 2": alone | few,
            "Edge map, scale 3": alone | few | {"guidance_scale": 3},
        },
        "presets": {
            "paper": {},
            "balanced": {"quality": "balanced"},
            "fast": {"quality": "fast"},
            "Frame by frame": alone | own_noise | gliding,
        },
        "levers": {
            "No guidance, no overlap: the base": plain,
            "attention=anchor anchors=first": plain | {"attention": "anchor", "anchors": "first"},
            "attention=anchor": plain | {"attention": "anchor"},
            "steps=15": plain | {"steps": 15},
            "steps=10": plain | {"steps": 10},
            "cfg_share=0.5": plain | {"cfg_share": 0.5},
            "deep_every=2": plain | {"deep_every": 2},
            "every=2": plain | {"every": 2},
            "every=3": plain | {"every": 3},
            "draft=true strength=0.5 steps=15": plain | {"draft": True, "strength": 0.5, "steps": 15},
        },
    }


class Study:
    def __init__(
        self, data: Path, work: Path, model: str, device: str, frames: int, settings: Mapping[str, Any]
    ) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.work, place, checkpoint = work, choose_device(device), Checkpoint.open(model)
        chosen = {"window": 8, "stride": 4, "keep_detail": False, "precision": "fastest", **GUIDANCE, **settings}
        self.engine = diffusion.load(model, place, paper(checkpoint.manifest) | chosen)
        self.window = self.engine.settings.window
        self._weights = fingerprint(sorted(checkpoint.folder.rglob("*.safetensors")) if checkpoint.folder else model)
        self._scorer = Scorer(METRICS, PROTOCOLS["wildvidfit"], Networks(place))
        self.clips: dict[str, tuple[list[Crop], Garment]] = {}
        self._gliding: dict[str, list[Crop]] = {}
        for name, (start, garment) in CLIPS.items():
            clip = recorded.frames_of(data / "clips" / f"{name}.mp4", start, frames)
            if not (file := work / f"{name}-{fingerprint(start, garment, frames, self.engine.size)}.npz").exists():
                recorded.save(file, *recorded.record(clip, data / "garments/upper" / garment, self.engine.size))
            self.clips[name] = recorded.load(file)
            self._gliding[name] = list(recorded.gliding(self.clips[name][0], clip))

    def _dressed(self, engine: Engine, clip: str, gliding: bool) -> list[Pixels]:
        """Every row is measured in the same crops, whichever it was dressed in."""
        crops, garment = self.clips[clip]
        given = self._gliding[clip] if gliding else crops
        return [
            composite(crop.image, patch, recorded.place(seen, crop))
            for crop, seen, patch in zip(crops, given, engine.render(given, [garment]), strict=True)
        ]

    def run(self, changes: Mapping[str, Any] | None, clip: str, seed: int) -> tuple[dict[str, float], Path]:
        """One run's figures, and a strip of its frames."""
        settings, (crops, garment) = {**(changes or {}), "seed": seed}, self.clips[clip]
        gliding = bool(settings.pop(GLIDING, False))
        engine = self.engine.configured(settings)
        maker = None if changes is None else (self._weights, engine.settings, gliding)
        file = self.work / f"{fingerprint(maker, clip, len(crops))}.json"
        if not file.exists():
            started = time.process_time()
            results = [crop.image for crop in crops] if changes is None else self._dressed(engine, clip, gliding)
            seconds = (time.process_time() - started) / len(crops)
            masks = [worn(crop.parts, crop.pose, garment.kind.category) * np.uint8(255) for crop in crops]
            case = Case(clip, results, source=[crop.image for crop in crops], garment=garment, mask=masks)
            figures = self._scorer.score([case]).cases[clip] | {"cpu_seconds": seconds}
            Image.fromarray(np.hstack(results[self.window - 1 : self.window + 1])).save(file.with_suffix(".png"))
            with written_whole(file) as draft:
                draft.write_text(json.dumps(figures))
        return json.loads(file.read_text()), file.with_suffix(".png")

    def table(self, name: str, rows: Rows, seeds: Sequence[int]) -> None:
        """Prints means over the clips, with their deviation over the seeds, and writes a sheet with a line a row."""
        columns, tiles = [*METRICS, "cpu_seconds"], []
        print(f"\n| {name} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for row, changes in rows.items():
            runs = [[self.run(changes, clip, seed) for clip in self.clips] for seed in seeds]
            means = np.array([[[figures[key] for key in columns] for figures, _ in each] for each in runs]).mean(1)
            spreads = [f" ± {value:.3f}" for value in means.std(0, ddof=1)] if len(seeds) > 1 else [""] * len(columns)
            cells = [f"{mean:.3f}{spread}" for mean, spread in zip(means.mean(0), spreads, strict=True)]
            print(f"| {row} | {' | '.join(cells)} |", flush=True)
            tiles += [np.array(Image.open(strip)) for _, strip in runs[0]]
        Image.fromarray(sheet(tiles, len(self.clips))).save(self.work / f"table-{name}.png")


def main(
    data: Annotated[Path, typer.Argument(help="A folder with clips/ and garments/upper/.")],
    work: Annotated[Path, typer.Argument(help="For finished runs and the sheets.")],
    settings: Annotated[list[str] | None, typer.Argument(help="Engine settings for every row.")] = None,
    model: str = "mini",
    device: str = "auto",
    only: Annotated[str, typer.Option(help="Which tables.")] = "5,4,presets,levers",
    frames: Annotated[int, typer.Option(help="Of each clip; more than a window.")] = 32,
    steps: Annotated[int, typer.Option(help="In Tables 5 and 4.")] = 6,
    seeds: int = 3,
    lever_seeds: int = 1,
) -> None:
    study = Study(data, work, model, device, frames, parse_overrides(settings or []))
    if frames <= study.window:
        raise typer.BadParameter(f"--frames must be over the window's length, {study.window}.")
    for name in only.split(","):
        study.table(name, tables(study.window, steps)[name], range(lever_seeds if name == "levers" else seeds))


if __name__ == "__main__":
    typer.run(main)
