"""The commands in a row, on the demo clip, with the weights that ship."""

import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from wildvidfit import demo
from wildvidfit.cli import prepare, train, try_on
from wildvidfit.media.source import open_source
from wildvidfit.media.stills import read_image


@pytest.fixture
def command(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda number, handler: None)

    def command(module, line):
        monkeypatch.setattr(sys, "argv", ["wildvidfit", *line.split()])
        with pytest.raises(SystemExit) as ending:
            module.main()
        return ending.value.code, capsys.readouterr().err

    return command


def test_prepare_train_try(command, tmp_path):
    (tmp_path / "shoot").mkdir()
    shutil.copy(demo.CLIP, tmp_path / "shoot/walk.mp4")
    shutil.copy(demo.GARMENT, tmp_path / "shirt.png")
    (tmp_path / "shoot/broken.jpg").touch()
    Image.fromarray(photo := next(open_source(demo.CLIP).frames()).image).save(tmp_path / "me.png")

    status, said = command(prepare, "--input shoot --output set --max-frames 2")
    assert (status, "Skipped broken.jpg" in said, "Made 2 training" in said) == (0, True, True)
    status, said = command(train, "--config small --data set --output run steps=2 variants=1 sampling.steps=2")
    assert (status, "Trained for 2 steps" in said) == (0, True)
    assert command(try_on, "--video me.png --cloth shirt.png --model run --output out.png")[0] == 0
    changed = (read_image(tmp_path / "out.png").image != photo).any(2)
    assert 0.02 < np.mean(changed) < 0.6


def test_a_mistake_in_the_sampling_defaults_stops_training_before_it_starts(command, tmp_path):
    status, said = command(train, "--config small --data . --output run sampling.stpes=2")
    assert (status, "Did you mean 'steps'" in said) == (1, True)
    assert not (tmp_path / "run").exists()
