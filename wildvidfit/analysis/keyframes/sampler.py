"""Choosing the keyframes of a clip. docs/keytailor-method.md gives our reading of Eq. 1 and Algorithm 1."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from wildvidfit.analysis.body import Pose
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.keyframes.anchors import Skeletons, Target
from wildvidfit.analysis.keyframes.instruction import parse_instruction
from wildvidfit.analysis.keyframes.scores import garment_region, occlusion
from wildvidfit.arrays import Floats, Labels, Pixels
from wildvidfit.settings import require, resolve

if TYPE_CHECKING:
    import torch

    from wildvidfit.analysis.track import Track
    from wildvidfit.media.source import Source

LONG_CLIP = 10.0  # seconds
MOST = 32
UNASKED = (Target.FRONT, Target.BACK)  # sought when there is no instruction, and not missed
# Labels are read, and a model is asked, for these many frames only: the nearest to each target, and all along the clip.
NEAREST, SPREAD = 8, 24
OCCLUDED = 0.2
FADE = 0.5  # seconds; shop clips open on a fade from white, which the track cannot tell
SCORE_GAP = 0.1
INSTRUCTION_WEIGHT = 0.3 / 0.2  # w1 over w2, as Eq. 1 gives the motion term a weight of 1


@dataclass
class KeyframeSettings:
    count: int = 0  # 0 is 3, or 6 for a long clip; each target that is asked for gets a frame even beyond it
    method: str = "guided"  # or "random", or "first"
    garment_weight: float = 0.5  # lambda
    model: str = ""  # a vision-language model of transformers: a folder or a hub id
    seed: int = 0  # of "random"

    def __post_init__(self) -> None:
        for name, holds, rule in (
            ("count", 0 <= self.count <= MOST, f"from 0 to {MOST}"),
            ("method", self.method in ("guided", "random", "first"), "guided, random or first"),
            ("garment_weight", 0 <= self.garment_weight < inf, "0 or more"),
            ("seed", self.seed >= 0, "0 or more"),
        ):
            require(f"keyframes.{name}", holds, rule)


@dataclass
class _Group:
    keyframes: KeyframeSettings = field(default_factory=KeyframeSettings)


def split_settings(*layers: Mapping[str, Any]) -> tuple[KeyframeSettings, dict[str, Any]]:
    """The `keyframes.*` settings of all layers, and the last layer's others, which are the engine's."""
    own = [{key: value for key, value in layer.items() if key.partition(".")[0] == "keyframes"} for layer in layers]
    return resolve(_Group, *own).keyframes, {key: value for key, value in layers[-1].items() if key not in own[-1]}


@dataclass(frozen=True)
class Keyframes:
    frames: dict[int, str]  # in the clip's order: each frame's number, from 0, and the targets that it was chosen for
    notes: tuple[str, ...] = ()  # warnings for the user


def _spaced(
    chosen: list[int], numbers: Floats, scores: Floats, clear: Floats, count: int, interval: float
) -> list[int]:
    """Algorithm 1's loop. Where no candidate passes its tests, the one that fails the least is taken."""
    chosen = list(chosen)
    while len(chosen) < min(count, len(numbers)):
        apart = np.abs(numbers[:, None] - numbers[chosen]).min(1, initial=len(numbers) + numbers[-1]) / interval
        novel = np.abs(scores[:, None] - scores[chosen]).min(1, initial=inf) >= SCORE_GAP
        ranks = (scores * np.minimum(apart, 1), novel & (apart >= 1), apart >= 1, clear, apart > 0)
        chosen.append(int(np.lexsort(ranks)[-1]))
    return chosen


