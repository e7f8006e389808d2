"""Taking the figures, in one pass over each case. Frames are not held."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, cosine_similarity

from wildvidfit.analysis.garment.types import Category, Garment
from wildvidfit.analysis.masks import Room
from wildvidfit.arrays import Mask
from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation import pictures
from wildvidfit.evaluation.cases import Case, Media, is_video
from wildvidfit.evaluation.distances import frechet, kernel_distance
from wildvidfit.evaluation.features import Gatherer
from wildvidfit.evaluation.figures import GARMENTS, PAIRED, REFERENCES, VIDEOS, Protocol
from wildvidfit.evaluation.frames import Aligned, aligned, at_size, check_shapes, masks_of, open_result
from wildvidfit.evaluation.networks import FEATURES, Networks
from wildvidfit.evaluation.report import Report, Score, Strip
from wildvidfit.evaluation.steadiness import Moment, steadiness
from wildvidfit.media.source import open_source

IN_GARMENT = {"warp_error", "flicker", "sharpness", "likeness", "colour_error"}
DINO_EVERY = 8  # frames of a video; neighbours tell DINOv2 little more
Track = Callable[[Sequence[Case]], Iterable[Case]]


def inputs_of(cases: Sequence[Case], real: Sequence[Media] = ()) -> set[str]:
    """What there is to take figures from, in the words of `Figure.needs`."""
    paired = all(case.reference is not None for case in cases)
    given = {
        PAIRED: paired,
        REFERENCES: paired or bool(real),
        VIDEOS: any(is_video(case.result) for case in cases),
        GARMENTS: all(case.garment is not None for case in cases),
        "sources": all(case.source is not None for case in cases),
    }
    return {name for name, holds in given.items() if holds}


class Scorer:
    """Backbones are loaded at once, so that a missing one stops the work before it starts."""

    def __init__(
        self, names: Sequence[str], protocol: Protocol, networks: Networks, dino_every: int = DINO_EVERY
    ) -> None:
        self.names, self.protocol, self.networks, self.dino_every = list(names), protocol, networks, dino_every
        self._lpips = networks.backbone(protocol.lpips_net) if "lpips" in names else None
        self._gatherers()

    def _gatherers(self) -> dict[str, Gatherer]:
        kinds = dict.fromkeys(FEATURES[name] for name in self.names if name in FEATURES)
        return {kind: self.networks.gatherer(kind, self.protocol, self.dino_every) for kind in kinds}

    @torch.no_grad()
    def score(self, cases: Sequence[Case], real: Sequence[Media] = (), track: Track = iter) -> Report:
        """Distances between sets are to the cases' references or, where they have none, to `real`."""
        for case in cases:
            check_shapes(case)
        size = open_result(cases[0]).size
        made, true = self._gatherers(), self._gatherers()
        report = Report(self.protocol, len(cases))
        for footage in real if true else ():
            width, height = open_source(footage).size
            scaled = max(round(width * size[1] / height), 1), size[1]
            for index, image in enumerate(at_size(footage, scaled, self.protocol)):
                for gatherer in true.values():
                    gatherer.add(index, image)
        for case in track(cases):
            self._add(case, report, made, true)
        for name in self.names:
            if name in FEATURES:
                report.scores[name] = self._distance(name, made[FEATURES[name]], true[FEATURES[name]])
            else:
                report.scores[name] = _mean(name, report)
        return report

    def _masks(self, case: Case, garment: Garment | None) -> tuple[Iterator[Mask] | None, Iterator[Mask] | None]:
        """Streams of the garment's region and of the allowed one, where a figure needs them."""
        result, regions = open_result(case), self.networks.regions
        needs = bool(IN_GARMENT.intersection(self.names)), "outside_change" in self.names
        if case.mask is not None:
            inner, outer = (masks_of(case.mask, result.size) if needed else None for needed in needs)
            return inner, outer
        room = Room.for_garment(garment) if garment else Room(case.category or Category.UPPER)
        allowed = None
        if needs[1] and case.source is not None:
            allowed = (
                pictures.resized(mask.view(np.uint8) * np.uint8(255), result.size) > 0
                for mask in regions.allowed(open_source(case.source), room)
            )
        return regions.garment(result, room.category) if needs[0] else None, allowed

    def _add(self, case: Case, report: Report, made: dict[str, Gatherer], true: dict[str, Gatherer]) -> None:
        needs_garment = {*IN_GARMENT, "outside_change"}.intersection(self.names)
        garment = self.networks.garment(case) if needs_garment else None
        photo = self.networks.photo_features(garment) if garment and "likeness" in self.names else None
        values: dict[str, list[float]] = defaultdict(list)
        recent: list[Moment | None] = [None, None]
        strip, shown = Strip(garment.image if garment else None), 0
        for index, frame in enumerate(aligned(case, self.protocol, *self._masks(case, garment))):
            figures = self._against_truth(frame)
            if frame.region is not None:
                if frame.region.any():
                    figures |= self._in_garment(frame, frame.region, garment, photo, shown % self.dino_every == 0)
                    shown += 1
                moment = Moment(frame.result, frame.result if frame.source is None else frame.source, frame.region)
                if recent[1] and {"warp_error", "flicker"}.intersection(self.names):
                    figures |= steadiness(recent[0], recent[1], moment)
                recent = [recent[1], moment]
            for name, value in figures.items():
                if value is not None and name in self.names:
                    values[name].append(value)
            for gatherers, image in ((made, frame.result), (true, frame.reference)):
                if image is not None:
                    for gatherer in gatherers.values():
                        gatherer.add(index, image)
            strip.add(frame.result, frame.source if frame.reference is None else frame.reference, frame.region)
        report.add(case.name, {name: fmean(each) for name, each in values.items()}, strip)

    def _against_truth(self, frame: Aligned) -> dict[str, float | None]:
        figures: dict[str, float | None] = {}
        if frame.reference is not None:
            pair = frame.result, frame.reference, self.protocol, self.networks.device
            figures["ssim"] = pictures.ssim(*pair) if "ssim" in self.names else None
            figures["lpips"] = pictures.lpips(self._lpips, *pair) if self._lpips else None
        if frame.source is not None and frame.allowed is not None:
            figures["outside_change"] = pictures.outside_change(frame.result, frame.source, frame.allowed)
        return figures

    def _in_garment(
        self, frame: Aligned, region: Mask, garment: Garment | None, photo: Tensor | None, sampled: bool
    ) -> dict[str, float | None]:
        figures = {"sharpness": pictures.sharpness(frame.result, region)}
        if garment and sampled:
            miss = pictures.mean_colour(frame.result, region) - pictures.mean_colour(garment.image, garment.alpha > 0.5)
            figures["colour_error"] = float(np.linalg.norm(miss))
            if photo is not None:
                worn = self.networks.dino(pictures.cut_out(frame.result, region))
                figures["likeness"] = float(cosine_similarity(worn, photo, dim=0))
        return figures

    def _distance(self, name: str, made: Gatherer, true: Gatherer) -> Score:
        count = min(len(made.rows), len(true.rows))
        unit = f"clips of {made.length} frames" if made.length > 1 else "pictures"
        if count < 2:
            return Score(None, count, f"The sample is too small: it takes at least 2 {unit} on each side.")
        first, second = torch.stack(made.rows), torch.stack(true.rows)
        if not (first.isfinite().all() and second.isfinite().all()):
            raise WildVidFitError(f"The backbone of {name} gave values that are not numbers. Check its weights.")
        if name == "kid":
            return Score(1000 * kernel_distance(first, second), count)
        warning = (
            f"The sample is too small: {count} {unit} for {first.shape[1]} features. The figure is biased upwards, "
            "and compares only with others from as many."
        )
        return Score(frechet(first, second), count, warning if count <= first.shape[1] else "")


def _mean(name: str, report: Report) -> Score:
    """Each photo or video counts once, however long."""
    values = [figures[name] for figures in report.cases.values() if name in figures]
    lacking = report.count - len(values)
    note = f"{lacking} of {report.count} results gave no value: too few frames, or no region to look at." * (
        lacking > 0
    )
    return Score(fmean(values) if values else None, len(values), note)
