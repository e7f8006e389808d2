import json
import shutil

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from small_models import CASE, write_checkpoint

from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon import pretrained
from wildvidfit.models.tryon.catvton import CatVton
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.models.tryon.pretrained import load_base_unet


@pytest.fixture(autouse=True)
def offline_hub(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def folder(small_checkpoints, tmp_path):
    return shutil.copytree(small_checkpoints["wildvidfit"], tmp_path / "модель 1")


@pytest.mark.parametrize("kind", ["wildvidfit", "catvton"])
def test_what_is_saved_is_loaded(kind, tmp_path):
    saved = write_checkpoint(tmp_path, kind).state_dict()
    torch.testing.assert_close(Checkpoint.open(tmp_path).load().state_dict(), saved, atol=0, rtol=0)
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_a_fine_tuned_catvton_folder_has_its_own_attention_in_the_published_form(small_checkpoints, tmp_path):
    folder = shutil.copytree(small_checkpoints["catvton"], tmp_path / "tuned")
    published = CASE / "adapter/mix-48k-1024/attention/model.safetensors"
    network = CatVton(load_base_unet(CASE / "base"))
    network.load_attention(published)
    network.save_attention(folder / "attention/model.safetensors")
    torch.testing.assert_close(load_file(folder / "attention/model.safetensors"), load_file(published))
    torch.testing.assert_close(Checkpoint.open(folder).load().network.state_dict(), network.state_dict())


def test_a_hub_id_loads_like_a_folder(folder, tmp_path):
    repository, commit = tmp_path / "hub" / "models--shop--tryon", "a" * 40
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    expected = Checkpoint.open(folder).load().state_dict()
    torch.testing.assert_close(Checkpoint.open("shop/tryon").load().state_dict(), expected)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("catvtn", "no model 'catvtn'. Give auto, drape, mini, catvton"),
        ("runs/smal", "no model folder 'runs/smal'"),
        ("runs", "'runs' has no model_index.json"),
        ("shop/absent", "Cannot get the model 'shop/absent'"),
        ("my runs/a b", "no model folder 'my runs/a b'"),
    ],
)
def test_a_wrong_name_says_what_to_do(name, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(WildVidFitError, match=advice):
        Checkpoint.open(name)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"kind": "other"}, "the kind is 'other'"),
        ({"kind": "catvton"}, "names no base"),
        ({"edge_map": False}, "gives 16 channels"),
        ({"autoencodr": "vae"}, "Did you mean 'autoencoder'"),
    ],
)
def test_a_wrong_manifest_is_named(folder, change, cause):
    file = folder / "model_index.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(WildVidFitError, match=rf"model_index\.json.*{cause}"):
        Checkpoint.open(folder).load()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_edited_on_windows_reads_the_same(folder, encoding):
    file, expected = folder / "model_index.json", Checkpoint.open(folder)
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert Checkpoint.open(folder) == expected


@pytest.mark.parametrize("fault", ["cut short", "a key is missing", "gone"])
@pytest.mark.parametrize(
    ("kind", "part"), [("wildvidfit", "network"), ("wildvidfit", "dino"), ("catvton", "attention")]
)
def test_damaged_weights_are_named_and_never_filled_in(small_checkpoints, tmp_path, kind, part, fault):
    folder = shutil.copytree(small_checkpoints[kind], tmp_path / "copy")
    (file,) = (folder / part).glob("*.safetensors")
    original = small_checkpoints[kind] / part / file.name
    file.unlink()
    if fault == "cut short":
        file.write_bytes(original.read_bytes()[:-100])
    elif fault == "a key is missing":
        save_file(dict(list(load_file(original).items())[1:]), file, {"format": "pt"})
    with pytest.raises(WildVidFitError, match=f"copy.{part}"):
        Checkpoint.open(folder).load()


def test_a_cache_that_lacks_the_wanted_files_is_completed_from_the_hub(monkeypatch, tmp_path):
    def snapshot(_name, allow_patterns, local_files_only):
        return tmp_path if local_files_only else CASE / "base"

    monkeypatch.setattr(pretrained, "snapshot_download", snapshot)
    assert load_base_unet("some/base").config.in_channels == 9
