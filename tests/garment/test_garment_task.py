"""The garment recipe, from a few photos drawn here to weights that the cutter's head loads."""

import cv2
import numpy as np
import pytest

from wildvidfit.data.garments.flatlay import FOLDERS
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.garment_head import GarmentHead
from wildvidfit.models.heads import load_head
from wildvidfit.training.loop import train
from wildvidfit.training.tasks.garment import GarmentSettings, GarmentTask

SETTINGS = GarmentSettings(
    steps=2, batch_size=3, drawn=1, flat=1, pasted=1, worn=1, empty=2, patterns=8, precision="fp32", device="cpu"
)


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])


def test_the_recipe_trains_and_exports(tmp_path):
    half = np.array([(0, 22), (52, 15), (92, 65), (70, 85), (58, 70), (58, 185), (0, 185)])
    shirt = cv2.fillPoly(np.zeros((200, 200), np.uint8), [np.vstack([half, half[::-1] * (-1, 1)])], 1, offset=(100, 0))
    grain = np.random.default_rng(0).integers(70, size=(200, 200, 1))
    photo = (np.where(shirt[..., None], (150, 60, 30), 160 + grain)).astype(np.uint8)
    data = tmp_path / "data"
    for name in [*(f"flatlay/{folder}" for folder in FOLDERS), "street/train", "poses/backgrounds"]:
        write(data / name / "1.jpg", photo)
    write(data / "street/train/1.png", cv2.circle(shirt * 51, (100, 20), 15, 41, -1))
    np.savez(data / "street/pose.npz", **{"1": np.random.default_rng(0).random((33, 3))})

    assert np.isfinite(train(GarmentTask, SETTINGS, [data], tmp_path / "run").loss)
    load_head(head := GarmentHead(), tmp_path / "run/garment.safetensors")
    assert head.basis.abs().sum() > 0


def test_missing_data_is_named(tmp_path):
    with pytest.raises(WildVidFitError, match="has no flatlay"):
        GarmentTask(SETTINGS, [tmp_path], tmp_path)
