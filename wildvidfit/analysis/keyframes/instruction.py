"""From an instruction in English to target views and actions, with no model."""

import re
import unicodedata
from dataclasses import dataclass

from wildvidfit.analysis.keyframes.anchors import Target
from wildvidfit.errors import WildVidFitError

LONGEST = 1000  # characters
_WHOSE = r"(?:(?:an?|one|the|your|my|her|his|their|of|both|two) )*"
_RAISE = r"(?:rais(?:e[sd]?|ing)|lift(?:s|ed|ing)?|wav(?:e[sd]?|ing)|(?:put|hold)(?:s|t?ing)? up)(?: up)?"


def _raised(limb: str) -> str:
    return rf"{_RAISE} {_WHOSE}{limb}(?: up)?|{limb} (?:up|overhead|in the air|{_RAISE})"


# In order: a phrase takes its words, so that "left hand" and "hands behind the back" are no views.
_PHRASES: list[tuple[str, tuple[Target, ...]]] = [
    (rf"(?:behind|in front of) {_WHOSE}(?:back|body|chest)|(?:lean|step|go|come|move|look)\w* back|back and forth", ()),
    (_raised("left and right (?:hand|arm)s?"), (Target.RAISED_LEFT, Target.RAISED_RIGHT)),
    (_raised("left (?:hand|arm)"), (Target.RAISED_LEFT,)),
    (_raised("right (?:hand|arm)"), (Target.RAISED_RIGHT,)),
    (_raised("(?<!one of the )(?:hands|arms)"), (Target.RAISED_BOTH,)),
    (_raised("(?:(?:left|right) )?(?:leg|knee|foot)") + r"|kick(?:s|ing)?", (Target.RAISED_LEG,)),
    (_raised("(?:hand|arm)") + r"|wav(?:es?|ing)", (Target.RAISED_HAND,)),
    (
        rf"(?:(?:spread|stretch|open|extend|outstretch)\w*(?: out)? {_WHOSE}arms(?: out| wide)?"
        r"|arms (?:out|wide|open|spread|outstretched))(?: to the sides?)?|t pose",
        (Target.ARMS_OUT,),
    ),
    (rf"(?:cross|fold)\w* {_WHOSE}arms|arms (?:crossed|folded)", (Target.ARMS_CROSSED,)),
    (rf"hands? on {_WHOSE}(?:hips?|waist)|akimbo", (Target.HANDS_ON_HIPS,)),
    (r"walk(?:s|ing)?(?: stride)?|strid(?:es?|ing)", (Target.STRIDE,)),
    (r"(?:sit(?:s|ting)?|seated|squat(?:s|ting)?|crouch(?:es|ing)?)(?: down)?", (Target.SEATED,)),
    (
        r"(?:turn|spin|twirl)\w* a?round|(?:full|whole) turn|spin(?:s|ning)?|twirl(?:s|ing)?|360(?: degrees?)?"
        r"|(?:all|every) (?:sides?|angles?)",
        (Target.FRONT, Target.SIDE, Target.BACK),
    ),
    (r"both (?:sides|profiles)", (Target.LEFT_SIDE, Target.RIGHT_SIDE)),
    (r"(?:back|rear)(?: ?side)?|from behind|(?:fac|turn)\w* away(?: from the camera)?", (Target.BACK,)),
    (r"front(?:al| ?side)?|fac(?:es?|ing) (?:the camera|forwards?)", (Target.FRONT,)),
    (r"left(?! (?:hand|arm|leg|knee|foot))(?: side| profile)?", (Target.LEFT_SIDE,)),
    (r"right(?! (?:hand|arm|leg|knee|foot))(?: side| profile)?", (Target.RIGHT_SIDE,)),
    (r"sides?|sideways|profile", (Target.SIDE,)),
]
_FILLER = re.compile(
    r"\b(?:an?|the|and|then|also|or|of|to|from|with|in|on|at|as|well|plus|both|one|please|i|we|me|my|you|your|her|his"
    r"|their|its?|want|like|would|can|see|show(?:s|ing)?|display(?:s|ing)?|views?|poses?|put|do|turn(?:s|ing)?|first"
    r"|finally|while|clothes|clothing|garment|outfit|dress|shirt|top|jacket|skirt|trousers|pants|sleeves?|details?)\b"
)
# A sentence's rest after a negation asks for the opposite of what its words would match.
_NEGATED = re.compile(r"\b(?:no|not|don ?t|never|without|except|avoid|skip)\b.*")


@dataclass(frozen=True)
class Instruction:
    targets: tuple[Target, ...]  # in the order asked for
    unread: tuple[str, ...]  # the parts that were not understood


def _clause(text: str) -> Instruction:
    """The words of each known phrase are blanked out; what is left, but for filler, is unread."""
    found: list[tuple[int, tuple[Target, ...]]] = []
    unread = _NEGATED.findall(text)
    text = _NEGATED.sub("", text)
    kept = text
    for pattern, targets in _PHRASES:
        for match in re.finditer(rf"\b(?:{pattern})\b", text):
            start, end = match.span()
            text = text[:start] + "|" * (end - start) + text[end:]
            if targets:
                found.append((start, targets))
                kept = kept[:start] + "|" * (end - start) + kept[end:]
    rest = [part.strip() for part in re.split(r"\|+|\b(?:and|then)\b", kept) if _FILLER.sub("", part).strip()]
    return Instruction(tuple(target for _, targets in sorted(found) for target in targets), (*rest, *unread))


def parse_instruction(text: str) -> Instruction:
    if len(text) > LONGEST:
        raise WildVidFitError(f"The instruction has {len(text)} characters; the limit is {LONGEST}.")
    sentences = re.split(r"[,;.!?\n]|\bbut\b", unicodedata.normalize("NFKC", text).casefold())
    clauses = [_clause(re.sub(r"[\s\-_/&+:'\"()|\u2010-\u201f]+", " ", sentence).strip()) for sentence in sentences]
    targets = dict.fromkeys(target for clause in clauses for target in clause.targets)
    return Instruction(tuple(targets), tuple(part for clause in clauses for part in clause.unread))
