import subprocess
import sys

import pytest
import torch
from torch.nn.functional import cosine_similarity, layer_norm
from transformers import Dinov2Model

from wildvidfit import demo
from wildvidfit.analysis.analyser import Analyser
from wildvidfit.media.source import open_source
from wildvidfit.models import backbone
from wildvidfit.models.backbone import PATCH, SMALL, Backbone, normalise

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def frames():
    return [frame.image for frame in open_source(demo.CLIP).frames()]


@pytest.mark.parametrize(("dtype", "least"), [(torch.float32, 0.99999), (torch.bfloat16, 0.995)])
@pytest.mark.parametrize(("rows", "columns"), [(9, 7), (8, 8), (1, 2)])
def test_features_are_those_of_the_published_model(frames, monkeypatch, dtype, least, rows, columns):
    monkeypatch.setattr(backbone, "fast_dtype", lambda _: dtype)
    images = torch.stack([torch.tensor(frame[60:, 90:][: rows * PATCH, : columns * PATCH]) for frame in frames[::40]])
    with torch.no_grad():
        states = Dinov2Model.from_pretrained(SMALL.hub_id)(normalise(images), output_hidden_states=True).hidden_states
    wanted = torch.cat([layer_norm(states[number][:, 1:], [384]) for number in SMALL.tapped_blocks], 2)
    found = Backbone(CPU)(images)
    assert found.shape[2:] == (rows, columns)
    assert cosine_similarity(found.flatten(2).mT.float(), wanted, 2).mean() > least


def test_patches_out_of_focus_share_features_in_squares():
    images = torch.randint(256, (1, 5 * PATCH, 5 * PATCH, 3), generator=torch.Generator().manual_seed(0))
    focus = torch.zeros(1, 5, 5, dtype=torch.bool)
    focus[0, 1, 1] = True
    features = backbone.shared_backbone(CPU, SMALL)(images.byte(), focus)[0]
    assert len(features[:, :2, :2].flatten(1).unique(dim=1).T) == 4
    assert len(features.flatten(1).unique(dim=1).T) == 4 + 8


def test_each_picture_of_a_batch_has_its_own_focus(frames):
    images = torch.stack([torch.tensor(frame[60:, 90:][: 9 * PATCH, : 7 * PATCH]) for frame in frames[::20]])
    focus = torch.rand(3, 9, 7, generator=torch.Generator().manual_seed(0)) < torch.tensor([0, 0.2, 1])[:, None, None]
    network = backbone.shared_backbone(CPU, SMALL)
    alone = torch.cat([network(image[None], own[None]) for image, own in zip(images, focus, strict=True)])
    assert cosine_similarity(network(images, focus).float(), alone.float()).mean((1, 2)).min() > 0.999


def test_a_reading_that_spares_the_scenery_agrees_with_a_full_one(frames):
    analyser = Analyser(CPU)
    (before,) = analyser.people(frames[20])
    full, spared = (analyser.read(frames[26], before.whereabouts, before=known) for known in (None, before))
    first, second = full.chances.argmax(-1), spared.chances.argmax(-1)
    assert (first != second).sum() < 0.03 * (first > 0).sum()
    assert abs(full.pose.joints - spared.pose.joints).mean() < 0.02 * full.pose.torso_length


def test_drape_starts_without_the_libraries_that_are_slow_to_import(tmp_path):
    code = """import sys, wildvidfit, wildvidfit.demo as demo
wildvidfit.WildVidFit.from_pretrained(device="cpu").generate(demo.CLIP, demo.GARMENT, end=0.1)
print(*{"transformers", "diffusers", "timm", "torchvision", "torch._dynamo"} & set(sys.modules))"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, cwd=tmp_path)
    assert run.stdout.split() == []
