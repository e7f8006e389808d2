"""The analyser on labelled street photos: python benchmarks/analyser_accuracy.py STREET/val [WEIGHTS]

It also scores the labels against themselves with one kind of error mended: what a faultless reading would get.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import ELBOWS, HIPS, SHOULDERS, WRISTS, Part, Pose, where
from wildvidfit.analysis.geometry import View
from wildvidfit.arrays import Labels
from wildvidfit.data.street import street_figure

GROUPS = {
    "top or dress": ((Part.TOP, Part.DRESS), [4, 5, 6, 10, 11, 13, 14, 22, 24, 26, 38, 48, 49, 51, 54, 55]),
    "trousers or skirt": ((Part.TROUSERS, Part.SKIRT), [25, 27, 31, 40, 42]),
}
LEFT_OUT = [35, 46]  # rompers and suits are both
DRESS, SKIRT = 14, 42


def mended(classes: Labels, pose: Pose) -> Labels:
    """The set calls a third of its skirts dresses. A dress of which nothing shows above the waist is a skirt."""
    dress, waist_row = classes == DRESS, max(int(pose.joints[SHOULDERS + HIPS, 1].mean()), 0)
    has_bodice = dress[:waist_row].sum() > (0.1 * pose.torso_length) ** 2
    return classes if has_bodice else np.where(dress, np.uint8(SKIRT), classes)


def main(folder: str, weights: str | None = None) -> None:
    analyser = Analyser(torch.device("cpu"), Path(weights) if weights else None)
    overlaps, hits = {name: np.zeros((2, 2)) for name in GROUPS}, []
    for photo in sorted(Path(folder).glob("*.jpg")):
        truth, classes = street_figure(photo), np.array(Image.open(photo.with_suffix(".png")))
        labels, joints = np.zeros_like(classes), np.full_like(truth.pose.joints, np.inf)
        for person in analyser.people(truth.image)[:1]:
            whole = View((0, 0), 1, classes.shape[::-1])
            labels, joints = analyser.scrutinised(truth.image, person).labels(truth.image, whole), person.pose.joints
        scored, faultless = ~np.isin(classes, LEFT_OUT), mended(classes, truth.pose)
        for name, (parts, members) in GROUPS.items():
            answers = np.array([where(labels, *parts), np.isin(faultless, members)])[:, scored]
            wanted = np.isin(classes, members)[scored]
            overlaps[name] += (answers & wanted).sum(1), (answers | wanted).sum(1)
        hits.append(np.linalg.norm(joints - truth.pose.joints, axis=1) < 0.2 * truth.pose.torso_length)
    for name, (both, either) in overlaps.items():
        print("IoU, {}: {:.3f}; the mended labels themselves score {:.3f}".format(name, *both / either))
    for name, pair in (("shoulders", SHOULDERS), ("elbows", ELBOWS), ("wrists", WRISTS)):
        print(f"PCK@0.2, {name}: {np.mean(np.array(hits)[:, pair]):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
