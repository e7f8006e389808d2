"""The command on the demo clip, with the real analyser and a small model of each kind."""

import subprocess
import sys

import av
import numpy as np
import pytest

from wildvidfit import demo


def frames(path):
    with av.open(str(path)) as video:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]).astype(int)


@pytest.mark.parametrize("kind", ["wildvidfit", "catvton"])
def test_the_command_dresses_every_frame_and_leaves_the_rest(kind, small_checkpoints, tmp_path):
    output, model = tmp_path / "out.mp4", str(small_checkpoints[kind])
    command = [sys.executable, "-c", "from wildvidfit.cli.try_on import main; main()"]
    options = ["--demo", "--model", model, "--output", str(output), "seed=3", "steps=2"]
    run = subprocess.run(command + options, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert run.stderr.startswith(f"Model: {model}")
    before, after = frames(demo.CLIP), frames(output)
    assert after.shape == before.shape
    changed = (np.abs(after - before).max(3) > 16).mean((1, 2))
    assert changed.min() > 0.02 and changed.max() < 0.5
