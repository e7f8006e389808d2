import json
import shutil
import sys
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from safetensors.torch import load_file
from small_models import write_checkpoint
from small_wan import SMALL, TURN, write_base

from wildvidfit import WildVidFit, demo
from wildvidfit.cli import prepare
from wildvidfit.data.clips.curation import overexposed_opening
from wildvidfit.data.clips.stored import RECORD, VIDEOS, Clip, write_clip
from wildvidfit.data.pairs.prepared import PreparedSet
from wildvidfit.engines.registry import load_engine
from wildvidfit.errors import WildVidFitError
from wildvidfit.media.sink import open_sink
from wildvidfit.media.source import open_source
from wildvidfit.models.keytailor.autoencoder import frame_numbers
from wildvidfit.models.keytailor.checkpoint import load_video_autoencoder
from wildvidfit.training.loop import train
from wildvidfit.training.recipes import load_recipe
from wildvidfit.training.tasks.wan_autoencoder import WanAutoencoderSettings, WanAutoencoderTask

QUICK = ["steps=2", "batch_size=1", "warmup_steps=0", "workers=0", "precision=fp32", "device=cpu", "frames=5"]
QUICK += ["width=32", "height=48", "sampling.steps=2", *(f"design.{key}={value}" for key, value in SMALL.items())]
FADE = 3


def turn(count):
    return [frame.image for frame in islice(open_source(TURN).frames(), count)]


def save_clip(path, images):
    source = open_source(images, 24)
    with open_sink(source, path) as sink:
        for frame in source.frames():
            sink.write(frame, frame.image)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    raw, output, images = tmp_path_factory.mktemp("raw"), tmp_path_factory.mktemp("set"), turn(10)
    faded = [(255 - share * (255 - images[0])).astype(np.uint8) for share in np.linspace(0, 0.85, FADE)]
    save_clip(raw / "shirt_fade.mp4", faded + images)
    save_clip(raw / "shirt_cut.mp4", [image[:150].copy() for image in images[:5]])
    shutil.copy(demo.GARMENT, raw / "shirt_garment.png")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setattr(sys, "argv", ["prepare", "--input", str(raw), "--output", str(output), "--clips"])
        prepare.main()
    return output


def run(recipe, data, output, *settings):
    AcceleratorState._reset_state(reset_partial_state=True)
    train(*load_recipe(recipe, [*QUICK, *settings]), [data], output)
    return output


def test_a_fade_is_trimmed_and_a_cut_off_garment_is_dropped(pairs):
    (sample,) = PreparedSet(pairs).samples
    clip, skipped = Clip.read(Clip.folder_of(sample)), (pairs / "skipped.csv").read_text()
    assert (len(clip.poses), sample.room.category) == (10, "upper")
    assert skipped.count("over-exposed") == FADE
    assert "shirt_cut.mp4,,the garment is cut off" in skipped
    person, pose, agnostic, mask = (
        np.array([frame.image for frame in open_source(clip.folder / name).frames()], float) for name in VIDEOS
    )
    assert person.shape == pose.shape == agnostic.shape == mask.shape
    assert len(person) == 10
    assert 0.1 < (mask > 127).mean() < 0.7
    assert abs(agnostic - np.where(mask > 127, 128, person)).mean() < 3


def test_a_stored_clip_keeps_its_garments_collar_and_opens_without_that_key(pairs, tmp_path):
    clip = Clip.read(Clip.folder_of(PreparedSet(pairs).samples[0]))
    (crop,) = clip.crops([0])
    collared = replace(clip.garment(), has_collar=True)
    write_clip(tmp_path, [(crop, crop.parts > 0)], crop.parts.shape[::-1], 30, collared)
    assert Clip.read(tmp_path).garment().has_collar
    record = json.loads((tmp_path / RECORD).read_text())
    del record["has_collar"]
    (tmp_path / RECORD).write_text(json.dumps(record))
    assert not Clip.read(tmp_path).garment().has_collar


def test_something_dark_that_comes_into_view_is_no_fade():
    images = np.full((9, 64, 64, 3), 140, np.uint8)
    images[3:, :10, :10] = 20
    assert overexposed_opening(images) == 0


def test_a_latent_frame_holds_the_frames_that_wan_gives_it():
    assert frame_numbers(range(3), frames=7) == [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 6, 6]


