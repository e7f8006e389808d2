"""From the analyser's heat maps to joints that make one body."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wildvidfit.analysis.body import ANKLES, ELBOWS, HIPS, KNEES, LEGS, MIRRORED_JOINTS, PALMS, SHOULDERS, WRISTS, Pose
from wildvidfit.arrays import Floats
from wildvidfit.models.analyser import JOINT_CELL, Reading, cell_centres

# Each pair of joints, the pair that it hangs from, and the longest that bone looks, in torso lengths.
BONES = (
    (SHOULDERS, SHOULDERS, np.inf),
    (HIPS, SHOULDERS, 0.9),
    (ELBOWS, SHOULDERS, 0.62),
    (WRISTS, ELBOWS, 0.6),
    (PALMS, WRISTS, 0.25),
    (KNEES, HIPS, 0.85),
    (ANKLES, KNEES, 0.85),
)
SQUARE_ON = 0.4  # torso lengths between shoulders that are not seen from the side
UNCROSSED = 0.5  # between shoulders that are so square on that a stride cannot seem to cross the knees
WIDEST_CROSSING = 0.12, 0.35  # of knees and of ankles; any wider, and they have each other's names
APART = 4 * JOINT_CELL  # pixels between two peaks that are not the same joint
SECOND_PEAK = 0.3  # the belief, of a pair's 2, that makes another peak worth a joint


def _peaks(belief: Floats, centres: Floats, torso: float) -> Floats:
    """Unsure whether it sees a front or a back, the head puts left and right on both sides. Give each its own."""
    places = centres[belief.argmax(1)]
    for pair, parents, longest in BONES:
        both = belief[pair].sum(0)
        first = both.argmax()
        second = (both * (np.linalg.norm(centres - centres[first], axis=1) > APART)).argmax()
        if both[second] < SECOND_PEAK:
            continue
        choices = np.array([[first, second], [second, first]])
        stretch = np.linalg.norm(centres[choices] - places[parents], axis=2) / torso - longest
        scores = np.log(belief[pair, choices] + 1e-3) - 30 * np.maximum(stretch, 0) ** 2
        places[pair] = centres[choices[scores.sum(1).argmax()]]
    return places


def read_joints(reading: Reading, rows: int, columns: int, torso: float) -> tuple[Floats, Floats]:
    """The votes of the cells round each joint's place, and how much of the belief lies there. `torso` is in pixels."""
    heat = reading.heat[0].softmax(-1)
    centres = cell_centres(rows, columns, JOINT_CELL, heat.device)
    belief: Tensor = functional.avg_pool2d(heat.view(-1, rows, columns), 5, 1, 2, divisor_override=1).flatten(1)
    place = torch.from_numpy(_peaks(belief.cpu().numpy(), centres.cpu().numpy(), torso)).to(heat.device)
    for _ in range(2):  # mean shift, so that the answer does not jump when the best cell does
        near = heat * torch.exp(-((centres - place[:, None]).square().sum(-1) / (3.5 * JOINT_CELL) ** 2).square())
        weights = (near / near.sum(1, keepdim=True))[..., None]
        place = (weights * centres).sum(1)
    return (weights * reading.votes[0]).sum(1).cpu().numpy(), near.sum(1).cpu().numpy()


def untwisted(pose: Pose) -> Pose:
    """The pose with its legs and its facing on the side that its shoulders show. No body is half turned round."""
    across = pose.joints[:, 0] / max(pose.torso_length, 1)
    shoulders, hips = (float(across[left] - across[right]) for left, right in (SHOULDERS, HIPS))
    if abs(shoulders) < SQUARE_ON:
        return pose
    order = np.arange(len(across))
    if hips * np.sign(shoulders) < -0.15:
        order[LEGS] = np.take(MIRRORED_JOINTS, LEGS)
    if abs(shoulders) > UNCROSSED:
        knees, ankles = (float(np.diff(across[order[pair]])[0] * np.sign(shoulders)) for pair in (KNEES, ANKLES))
        if twisted := knees > WIDEST_CROSSING[0]:
            order[KNEES] = order[KNEES[::-1]]
        if ankles > (0 if twisted else WIDEST_CROSSING[1]):
            order[ANKLES] = order[ANKLES[::-1]]
    cosine = np.sign(shoulders) * max(np.cos(pose.facing) * np.sign(shoulders), min(abs(shoulders) / 0.8, 0.8))
    return replace(pose.renamed(order.tolist()), facing=float(np.copysign(np.arccos(cosine), pose.facing)))
