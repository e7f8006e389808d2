"""The analyser on labelled street photos: python benchmarks/analyser_accuracy.py STREET/val [WEIGHTS]"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import ELBOWS, SHOULDERS, WRISTS, Part, where
from wildvidfit.analysis.geometry import View
from wildvidfit.data.street import street_figure

GROUPS = {
    "top or dress": ((Part.TOP, Part.DRESS), [4, 5, 6, 10, 11, 13, 14, 22, 24, 26, 38, 48, 49, 51, 54, 55]),
    "trousers or skirt": ((Part.TROUSERS, Part.SKIRT), [25, 27, 31, 40, 42]),
}
LEFT_OUT = [35, 46]  # rompers and suits are both


def main(folder: str, weights: str | None = None) -> None:
    analyser = Analyser(torch.device("cpu"), Path(weights) if weights else None)
    overlaps, hits = {name: np.zeros(2) for name in GROUPS}, []
    for photo in sorted(Path(folder).glob("*.jpg")):
        truth, classes = street_figure(photo), np.array(Image.open(photo.with_suffix(".png")))
        labels, joints = np.zeros_like(classes), np.full_like(truth.pose.joints, np.inf)
        for person in analyser.people(truth.image)[:1]:
            whole = View((0, 0), 1, classes.shape[::-1])
            labels, joints = analyser.scrutinised(truth.image, person).labels(truth.image, whole), person.pose.joints
        for name, (parts, members) in GROUPS.items():
            found, wanted = (
                mask[~np.isin(classes, LEFT_OUT)] for mask in (where(labels, *parts), np.isin(classes, members))
            )
            overlaps[name] += (found & wanted).sum(), (found | wanted).sum()
        hits.append(np.linalg.norm(joints - truth.pose.joints, axis=1) < 0.2 * truth.pose.torso_length)
    for name, (both, either) in overlaps.items():
        print(f"IoU, {name}: {both / either:.3f}")
    for name, pair in (("shoulders", SHOULDERS), ("elbows", ELBOWS), ("wrists", WRISTS)):
        print(f"PCK@0.2, {name}: {np.mean(np.array(hits)[:, pair]):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