class KeyframeSampler:
    """Construction reads the instruction, so that a fault in it shows before the clip is analysed."""

    def __init__(
        self, instruction: str | None, settings: KeyframeSettings | None = None, device: "torch.device | None" = None
    ) -> None:
        self.instruction, self.settings = (instruction or "").strip(), settings or KeyframeSettings()
        parsed, self._reader = parse_instruction(self.instruction), None
        self.targets, self.notes = list(parsed.targets), []
        if self.settings.model:
            from wildvidfit.analysis.keyframes.reader import Reader

            self._reader = Reader(self.settings.model, device)
        for part in parsed.unread:
            reply = parse_instruction(self._reader.reworded(part) if self._reader else "")
            if (meant := reply.targets) and not reply.unread:  # prose may name a view that it does not mean
                self.targets += [target for target in meant if target not in self.targets]
                self.notes.append(f"The instruction's '{part}' was read as: {', '.join(meant)}.")
            else:
                self.notes.append(f"Warning: '{part}' in the instruction was not understood.")
        if self.instruction and not self.targets:
            self.notes.append(
                f"Warning: the instruction names no view or action. These are known: {', '.join(Target)}."
            )
        if self.instruction and self.settings.method != "guided":
            self.notes.append(f"Warning: keyframes.method={self.settings.method} does not follow the instruction.")

    def choose(self, source: "Source", track: "Track", categories: Collection[Category]) -> Keyframes:
        """The keyframes of an analysed clip. Its pixels are read only for a vision-language model."""
        records = {number: record for number, record in enumerate(track.records) if record}

        def pictures(numbers: Sequence[int]) -> Iterable[Pixels]:
            frames = enumerate(islice(source.frames(), numbers[-1] + 1))
            return (records[number].view.cut(frame.image) for number, frame in frames if number in numbers)

        poses = {number: record.pose for number, record in records.items()}
        seconds = len(track.records) / source.frame_rate
        return self.among(poses, lambda number: track.labels(records[number]), pictures, categories, seconds)

    def among(
        self,
        poses: Mapping[int, Pose],
        labels: Callable[[int], Labels],
        pictures: Callable[[Sequence[int]], Iterable[Pixels]],
        categories: Collection[Category],
        seconds: float,
    ) -> Keyframes:
        """The same from a clip's parts. `poses` holds the frames that show the person, in order."""
        settings, numbers = self.settings, np.array(list(poses))
        count = min(settings.count or (6 if seconds > LONG_CLIP else 3), len(numbers))
        if settings.method != "guided":
            drawn = np.random.default_rng(settings.seed).choice(numbers, count, replace=False)
            picked = numbers[:1] if settings.method == "first" else np.sort(drawn)
            return Keyframes(dict.fromkeys(picked.tolist(), ""), tuple(self.notes))

        targets, skeletons = self.targets or list(UNASKED[:count]), Skeletons(list(poses.values()))
        distances, shown = (np.array(each) for each in zip(*map(skeletons.against, targets), strict=True))
        nearest = np.argsort(distances - shown, 1, kind="stable")[:, :NEAREST]
        spread = np.linspace(0, len(numbers) - 1, max(SPREAD, 2 * count)).round().astype(int)
        listed = np.union1d(nearest, spread)
        # The paper's interval, a fifth of the clip, is this at 3 keyframes; 6 could never be that far apart.
        interval = (numbers[-1] - numbers[0] + 1) / (2 * count - 1)
        settled = len(numbers) * min(FADE / seconds, 0.15)
        numbers, distances, shown = numbers[listed], distances[:, listed], shown[:, listed]

        ratios, hidden = np.array([_garment_scores(labels(int(number)), categories) for number in numbers]).T
        scores, clear = (
            1 - distances + settings.garment_weight * ratios,
            (hidden <= OCCLUDED) & (numbers >= int(settled)),
        )
        if self._reader:
            asked = self.instruction or ", ".join(targets)
            agreement = [self._reader.score(picture, asked) for picture in pictures(numbers.tolist())]
            scores += INSTRUCTION_WEIGHT * np.array(agreement)

        reasons: dict[int, list[Target]] = {}
        notes = list(self.notes)
        for target, own, shows in zip(targets, scores, shown, strict=True):
            if shows.any():
                reasons.setdefault(int(np.lexsort((own, clear, shows))[-1]), []).append(target)
            elif self.targets:
                notes.append(f"Warning: the instruction asks for '{target}', but no frame shows that.")
        chosen = sorted(_spaced(list(reasons), numbers, scores.max(0), clear, count, interval))
        return Keyframes({int(numbers[at]): ", ".join(reasons.get(at, [])) for at in chosen}, tuple(notes))


def _garment_scores(parts: Labels, categories: Collection[Category]) -> tuple[float, float]:
    """S_r (A5), and the share of the garment that is hidden."""
    garment = garment_region(parts, categories)
    return float(garment.mean()), occlusion(parts, garment)
