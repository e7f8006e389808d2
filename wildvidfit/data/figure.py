"""A labelled picture of one person, whatever its origin."""

from dataclasses import dataclass

from wildvidfit.analysis.body import CLOTHES, Part, Pose
from wildvidfit.arrays import Labels, Mask, Pixels

# Labels beyond `Part`, for pixels that are known only to be one of several parts.
SOME_CLOTHES, SOME_PART, NOT_THEM, UNKNOWN = range(len(Part), len(Part) + 4)
VAGUE_LABELS: dict[int, list[Part]] = {
    SOME_CLOTHES: list(CLOTHES),
    SOME_PART: [part for part in Part if part not in (Part.BACKGROUND, Part.OTHER_PERSON)],
    NOT_THEM: [Part.BACKGROUND, Part.OTHER_PERSON],
    UNKNOWN: list(Part),
}


def shows_someone(parts: Labels) -> Mask:
    return (parts != Part.BACKGROUND) & (parts != NOT_THEM)


@dataclass(frozen=True)
class Figure:
    image: Pixels
    parts: Labels
    pose: Pose  # a joint's confidence is how far its label is trusted
    facing_trust: float
    has_scenery: bool  # False if the background is blank