def test_the_paper_recipe_is_the_papers():
    settings = load_recipe("keytailor", [])[1]
    assert (settings.batch_size, settings.frames, settings.steps, settings.learning_rate) == (1, 81, 14500, 1e-4)
    assert (settings.optimizer, settings.schedule, settings.design.alpha) == ("adamw", "constant", 0.3)


def test_the_small_recipe_trains_every_stage_resumes_exactly_and_dresses_a_clip(pairs, tmp_path):
    stages = ["autoencoder.steps=2", "autoencoder.channels=4", "transformer.steps=2", "transformer.layers=1"]
    settings = [*stages, "schedule=constant", f"cache={tmp_path / 'cache'}"]
    run("keytailor-small", pairs, tmp_path / "resumed", *settings, "steps=1")
    resumed, straight = (run("keytailor-small", pairs, tmp_path / name, *settings) for name in ("resumed", "straight"))
    torch.testing.assert_close(*(load_file(each / "keytailor.safetensors") for each in (resumed, straight)))
    shutil.rmtree(tmp_path / "cache")
    frames = turn(6)
    result = WildVidFit.from_pretrained(resumed.rename(tmp_path / "moved"), "cpu").generate(frames, demo.GARMENT)
    assert len(result.frames) == 6
    assert all(
        0.02 < (after != before).any(-1).mean() < 0.5 for after, before in zip(result.frames, frames, strict=True)
    )


@torch.no_grad()
def test_the_small_autoencoder_is_exported_as_trained_and_holds_at_any_length(pairs, tmp_path):
    task = WanAutoencoderTask(WanAutoencoderSettings(width=32, height=48, frames=5, channels=4), [pairs], tmp_path)
    task.export(trained := task.build(), tmp_path / "vae")
    exported, video = load_video_autoencoder(tmp_path), torch.rand(1, 3, 1, 16, 16).repeat(1, 1, 21, 1, 1)
    expected, result = (model.decode(model.encode(video)) for model in (trained, exported))
    torch.testing.assert_close(result, expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(result[:, :, 17:], result[:, :, 1:5], atol=0.05, rtol=0)


def test_the_paper_recipe_stores_only_what_it_trains_with_the_first_frame_lora(pairs, tmp_path):
    base, stills = write_base(tmp_path / "wan", image_to_video=True), tmp_path / "stills"
    write_checkpoint(stills, "catvton")
    off = [f"sampling.first_frame_settings.{loss}.weight=0" for loss in ("mae", "similarity")]
    folder = run(
        "keytailor", pairs, tmp_path / "run", f"base={base}", f"first_frame={stills}", "first_frame_rank=2", *off
    )
    assert json.loads((folder / "model_index.json").read_text())["base"] == str(base)
    assert not (folder / "base").exists()
    video, image = (load_file(folder / f"{name}.safetensors") for name in ("keytailor", "first_frame"))
    assert all("lora" in name for name in video if name.startswith("transformer."))
    assert {name.split(".")[-4] for name in image} == {"to_q", "to_k", "to_v"}
    assert all(weight.any() for name, weight in (video | image).items() if "lora_B" in name)
    loaded = load_engine(str(folder), torch.device("cpu"), {})._image_engine.model.network.state_dict()
    assert all(torch.equal(loaded[name], weight) for name, weight in image.items())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("frames=8", r"4n \+ 1"),
        ("sampling.stesp=3", "steps"),
        ("first_frame_rank=4", "needs a diffusion model"),
        ("autoencoder.chanels=4", "In 'autoencoder'"),
        ("design.alpha=2", "design.alpha"),
    ],
)
def test_a_bad_setting_stops_training_before_it_starts(pairs, tmp_path, setting, message):
    with pytest.raises(WildVidFitError, match=message):
        run("keytailor-small", pairs, tmp_path / "run", setting)


@pytest.mark.parametrize(("lost", "message"), [("clip", "--clips"), ("clip/parts.zip", "parts.zip")])
def test_a_set_without_whole_clips_is_refused(pairs, tmp_path, lost, message):
    (path,) = shutil.copytree(pairs, tmp_path / "set").glob(f"items/*/{lost}")
    path.rename(path.with_name("elsewhere"))
    with pytest.raises(WildVidFitError, match=message):
        run("keytailor-small", tmp_path / "set", tmp_path / "run")
