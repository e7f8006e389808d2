"""The analyser's recipe, on a data folder drawn from the mannequin."""

import json

import numpy as np
import pytest
import torch
from drawn import core, crop_of, mannequin
from PIL import Image
from safetensors.torch import save_file
from torch.utils.data import default_collate

from wildvidfit import WildVidFitError, demo
from wildvidfit.analysis.analyser import Analyser
from wildvidfit.analysis.body import KNEES, PALMS, SKIN, Part, where
from wildvidfit.data.figure import Figure
from wildvidfit.data.gestures import clip_figures
from wildvidfit.data.lookalikes import with_artwork, with_thing_in_hand
from wildvidfit.data.mannequin.album import Album, new_photograph
from wildvidfit.data.mannequin.person import random_mannequin, random_photograph
from wildvidfit.data.mannequin.posing import Stance
from wildvidfit.data.mannequin.render import Camera, Light
from wildvidfit.data.street import BLAZEPOSE_JOINTS, BLAZEPOSE_KNUCKLES, street_figure
from wildvidfit.hub import shipped
from wildvidfit.models.analyser import AnalyserHead, Reading, TunedAnalyser, load_analyser
from wildvidfit.models.backbone import SMALL, shared_backbone
from wildvidfit.models.heads import save_head
from wildvidfit.training.analyser_loss import NUDGE, unsteadiness
from wildvidfit.training.tasks.analyser import AnalyserSettings, AnalyserTask
from wildvidfit.training.tasks.analyser_tuning import TuningSettings, TuningTask

CPU = torch.device("cpu")


@pytest.fixture
def data(tmp_path):
    crop = crop_of(mannequin())
    for name in ("street/train", "poses/backgrounds", "poses/images", "flatlay"):
        (tmp_path / name).mkdir(parents=True)
        Image.fromarray(crop.image).save(tmp_path / name / "1.jpg")
    classes = np.select([where(crop.parts, *SKIN), crop.parts == Part.TOP, crop.parts == Part.TROUSERS], [41, 51, 31])
    Image.fromarray(classes.astype(np.uint8)).save(tmp_path / "street/train/1.png")
    marks, joints = np.ones((33, 3)), crop.pose.joints / crop.parts.shape[::-1]
    marks[BLAZEPOSE_JOINTS, :2], marks[BLAZEPOSE_KNUCKLES, :2] = joints[:13], joints[PALMS, None]
    np.savez(tmp_path / "street/pose.npz", **{"1": marks})
    (tmp_path / "poses/keypoints.json").write_text(json.dumps({"images": [], "annotations": []}))
    return tmp_path


def test_one_skin_class_is_split_by_the_pose(data):
    truth, split = crop_of(mannequin()).parts, street_figure(data / "street/train/1.jpg").parts
    for part in (Part.ARMS, Part.HANDS):
        assert (split[truth == part] == part).mean() > 0.8


def test_the_loss_falls_and_the_export_loads(data, tmp_path):
    torch.manual_seed(0)
    task = AnalyserTask(AnalyserSettings(scenes=2), [data], tmp_path)
    model = task.build()
    batch = default_collate([task.sample(index, np.random.default_rng(0)) for index in range(2)])
    optimiser, losses = torch.optim.AdamW(model.parameters(), 2e-3), []
    for _ in range(12):
        (loss := task.loss(model, batch)).backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]
    task.export(model, tmp_path)
    Analyser(torch.device("cpu"), tmp_path / "analyser.safetensors")


def tuning(data, work, count=2, **settings):
    torch.manual_seed(0)
    task = TuningTask(TuningSettings(mannequins=1, **settings), [data], work)
    model = task.build()
    return task, model, default_collate([task.sample(index, np.random.default_rng(0)) for index in range(count)])


def test_tuning_starts_from_the_given_analyser_and_its_export_reads_as_it_trained(data, tmp_path):
    save_head(plain := AnalyserHead(), tmp_path / "plain.safetensors")
    task, model, batch = tuning(
        data, tmp_path, 1, start_from=str(tmp_path / "plain.safetensors"), adapted_blocks=3, rank=5
    )
    backbone, images = shared_backbone(CPU, SMALL), batch["near/image"]
    assert torch.allclose(model.facing.weight, plain.facing.weight, atol=1e-3)
    assert torch.equal(model.own_backbone(CPU)(images), backbone(images))
    optimiser, losses = torch.optim.AdamW(model.adapters.parameters(), 5e-3), []
    for _ in range(4):
        with task.autocast():
            loss = task.loss(model, batch)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    task.export(model, tmp_path)
    exported = load_analyser(tmp_path / "analyser.safetensors")
    trained, folded, frozen = (
        each(images).float() for each in (model.own_backbone(CPU), exported.own_backbone(CPU), backbone)
    )
    assert (folded - trained).abs().mean() < 0.2 * (frozen - trained).abs().mean()


def test_wider_adapters_start_by_reading_as_the_narrower_did():
    torch.manual_seed(0)
    narrow, wide = TunedAnalyser(SMALL, 3, 4), TunedAnalyser(SMALL, 5, 8)
    for weight in narrow.adapters.parameters():
        torch.nn.init.normal_(weight, std=0.03)
    wide.start_from(narrow)
    images = torch.from_numpy(crop_of(mannequin()).image[100:240, 100:240])[None]
    before, after = (each.requires_grad_(False).own_backbone(CPU)(images).float() for each in (narrow, wide))
    assert (after - before).abs().mean() < 0.1 * (shared_backbone(CPU, SMALL)(images) - before).abs().mean()


