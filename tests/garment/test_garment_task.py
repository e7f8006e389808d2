"""The garment recipe, from a few photos drawn here to weights that the cutter's head loads."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from wildvidfit.data.garments.flatlay import FOLDERS
from wildvidfit.data.garments.teacher import Teacher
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


def shirt_photo():
    half = np.array([(0, 22), (52, 15), (92, 65), (70, 85), (58, 70), (58, 185), (0, 185)])
    shirt = cv2.fillPoly(np.zeros((200, 200), np.uint8), [np.vstack([half, half[::-1] * (-1, 1)])], 1, offset=(100, 0))
    grain = np.random.default_rng(0).integers(70, size=(200, 200, 1))
    return np.where(shirt[..., None], (150, 60, 30), 160 + grain).astype(np.uint8), shirt


class ByColour:
    def __init__(self, name, device):
        pass

    def outline(self, image, rough):
        return image[..., 1] < 110


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr("wildvidfit.training.tasks.garment.Teacher", ByColour)
    (photo, shirt), data = shirt_photo(), tmp_path / "data"
    for name in [*(f"flatlay/{folder}" for folder in FOLDERS), "street/train", "poses/backgrounds"]:
        write(data / name / "1.jpg", photo)
    write(data / "street/train/1.png", cv2.circle(shirt * 51, (100, 20), 15, 41, -1))
    np.savez(data / "street/pose.npz", **{"1": np.random.default_rng(0).random((33, 3))})
    return data


def test_the_recipe_trains_and_exports(data, tmp_path):
    assert np.isfinite(train(GarmentTask, SETTINGS, [data], tmp_path / "run").loss)
    load_head(head := GarmentHead(), tmp_path / "run/garment.safetensors")
    assert head.basis.abs().sum() > 0 and head.collar.weight.abs().sum() > 0


def as_first_released(path, **marks):
    with safe_open(path, "pt") as file:
        facts = file.metadata() | marks
    save_file({name: value for name, value in load_file(path).items() if "collar" not in name}, path, facts)


def test_weights_and_runs_from_before_collars_still_open(data, tmp_path):
    run = tmp_path / "run"
    train(GarmentTask, SETTINGS, [data], run)
    as_first_released(run / "garment.safetensors", format_version="1")
    load_head(head := GarmentHead(), run / "garment.safetensors")
    assert head.basis.abs().sum() > 0 and head.collar.weight.abs().sum() == 0
    as_first_released(run / "training/state.safetensors")
    assert train(GarmentTask, replace(SETTINGS, steps=3), [data], run).step == 3


def test_the_teacher_finds_the_outline_that_a_rough_mask_points_at():
    try:
        teacher = Teacher(SETTINGS.teacher, torch.device("cpu"))
    except WildVidFitError:
        pytest.skip("the hub does not serve the teacher")
    photo, shirt = shirt_photo()
    outline = teacher.outline(photo, cv2.dilate(shirt, np.ones((13, 13))) > 0)
    assert (outline != shirt).mean() < 0.02
    assert teacher.outline(photo, np.zeros(shirt.shape, bool)) is None


def test_missing_data_is_named(tmp_path):
    with pytest.raises(WildVidFitError, match="has no flatlay"):
        GarmentTask(SETTINGS, [tmp_path], tmp_path)
