"""The paths of the published backbones, on random weights in their files' layouts. Nothing is downloaded."""

from importlib.resources import files
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pytest
import torch
import torchvision
from footage import panning, save, texture
from PIL import Image
from torch_fidelity import feature_extractor_inceptionv3 as fidelity

from wildvidfit.errors import WildVidFitError
from wildvidfit.evaluation import backbones
from wildvidfit.evaluation.cases import Case
from wildvidfit.evaluation.features import clip_features
from wildvidfit.evaluation.figures import PROTOCOLS
from wildvidfit.evaluation.networks import Networks
from wildvidfit.evaluation.scorer import Scorer
from wildvidfit.evaluation.video_networks import i3d, resnext

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_, **__):
        raise URLError("no route")

    torch.manual_seed(0)
    monkeypatch.setattr(torch.hub, "load_state_dict_from_url", refuse)
    monkeypatch.setattr(backbones, "hf_hub_download", refuse)


@pytest.mark.parametrize(
    ("metric", "protocol", "title", "option"),
    [
        ("lpips", "wildvidfit", "AlexNet", "lpips"),
        ("lpips", "catvton", "SqueezeNet", "lpips"),
        ("kid", "catvton", "Inception", "inception"),
        ("vfid_i3d", "catvton", "I3D", "i3d"),
        ("vfid_resnext", "catvton", "3D ResNeXt", "resnext"),
    ],
)
def test_a_backbone_that_cannot_be_had_is_named_with_its_option(metric, protocol, title, option):
    with pytest.raises(WildVidFitError, match=f"Cannot get {title}.*no route.*--{option}-weights FILE"):
        Scorer([metric], PROTOCOLS[protocol], Networks(CPU))


@pytest.mark.parametrize(
    ("content", "cause"),
    [({"other": torch.zeros(1)}, "lacks Conv3d_1a"), ({"path": Path()}, "plain tensors"), ([1], "no named weights")],
)
def test_a_wrong_file_is_refused(content, cause, tmp_path):
    torch.save(content, file := tmp_path / "wrong.pt")
    with pytest.raises(WildVidFitError, match=f"wrong.pt as I3D.*{cause}"):
        backbones.load_backbone("i3d", {"i3d": file}, CPU)


@pytest.mark.parametrize(
    ("protocol", "network", "taps"),
    [("wildvidfit", "alexnet", [1, 4, 7, 9, 11]), ("catvton", "squeezenet1_1", [1, 4, 7, 9, 10, 11, 12])],
)
def test_lpips_is_its_formula_on_torchvisions_network(protocol, network, taps, tmp_path):
    layers, way = torchvision.models.get_model(network).features, PROTOCOLS[protocol]
    torch.save(layers.state_dict(prefix="features."), file := tmp_path / "weights.pth")
    images = [texture(), texture(1)]
    scorer = Scorer(["lpips"], way, Networks(CPU, {"lpips": file}))
    found = scorer.score([Case("a", *images)]).scores["lpips"].value

    if protocol == "wildvidfit":
        images = [np.array(Image.fromarray(image).resize((128, 128), Image.BILINEAR)) for image in images]
    pixels = (np.stack(images) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    linear = torch.load(files("torchmetrics.functional.image") / f"lpips_models/{way.lpips_net}.pth", "cpu")
    wanted = 0
    for number, tap in enumerate(taps):
        one, other = torch.nn.functional.normalize(layers[: tap + 1](torch.tensor(pixels).float().permute(0, 3, 1, 2)))
        wanted += (linear[f"lin{number}.model.1.weight"] * (one - other) ** 2).sum(1).mean().item()
    assert found == pytest.approx(wanted, rel=1e-3)


def test_fid_and_kid_are_taken_on_torch_fidelitys_features(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fidelity, "load_state_dict_from_url", lambda *_, **__: None)
        patch.setattr(fidelity.FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        inception = fidelity.FeatureExtractorInceptionV3("inception", ["2048"])
    for layer in inception.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    torch.save(inception.state_dict(), file := tmp_path / "inception.pth")
    images = [texture(), texture(1) // 2, 255 - texture(2) // 3, texture(3) // 4]
    scorer = Scorer(["fid", "kid"], PROTOCOLS["wildvidfit"], Networks(CPU, {"inception": file}))
    scores = scorer.score([Case("a", images[0], images[2]), Case("b", images[1], images[3])]).scores

    a, b, c, d = inception(torch.tensor(np.stack(images)).permute(0, 3, 1, 2))[0].double()
    # Two samples have a covariance of rank one, whose root is known.
    spread = ((a - b).square().sum() + (c - d).square().sum()) / 2 - abs((a - b) @ (c - d))
    assert scores["fid"].value == pytest.approx(float(((a + b - c - d) / 2).square().sum() + spread), rel=1e-3)

    def kernel(one, other):
        return float(one @ other / 2048 + 1) ** 3

    across = sum(kernel(one, other) for one in (a, b) for other in (c, d))
    assert scores["kid"].value == pytest.approx(1000 * (kernel(a, b) + kernel(c, d) - across / 2), rel=1e-3)


@pytest.mark.parametrize(
    ("name", "build", "features", "classified"),
    [("i3d", i3d, 1024, 12_697_264), ("resnext", resnext, 2048, 48_340_752)],
)
def test_video_backbones_have_the_published_size_and_load_its_layout(name, build, features, classified, tmp_path):
    network = build().eval()
    assert sum(weight.numel() for weight in network.parameters()) + 400 * (features + 1) == pytest.approx(
        classified, rel=1e-4
    )
    state = {f"module.{key}": value for key, value in network.state_dict().items() if "num_batches" not in key}
    torch.save(
        {"arch": name, "state_dict": state | {"module.fc.bias": torch.zeros(400)}}, file := tmp_path / "file.pth"
    )
    frames = [frame[:32, :32] for frame in panning(10)]
    with torch.no_grad():
        found = clip_features(backbones.load_backbone(name, {name: file}, CPU), CPU, frames)
        assert found.shape == (features,) and torch.equal(found, clip_features(network, CPU, frames))


@pytest.mark.parametrize(("protocol", "length"), [("catvton", 10), ("wildvidfit", 36)])
def test_vfid_sees_every_clip_of_a_video_and_sees_it_in_rgb(protocol, length, tmp_path):
    reds = np.linspace(60, 250, 2 * length + 3)
    video = save(tmp_path / "a.mp4", [np.full((32, 32, 3), (red, 0, 0), np.uint8) for red in reds])
    seen, networks = [], Networks(CPU)

    def backbone(clips):
        assert clips.shape == (1, 3, length, 224, 224)
        seen.append(clips.mean((2, 3, 4)))
        return seen[-1]

    networks.backbone = lambda name: backbone
    cases = [Case(name, video, video) for name in "ab"]
    score = Scorer(["vfid_i3d"], PROTOCOLS[protocol], networks).score(cases).scores["vfid_i3d"]
    wanted = [[reds[start:][:length].mean() / 127.5 - 1, -1, -1] for start in (0, length)] * 2
    assert score.samples == 4 and score.value == pytest.approx(0, abs=1e-6)
    assert np.allclose(torch.cat(seen[::2]), wanted, atol=0.03)
