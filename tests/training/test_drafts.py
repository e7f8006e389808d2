"""Training with drafts, the pairs that it learns from, and the small VideoMAE."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pair_files
import pytest
import torch
from small_models import draw_person, make_garment, standing_pose, write_checkpoint
from transformers import VideoMAEForPreTraining

from wildvidfit.analysis.body import Part
from wildvidfit.analysis.garment.types import Category
from wildvidfit.analysis.masks import Room, try_on_mask
from wildvidfit.data.pairs.entries import Options
from wildvidfit.data.pairs.examples import Augmentation, example
from wildvidfit.data.pairs.fittings import Fitting, Look, redyed, scrubbed, undyed
from wildvidfit.data.pairs.prepare import prepare
from wildvidfit.data.pairs.prepared import INDEX, PreparedSet
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.models.tryon.model import with_draft
from wildvidfit.models.tryon.pretrained import load_weights
from wildvidfit.training.batches import batches
from wildvidfit.training.loop import train
from wildvidfit.training.recipes import load_recipe
from wildvidfit_guidance import ReconstructionLoss

QUICK = ["steps=2", "batch_size=2", "warmup_steps=0", "precision=fp32", "device=cpu"]


@pytest.fixture
def plain_set(tmp_path, drawn_networks):
    prepare(pair_files.viton_hd(tmp_path / "viton"), tmp_path / "set", Options(), torch.device("cpu"))
    return tmp_path / "set"


@pytest.fixture
def drafted_set(plain_set):
    """Each draft is the true picture."""
    folder = shutil.copytree(plain_set, plain_set.with_name("drafted"))
    records = map(json.loads, (folder / INDEX).read_text().splitlines())
    (folder / INDEX).write_text("".join(json.dumps(each | {"draft": each["person"]}) + "\n" for each in records))
    return folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    write_checkpoint(own := tmp_path_factory.mktemp("parts"), "wildvidfit")
    return [*QUICK, "width=32", "height=32", f"autoencoder={own / 'vae'}", f"garment_encoder={own / 'dino'}"]


def test_a_draft_is_framed_and_flipped_with_its_person(drafted_set):
    for seed, sample in enumerate(PreparedSet(drafted_set).samples * 3):
        shown = example(sample, (48, 64), (28, 28), Augmentation(recolour=1), np.random.default_rng(seed))
        assert [np.array_equal(layer, shown.image) for layer in shown.drafts] == [True, True]


def test_mini_starts_as_the_draft_and_loses_it_in_half_the_samples(drafted_set, small, tmp_path):
    task_type, settings = load_recipe("mini", [*small, "batch_size=64"])
    model = (task := task_type(settings, [drafted_set], tmp_path)).build()
    batch = task.encoded(model, next(batches(task)))
    prediction = model.network(torch.randn_like(batch["latents"]), torch.tensor(500), batch["person"], batch["context"])
    is_draft = (prediction == batch["draft"]).flatten(1).all(1)
    assert torch.equal(is_draft, batch["person"][:, -1, 0, 0] == 1) and 20 < is_draft.sum() < 44
    assert torch.equal(batch["context"][..., 16:].flatten(1).any(1), batch["keep_edges"])


def test_a_trained_mini_loads_and_builds_its_condition_as_training_did(drafted_set, small, tmp_path):
    train(*load_recipe("mini", small), [drafted_set], tmp_path / "run")
    model = Checkpoint.open(tmp_path / "run").load()
    given, draft = [torch.rand(1, channels, 32, 32) for channels in (3, 1, 3)], torch.randn(1, 4, 4, 4)
    assert torch.equal(model.person(*given, draft), with_draft(model.person(*given), draft))
    assert model.network.unet.conv_out.weight.any()


def test_a_set_without_drafts_is_named(plain_set, small, tmp_path):
    with pytest.raises(WildVidFitError, match=r"set has samples with no draft.*draft=false"):
        train(*load_recipe("mini", small), [plain_set], tmp_path / "run")


def test_the_videomae_recipe_makes_a_model_that_guidance_can_use(plain_set, tmp_path):
    train(*load_recipe("videomae", QUICK), [plain_set], tmp_path / "run")
    clip = torch.rand(5, 3, 40, 30, requires_grad=True)
    ReconstructionLoss(load_weights(VideoMAEForPreTraining, tmp_path / "run"))(clip, torch.Generator()).backward()
    assert clip.grad.isfinite().all() and clip.grad.flatten(1).any(1).all()


def noisy_fitting(seed):
    truth = Look(np.random.default_rng(seed).integers(0, 255, (256, 192, 3), np.uint8), draw_person())
    return Fitting(undyed(truth, Category.UPPER), truth, standing_pose(), make_garment(), is_worn=True)


def test_a_scrubbed_picture_holds_nothing_of_the_truth_inside_the_mask():
    first, other = noisy_fitting(0), noisy_fitting(1)
    mask = try_on_mask(first.truth.parts, first.pose, Room(Category.UPPER))
    truth = replace(first.truth, image=np.where(mask[..., None], other.truth.image, first.truth.image))
    second = replace(first, truth=truth, before=undyed(truth, Category.UPPER))
    assert np.array_equal(scrubbed(first, mask).image, scrubbed(second, mask).image)
    assert np.array_equal(scrubbed(first, mask).image[~mask], first.truth.image[~mask])


def test_covering_hides_bare_arms_but_not_hands():
    truth = noisy_fitting(0).truth
    covered = undyed(truth, Category.UPPER, covered=True)
    assert (covered.parts[truth.parts == Part.ARMS] == Part.TOP).all()
    assert np.ptp(covered.image[covered.parts == Part.TOP]) == 0
    assert np.array_equal(covered.image[truth.parts == Part.HANDS], truth.image[truth.parts == Part.HANDS])


def test_a_new_dye_is_the_same_on_the_person_and_in_the_photo():
    fitting = noisy_fitting(0)
    fitting.truth.image[fitting.truth.parts == Part.TOP] = colour = fitting.garment.image[0, 0]
    new = redyed(fitting, np.random.default_rng(0))
    assert np.array_equal(new.truth.image[90, 96], new.garment.image[0, 0])
    assert not np.array_equal(new.garment.image[0, 0], colour)
