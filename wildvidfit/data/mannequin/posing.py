"""Stances, and the bone motions that they mean."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from wildvidfit.arrays import Floats
from wildvidfit.data.mannequin.body import SIDES, Body
from wildvidfit.data.mannequin.mesh import unit

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Stance:
    """Angles are radians; pairs are left, right."""

    # Each wrist from its shoulder, in arm lengths: outward, forward, up.
    reach: tuple[Triple, Triple] = ((0.2, 0.1, -0.95), (0.2, 0.1, -0.95))
    elbow_lift: tuple[float, float] = (0.2, 0.2)
    wrist: tuple[Triple, Triple] = ((0, 0, 0), (0, 0, 0))
    grip: tuple[float, float] = (0.3, 0.3)
    legs: tuple[Triple, Triple] = ((0, 0, 0), (0, 0, 0))  # swing forward, spread, knee bend
    spine: Triple = (0, 0, 0)
    head: Triple = (0, 0, 0)
    facing: float = 0.0


# Where hands go: the mean reach, its spread, and how often.
REACHES = [
    ((0.18, 0.1, -0.94), (0.1, 0.18, 0.05), 0.24),  # hanging
    ((0.05, 0.1, -0.72), (0.08, 0.08, 0.06), 0.07),  # on the hip
    ((-0.2, 0.45, -0.25), (0.22, 0.1, 0.22), 0.25),  # before the chest
    ((-0.55, 0.38, -0.25), (0.1, 0.05, 0.18), 0.07),  # across it
    ((0.85, 0.1, -0.2), (0.2, 0.2, 0.4), 0.18),  # out to the side
    ((0.25, 0.25, 0.7), (0.3, 0.2, 0.25), 0.09),  # raised
    ((0.15, 0.5, 0.0), (0.3, 0.2, 0.35), 0.1),  # forward
]


def random_stance(random: np.random.Generator) -> Stance:
    def near(mean: Triple | float, spread: Triple | float) -> Triple:
        x, y, z = random.normal(mean, spread, 3)
        return x, y, z

    left, right = random.choice(len(REACHES), 2, p=[often for *_, often in REACHES])
    right = left if random.random() < 0.55 else right
    stride, crouch = random.normal(0, 0.22), random.exponential(0.08)
    legs = [(side * stride + crouch, random.normal(0, 0.07), random.exponential(0.15) + crouch) for _, side in SIDES]
    return Stance(
        reach=(near(*REACHES[left][:2]), near(*REACHES[right][:2])),
        elbow_lift=(random.uniform(0.1, 1.1), random.uniform(0.1, 1.1)),
        wrist=(near(0, 0.35), near(0, 0.35)),
        grip=(random.uniform(0, 1.1), random.uniform(0, 1.1)),
        legs=(legs[0], legs[1]),
        spine=near((0.03, 0, 0), (0.13, 0.11, 0.12)),
        head=near(0, (0.15, 0.1, 0.6)),  # far enough to look back over a shoulder
        facing=random.normal(0, 0.35) if random.random() < 0.4 else random.uniform(-np.pi, np.pi),
    )


def with_knee_raised(stance: Stance, random: np.random.Generator) -> Stance:
    """As in a kick, a jump or a dance step."""
    swing = random.uniform(0.6, 1.8)
    raised = (swing, random.normal(0.1, 0.2), swing * random.uniform(0.3, 1.2))
    return replace(stance, legs=(raised, stance.legs[1]) if random.random() < 0.5 else (stance.legs[0], raised))


def _turn(vector: Floats | Triple) -> Floats:
    return Rotation.from_rotvec(vector).as_matrix()


def _aim(start: Floats, end: Floats) -> Floats:
    return Rotation.align_vectors(end, start)[0].as_matrix()


def _arm_turns(body: Body, stance: Stance, index: int) -> dict[str, Floats]:
    name, side = SIDES[index]
    shoulder, elbow, wrist = (body.at(f"{bone}.{name}") for bone in ("upperarm01", "lowerarm01", "wrist"))
    upper, lower = np.linalg.norm(elbow - shoulder), np.linalg.norm(wrist - elbow)
    reach = np.multiply(stance.reach[index], (side, -1, 1))
    line, distance = unit(reach), np.clip(np.linalg.norm(reach), 0.33, 0.995) * (upper + lower)
    hint = np.array([side * stance.elbow_lift[index], 0.5, -0.8])
    ahead = (upper**2 - lower**2 + distance**2) / (2 * distance)
    bent = ahead * line + np.sqrt(max(upper**2 - ahead**2, 0)) * unit(hint - hint @ line * line)
    shrug = _turn((0, -side * 0.3 * max(bent[2] / upper + 0.4, 0), 0))
    raised = _aim(elbow - shoulder, bent)
    turns = {
        f"clavicle.{name}": shrug,
        f"upperarm01.{name}": shrug.T @ raised,
        f"lowerarm01.{name}": _aim(wrist - elbow, raised.T @ (distance * line - bent)),
        f"wrist.{name}": _turn(stance.wrist[index]),
    }
    curl = _turn(unit(body.at(f"finger5-1.{name}") - body.at(f"finger2-1.{name}")) * side * stance.grip[index])
    return turns | {f"finger{finger}-{bone}.{name}": curl for finger in range(2, 6) for bone in (1, 2, 3)}


def bone_motions(body: Body, stance: Stance) -> Floats:
    """Each bone's 3x4 motion from rest."""
    turns = {"root": _turn((0, 0, stance.facing)), "neck02": _turn(stance.head)}
    turns |= {f"spine0{number}": _turn(np.divide(stance.spine, 3)) for number in (2, 3, 4)}
    for index, (name, side) in enumerate(SIDES):
        swing, spread, bend = stance.legs[index]
        turns |= {
            f"upperleg01.{name}": _turn((-swing, side * (0.06 - spread), 0)),
            f"lowerleg01.{name}": _turn((bend, 0, 0)),
        }
        turns |= _arm_turns(body, stance, index)
    motions = np.tile(np.eye(4, dtype=np.float32), (len(body.bones), 1, 1))
    for bone, (name, parent, head) in enumerate(zip(body.bones, body.parents, body.heads, strict=True)):
        if name in turns:
            motions[bone, :3, :3], motions[bone, :3, 3] = turns[name], head - turns[name] @ head
        if parent >= 0:
            motions[bone] = motions[parent] @ motions[bone]
    return motions[:, :3]
