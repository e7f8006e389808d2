"""What a reader finds in a folder, before any picture is opened."""

from dataclasses import dataclass
from pathlib import Path

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.garment.types import Category
from wildvidfit.errors import WildVidFitError

TRAIN, TEST = SPLITS = ("train", "test")


@dataclass(frozen=True)
class Options:
    height: int = 1024  # the most that a stored picture has; none is enlarged
    every: float = 0.5  # seconds between the frames taken from a clip
    max_frames: int = 60  # from one clip
    test_share: float = 0.1  # of the people or garments whose split is not given
    category: Category | None = None  # where none is given; None judges each garment by its look

    def __post_init__(self) -> None:
        rules = [
            ("--height", 64 <= self.height <= 4096, "from 64 to 4096"),
            ("--every", 0 <= self.every <= 3600, "from 0 to 3600"),
            ("--max-frames", 1 <= self.max_frames <= 1000, "from 1 to 1000"),
            ("--test-share", 0 <= self.test_share < 1, "0 or more, and under 1"),
        ]
        for name, holds, rule in rules:
            if not holds:
                raise WildVidFitError(f"{name} must be {rule}.")


@dataclass(frozen=True)
class Photo:
    """A person's picture, with the labels and keypoints that its set publishes."""

    path: Path
    parse: Path | None = None
    keypoints: Path | None = None


@dataclass(frozen=True)
class Entry:
    """One photo or clip of a person, and the garment that they wear in it."""

    person: Path  # a photo, a video, or a folder of frames
    garment: Path | None = None  # None if it is to be cut from the person
    category: Category | None = None
    split: str | None = None
    photos: tuple[Photo, ...] = ()  # given by published sets; otherwise `person` is read
    labels: tuple[Part, ...] = ()  # what each value of a parse means
    garment_mask: Path | None = None

    @property
    def is_curated(self) -> bool:
        """A published photo is neither blurred nor a repeat."""
        return len(self.photos) == 1 and self.photos[0].path == self.person

    @property
    def images(self) -> list[Path]:
        people = [path for photo in self.photos for path in (photo.path, photo.parse)] or [self.person]
        return [path for path in (*people, self.garment, self.garment_mask) if path]

    @property
    def keypoints(self) -> list[Path]:
        return [photo.keypoints for photo in self.photos if photo.keypoints]


@dataclass(frozen=True)
class Skip:
    file: str
    cause: str
    frame: int | None = None
