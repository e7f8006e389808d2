"""A frame with its people outlined, for the user to click one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from wildvidfit.analysis.analyser import Person
from wildvidfit.analysis.identity import Identity
from wildvidfit.arrays import Pixels
from wildvidfit.preview import TINT

LOOKS = 3  # frames of a clip in which people are sought
SHOWN_SIDE = 960


@dataclass(frozen=True)
class Lineup:
    image: Pixels
    people: list[Person]
    chosen: int = 0

    @classmethod
    def fullest(cls, images: Iterable[Pixels], people: Callable[[Pixels], list[Person]]) -> "Lineup":
        return max((cls(image, people(image)) for image in images), key=lambda lineup: len(lineup.people))

    @property
    def identity(self) -> Identity | None:
        """None where there is no choice to make."""
        return Identity.of(self.people[self.chosen]) if len(self.people) > 1 else None

    @property
    def _scale(self) -> float:
        return min(SHOWN_SIDE / max(self.image.shape[:2]), 1)

    def _bodies(self) -> list[np.ndarray]:
        size = np.rint(np.multiply(self.image.shape[1::-1], self._scale)).astype(int).tolist()
        return [cv2.warpAffine(each.body, each.cells.to_source * self._scale, size) > 0.5 for each in self.people]

    def clicked(self, x: int, y: int) -> "Lineup":
        """With the person nearest to that point of `picture` chosen."""
        gaps = [np.linalg.norm(np.argwhere(body) - (y, x), axis=1).min(initial=np.inf) for body in self._bodies()]
        return Lineup(self.image, self.people, int(np.argmin(gaps)))

    def picture(self) -> Pixels:
        bodies = self._bodies()
        shown = cv2.resize(self.image, bodies[0].shape[::-1], interpolation=cv2.INTER_AREA)
        shown[bodies[self.chosen]] = 0.6 * shown[bodies[self.chosen]] + 0.4 * np.array(TINT)
        for index, body in enumerate(bodies):
            outlines = cv2.findContours(body.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            cv2.drawContours(shown, outlines, -1, TINT if index == self.chosen else (255, 255, 255), 3, cv2.LINE_AA)
        return shown
