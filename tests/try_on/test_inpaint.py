import numpy as np
import pytest

from wildvidfit.engines.drape.inpaint import inpainted


def filled(scene, hole=np.s_[:, 60:140]):
    known = np.ones(scene.shape[:2], bool)
    known[hole] = False
    result = inpainted(np.where(known[..., None], scene, 255).astype(np.float32), known, 100)
    assert (result[known] == scene[known]).all()
    return result[hole], scene[hole]


def test_steps_run_on_behind_a_person():
    steps = np.tile(np.repeat([60, 170], 15), 4)[:, None, None] * np.ones((1, 200, 3), np.float32)
    result, truth = filled(steps)
    assert abs(result - truth).mean() < 3


@pytest.mark.parametrize("hole", [np.s_[:, 70:130], np.s_[:, :50], np.s_[:, 150:]])
def test_gravel_keeps_its_grain(hole):
    gravel = np.random.default_rng(0).normal(120, 7, (100, 200, 1)).repeat(3, 2).astype(np.float32)
    result, truth = filled(gravel, hole)
    assert abs(result.mean() - 120) < 2 and 0.7 < result.std() / truth.std() < 1.3


def test_a_thing_beside_the_gap_is_not_repeated_in_it():
    wall = np.full((100, 200, 3), 200, np.float32)
    wall[40:60, 30:40] = 0
    assert filled(wall)[0].min() > 180
