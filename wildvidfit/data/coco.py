"""COCO photos with keypoints and outlines, as figures whose parts are unknown."""

import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wildvidfit.analysis.body import HIPS, SHOULDERS, WRISTS, Pose
from wildvidfit.data.figure import NOT_THEM, SOME_PART, Figure

COCO_JOINTS = [0, *range(5, 17)]
SMALLEST_AREA = 5000


def coco_figures(folder: Path) -> list[Figure]:
    """Each large person whose shoulders and hips are marked."""
    notes = json.loads((folder / "keypoints.json").read_bytes())
    names = {image["id"]: image["file_name"] for image in notes["images"]}
    figures = []
    for person in notes["annotations"]:
        marks = np.array(person["keypoints"], np.float32).reshape(-1, 3)[COCO_JOINTS]
        if person["area"] < SMALLEST_AREA or not marks[SHOULDERS + HIPS, 2].all():
            continue
        image = np.array(Image.open(folder / "images" / names[person["image_id"]]).convert("RGB"))
        outline = [np.reshape(ring, (-1, 2)).round().astype(np.int32) for ring in person["segmentation"]]
        parts = cv2.fillPoly(np.full(image.shape[:2], NOT_THEM, np.uint8), outline, SOME_PART)
        marks = np.vstack([marks, marks[WRISTS] * np.array([1, 1, 0], np.float32)])  # COCO marks no palms
        figures.append(Figure(image, parts, Pose(marks[:, :2], np.sign(marks[:, 2]), 0), 0, has_scenery=True))
    return figures
