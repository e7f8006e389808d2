"""Who is who: choosing the person to dress, and knowing them again after a cut or a gap."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np
from scipy.ndimage import maximum_filter

from wildvidfit.analysis.analyser import Analyser, Person, Whereabouts, prominence
from wildvidfit.analysis.body import CLOTHES, SKIN, Part
from wildvidfit.analysis.light import levels
from wildvidfit.arrays import Floats
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.source import Source

REGIONS = ([Part.TOP, Part.DRESS], [Part.TROUSERS, Part.SKIRT, Part.DRESS], [Part.HAIR], list(SKIN))
REGION_WEIGHTS = np.array([3, 2, 1, 1])
SAME_PERSON = 19  # the largest distance in Lab, with lightness discounted
SAME_CLOTHES = 0.66  # the least cosine between two looks at one outfit, from any side
SCOUT_STRIDE, SCOUT_LOOKS = 24, 4
PALETTE_STEP = 16  # levels to a side of a colour bin
PALETTE_SHAPE = (256 // PALETTE_STEP,) * 3


def _bins(person: Person) -> np.ndarray:
    return np.ravel_multi_index(tuple(np.moveaxis(person.colours // PALETTE_STEP, -1, 0).astype(int)), PALETTE_SHAPE)


def _is_crowded(person: Person) -> bool:
    others = person.chances[..., Part.OTHER_PERSON] > 0.5
    touching = cv2.dilate(others.view(np.uint8), np.ones((3, 3))) * person.chances[..., list(CLOTHES)].sum(-1)
    return bool(touching.sum() > 0.05 * person.pose.torso_length * person.cells.scale)


@dataclass(frozen=True)
class Identity:
    colours: Floats  # Lab, for each of REGIONS
    seen: Floats  # 0 to 1, for each
    palette: Floats  # the share of their clothes in each colour bin, when last seen apart from others
    look: Floats
    chest: Floats
    torso_length: float

    @classmethod
    def of(cls, person: Person) -> "Identity":
        weights = np.stack([person.chances[..., parts].sum(-1).ravel() ** 2 for parts in REGIONS])
        colours = weights @ person.colours.reshape(-1, 3) / (weights.sum(1, keepdims=True) + 1e-6)
        black, white = levels(person.colours)
        unfaded = np.clip((colours - black) / max(white.max() - black, 20), 0, 1).astype(np.float32)
        torso = person.pose.torso_length
        seen = np.minimum(weights.sum(1) / (0.3 * torso * person.cells.scale) ** 2, 1)
        clothes = person.chances[..., list(CLOTHES)].sum(-1).ravel() ** 4
        palette = np.bincount(_bins(person).ravel(), clothes / (clothes.sum() + 1e-6), np.prod(PALETTE_SHAPE))
        return cls(
            cv2.cvtColor(unfaded[None], cv2.COLOR_RGB2LAB)[0], seen, palette, person.look, person.pose.chest, torso
        )

    def without_others(self, person: Person) -> Person:
        """Where two people overlap, cloth of a colour that this one does not wear is the other's."""
        if not _is_crowded(person):
            return person
        worn = maximum_filter(self.palette.reshape(PALETTE_SHAPE), 3).ravel() > 0.004
        foreign = cv2.medianBlur((~worn[_bins(person)]).view(np.uint8), 3).view(bool)
        chances = person.chances.copy()
        for part in CLOTHES:
            chances[foreign, Part.OTHER_PERSON] += chances[foreign, part]
            chances[foreign, part] = 0
        return replace(person, chances=chances)

    def unlike(self, other: "Identity") -> float:
        gaps = np.linalg.norm((self.colours - other.colours) * (0.7, 1, 1), axis=1)
        return float(np.average(gaps, weights=REGION_WEIGHTS * self.seen * other.seen + 1e-6))

    def among(self, people: Iterable[Person]) -> Person | None:
        """The one who looks like this. Between look-alikes, the nearer to where this one was."""
        costs = []
        for person in people:
            other_cut = max(SAME_CLOTHES - float(self.look @ person.look), 0)
            if (gap := self.unlike(Identity.of(person)) + 90 * other_cut) < SAME_PERSON:
                away = np.linalg.norm(person.pose.chest - self.chest) / self.torso_length
                costs.append((gap + 3 * min(float(away), 2), person))
        return min(costs, key=lambda cost: cost[0])[1] if costs else None

    def updated(self, person: Person) -> "Identity":
        """Light and view change slowly, and so does the memory."""
        new = Identity.of(person)
        if _is_crowded(person):
            return replace(self, chest=new.chest, torso_length=new.torso_length)
        look = 0.85 * self.look + 0.15 * new.look
        share = (0.15 * new.seen / (0.15 * new.seen + 0.85 * self.seen + 1e-6))[:, None]
        colours = self.colours + share * (new.colours - self.colours)
        return Identity(
            colours,
            np.maximum(self.seen, new.seen),
            (self.palette + new.palette) / 2,
            look / np.linalg.norm(look),
            new.chest,
            new.torso_length,
        )


def _still_alone(people: list[Person], places: list[Whereabouts]) -> bool:
    if not len(people) == len(places) == 1:
        return False
    return bool(np.linalg.norm(places[0].chest - people[0].pose.chest) < 0.5 * people[0].pose.torso_length)


def choose(analyser: Analyser, source: Source, number: int | None) -> Identity | None:
    """The person `number` from the left, or the most prominent over the first seconds that show anyone."""
    totals: list[tuple[Identity, float]] = []
    looks, most, size = 0, 0, source.size
    last: list[Person] = []
    for frame in islice(source.frames(), 0, None, SCOUT_STRIDE):
        places = analyser.search(frame.image)
        # Someone who is still alone, where they were, need not be read again.
        is_known = len(totals) == 1 and _still_alone(last, places)
        people = last = last if is_known else analyser.people(frame.image, places)
        if number is not None:
            # Passers-by in the distance are not counted.
            people = [person for person in people if prominence(person, size) > 0.3 * prominence(people[0], size)]
            if (most := max(most, len(people))) >= number:
                return Identity.of(sorted(people, key=lambda person: person.pose.chest[0])[number - 1])
            continue
        for index, (known, total) in enumerate(totals):
            if match := known.among(people):
                totals[index] = known, total + prominence(match, size)
                people = [person for person in people if person is not match]
        totals += [(Identity.of(person), prominence(person, size)) for person in people]
        if (looks := looks + bool(totals)) == SCOUT_LOOKS:
            break
    if number is not None and (most or number > 1):
        raise WildVidFitError(f"There is no person {number} in {source.name}: it shows at most {most} at once.")
    return max(totals, key=lambda entry: entry[1])[0] if totals else None