def test_tuned_weights_of_version_1_open_whole(tmp_path):
    stored = TunedAnalyser(SMALL, 8, 16).to(torch.float16).state_dict()
    save_file(stored, tmp_path / "old.safetensors", {"model": "TunedAnalyser", "format_version": "1"})
    opened = load_analyser(tmp_path / "old.safetensors").state_dict()
    assert opened.keys() == stored.keys() and all((opened[name] == stored[name]).all() for name in stored)


def test_a_pupil_is_drawn_to_its_teacher_and_not_only_to_the_labels(data, tmp_path):
    contrary = load_analyser(shipped("analyser.safetensors"))
    contrary.parts[-1].bias[Part.SKIRT] = 100
    save_head(contrary, tmp_path / "teacher.safetensors")
    pulls = []
    for teacher in (None, str(tmp_path / "teacher.safetensors")):
        task, model, batch = tuning(data, tmp_path, 1, teacher=teacher, steadiness=1)
        with task.autocast():
            task.loss(model, batch).backward()
        pulls.append(-model.parts[-1].bias.grad[Part.SKIRT])
    assert pulls[1] > 1 > abs(pulls[0])


def test_an_answer_that_moves_with_the_picture_is_steady():
    random = torch.Generator().manual_seed(0)
    parts, heat, votes = (
        torch.randn(1, *shape, generator=random) for shape in ((len(Part), 8, 8), (15, 16), (15, 16, 2))
    )
    reading, trust = Reading(parts, heat, votes, torch.zeros(1, 2)), torch.ones(1, 15)
    moved = reading._replace(parts=parts.roll((2, 2), (2, 3)), votes=votes + NUDGE)
    assert unsteadiness(reading, moved, trust) < 1e-4
    for stuck in (moved._replace(parts=parts), moved._replace(votes=votes)):
        assert unsteadiness(reading, stuck, trust) > 0.5


def test_an_album_gives_back_what_was_rendered(tmp_path):
    album, rendered = Album(tmp_path, 1), new_photograph(np.random.default_rng([1, 0]))
    assert album.missing() == [0]
    album.render(0)
    kept = album.pick(np.random.default_rng(0))
    assert not album.missing() and kept.pose.facing == rendered.pose.facing
    assert np.array_equal(kept.parts, rendered.parts) and np.array_equal(kept.pose.joints, rendered.pose.joints)
    assert np.abs(kept.image.astype(int) - rendered.image)[kept.parts > 0].mean() < 6


@pytest.mark.parametrize("setting", [{"backbone": "huge"}, {"adapted_blocks": 13}, {"rank": 0}, {"steadiness": -1}])
def test_a_bad_tuning_setting_is_named(data, tmp_path, setting):
    with pytest.raises(WildVidFitError, match=min(setting)):
        TuningTask(TuningSettings(**setting), [data], tmp_path)


def test_a_clips_frames_are_labelled_by_the_analyser():
    figures = clip_figures(demo.CLIP, Analyser(torch.device("cpu")), every=40)
    assert figures and all(
        figure.parts[tuple(figure.pose.chest[::-1].astype(int))] != Part.BACKGROUND for figure in figures
    )


@pytest.mark.parametrize("seed", range(6))
def test_prints_stay_on_the_top_and_held_things_are_labelled(seed):
    crop, random = crop_of(mannequin(), reach=((-0.4, 0.45, -0.25),) * 2), np.random.default_rng(seed)
    figure = Figure(crop.image, crop.parts, crop.pose, 1, has_scenery=False)
    printed = (with_artwork(figure, random).image != crop.image).any(2)
    assert printed.any() and (crop.parts[printed] == Part.TOP).all()
    holding = with_thing_in_hand(figure, crop.image // 2, random)
    painted, labelled = (holding.image != crop.image).any(2), holding.parts == Part.CARRIED
    assert labelled.any() and labelled[core(painted)].all() and painted[labelled].mean() > 0.95


def test_a_missing_label_file_is_named(data, tmp_path):
    (data / "street/train/1.png").unlink()
    with pytest.raises(WildVidFitError, match=r"1\.png"):
        AnalyserTask(AnalyserSettings(), [data], tmp_path)


@pytest.mark.parametrize("facing", [0, 1.5, np.pi, -1.5])
def test_the_shipped_analyser_reads_raised_arms_from_every_side(facing):
    crop = crop_of(mannequin(seed=11), facing=facing, reach=((0.7, 0.2, 0.1), (0.2, 0.1, -0.9)))
    image = np.pad(crop.image, ((0, 0), (60, 60), (0, 0)), "edge")
    [person] = Analyser(torch.device("cpu")).people(image)
    found, truth = person.parts_in((480, 520))[:, 60:-60] == Part.TOP, crop.parts == Part.TOP
    assert np.cos(person.pose.facing - facing) > 0.85 and (found & truth).sum() > 0.85 * (found | truth).sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_mannequin_is_always_dressed(seed):
    person = random_mannequin(np.random.default_rng(seed))
    for facing in (0, np.pi):
        figure = person.photograph(Stance(facing=facing), Camera((200, 260), 130), Light())
        shoulders, hips = figure.pose.joints[1:3], figure.pose.joints[7:9]
        x, y = np.concatenate([shoulders + share * (hips - shoulders) for share in (0.3, 0.97, 1.1)]).T
        x = x + 0.35 * (x.mean() - x)
        assert not where(figure.parts, Part.NECK, Part.LEGS)[y.astype(int), x.astype(int)].any()


@pytest.mark.parametrize(("below", "is_raised"), [("trousers", True), ("skirt", False)])
def test_a_knee_is_raised_only_in_trousers(below, is_raised):
    standing, kicking = (
        random_photograph(mannequin(below=below), np.random.default_rng(1), 60, kicks).pose for kicks in (False, True)
    )
    assert ((standing.joints - kicking.joints)[KNEES, 1].max() > 0.1 * standing.torso_length) == is_raised
