import os
import subprocess
import sys

import pytest
import torch
import toy
from filelock import FileLock
from safetensors.torch import load_file
from toy import Toy, ToySettings

from wildvidfit.errors import WildVidFitError
from wildvidfit.training.batches import batches
from wildvidfit.training.loop import learning_rate, train


@pytest.fixture
def run(tmp_path):
    def run(name, **settings):
        return train(Toy, ToySettings(task="toy", **settings), [tmp_path], tmp_path / name)

    return run


@pytest.fixture
def command(tmp_path):
    (tmp_path / "toy.yaml").write_text("task: toy")

    def command(name, *words, launcher=(), **env):
        options = ["--config", tmp_path / "toy.yaml", "--data", tmp_path, "--output", tmp_path / name]
        line = [sys.executable, *launcher, toy.__file__, *options, *words]
        return subprocess.run(line, env=os.environ | env, capture_output=True, text=True, timeout=300)

    return command


def assert_same(first, second, tolerance=0.0):
    for file in ("toy.safetensors", "training/state.safetensors"):
        torch.testing.assert_close(load_file(first / file), load_file(second / file), rtol=0, atol=tolerance)


def test_a_run_learns_and_leaves_a_model_samples_and_a_plot(run, tmp_path):
    assert run("a", steps=60, checkpoint_every=40).step == 60
    losses = load_file(tmp_path / "a/training/state.safetensors")["losses"]
    assert losses[-10:].mean() < 0.6 * losses[:10].mean()
    pictures = {path.name for path in (tmp_path / "a").rglob("*.png")}
    assert pictures == {"loss.png", "0000040.png", "0000060.png"}


def test_killed_and_resumed_equals_uninterrupted(run, command, tmp_path):
    assert command("killed", TOY_FAULT="kill").returncode == 9
    assert len(load_file(tmp_path / "killed/training/state.safetensors")["losses"]) == 4
    run("killed")
    run("whole")
    assert_same(tmp_path / "killed", tmp_path / "whole")


@pytest.mark.parametrize("settings", [{}, {"precision": "bf16"}, {"optimizer": "muon"}])
def test_ctrl_c_saves_the_step_and_resumes_exactly(run, tmp_path, monkeypatch, settings):
    run("whole", **settings)
    monkeypatch.setenv("TOY_FAULT", "interrupt")
    assert run("stopped", **settings).step == 6
    monkeypatch.delenv("TOY_FAULT")
    run("stopped", workers=1, **settings)
    assert_same(tmp_path / "stopped", tmp_path / "whole")


@pytest.mark.skipif(sys.platform == "win32", reason="there a kill cannot be caught")
def test_a_polite_kill_of_the_whole_job_saves_the_step(command, tmp_path):
    done = command("stopped", "workers=1", TOY_FAULT="scheduler")
    assert "Traceback" not in done.stderr
    assert len(load_file(tmp_path / "stopped/training/state.safetensors")["losses"]) == 6


def test_accumulation_equals_one_pass(run, tmp_path):
    run("one", noisy=False)
    run("split", noisy=False, accumulation=2)
    assert_same(tmp_path / "one", tmp_path / "split", 1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="torchrun's CPU rendezvous is only dependable on Linux")
def test_two_processes_equal_one(run, command, tmp_path):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = command("two", "noisy=false", "accumulation=2", launcher=launcher, GLOO_SOCKET_IFNAME="lo")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Trained for 12 steps") == 1
    run("one", noisy=False)
    assert_same(tmp_path / "one", tmp_path / "two", 1e-5)


def test_frozen_weights_stay_and_the_export_is_the_average(run, tmp_path):
    run("a")
    torch.manual_seed(0)
    start = Toy(ToySettings(), [], tmp_path).build().state_dict()
    model, state = load_file(tmp_path / "a/toy.safetensors"), load_file(tmp_path / "a/training/state.safetensors")
    assert torch.equal(model["0.weight"], start["0.weight"])
    assert torch.equal(model["1.weight"], state["average/1.weight"])
    assert not torch.equal(model["1.weight"], state["weight/1.weight"])
    assert not torch.equal(model["1.weight"], start["1.weight"])


@pytest.mark.parametrize(("fault", "step"), [("nan", 6), ("gradient", 8)])
def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(run, tmp_path, monkeypatch, fault, step):
    monkeypatch.setenv("TOY_FAULT", fault)
    monkeypatch.setenv("TOY_PASS", str(step))
    with pytest.raises(WildVidFitError, match=f"not finite at step {step}.*step 4 is kept"):
        run("a")
    state = load_file(tmp_path / "a/training/state.safetensors")
    assert len(state["losses"]) == 4
    assert all(value.isfinite().all() for value in state.values())


def test_another_run_is_never_overwritten(run, tmp_path):
    run("a", steps=4)
    before = (tmp_path / "a/toy.safetensors").read_bytes()
    with pytest.raises(WildVidFitError, match=r"another run \(seed was 0, now 1"):
        run("a", seed=1)
    with pytest.raises(WildVidFitError, match="--data was"):
        train(Toy, ToySettings(task="toy"), [tmp_path / "a"], tmp_path / "a")
    with FileLock(tmp_path / "a/training/.lock"), pytest.raises(WildVidFitError, match="Another process"):
        run("a")
    assert run("a", steps=2).step == 4
    (tmp_path / "a/training/state.safetensors").write_bytes(b"cut short")
    with pytest.raises(WildVidFitError, match=r"state\.safetensors: it is damaged"):
        run("a")
    (tmp_path / "a/training/state.safetensors").unlink()
    with pytest.raises(WildVidFitError, match="holds a model"):
        run("a")
    assert (tmp_path / "a/toy.safetensors").read_bytes() == before


def test_a_folder_of_other_files_is_refused(run, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    with pytest.raises(WildVidFitError, match="not a training run"):
        run("mine")
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]


def test_more_steps_continue_a_finished_run(run, tmp_path):
    run("longer", steps=4, schedule="constant")
    run("longer", schedule="constant")
    run("whole", schedule="constant")
    assert_same(tmp_path / "longer", tmp_path / "whole")


def test_a_workers_error_stays_plain(run, monkeypatch):
    monkeypatch.setenv("TOY_FAULT", "file")
    with pytest.raises(WildVidFitError, match=r"^7\.png is broken\.$"):
        run("a", workers=1)


@pytest.mark.parametrize(
    ("settings", "message"), [({"accumulation": 3}, "must be a multiple"), ({"trackers": "abacus"}, "'abacus'")]
)
def test_impossible_settings_are_refused_before_any_file(run, tmp_path, settings, message):
    with pytest.raises(WildVidFitError, match=message):
        run("a", **settings)
    assert not (tmp_path / "a").exists()


def test_each_epoch_sees_every_sample_once(tmp_path):
    class Indices(Toy):
        def sample(self, index, random):
            return {"index": torch.tensor(index)}

    seen = torch.cat([batch["index"] for batch in batches(Indices(ToySettings(steps=7), [], tmp_path))]).view(4, 7)
    assert (seen.sort().values == torch.arange(7)).all()
    assert not torch.equal(seen[0], seen[1])


def test_the_rate_warms_up_then_falls():
    rates = [learning_rate(ToySettings(), step) for step in range(12)]
    assert rates[:3] == pytest.approx([0.005, 0.01, 0.01])
    assert rates[2:] == sorted(rates[2:], reverse=True)
    assert 0 < rates[-1] < 0.001


def test_help_does_not_import_torch():
    line = [sys.executable, "-X", "importtime", "-m", "wildvidfit.cli.train", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "--config" in done.stdout
    assert "torch" not in done.stderr
