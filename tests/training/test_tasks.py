"""Each recipe, shrunk, from files to a model that loads."""

import shutil

import numpy as np
import pair_files
import pytest
import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from pair_files import person, put
from safetensors.torch import load_file
from small_models import UNET, make_crops, make_garment, write_checkpoint

from wildvidfit.engines import diffusion
from wildvidfit.errors import WildVidFitError
from wildvidfit.models.tryon.checkpoint import Checkpoint
from wildvidfit.models.tryon.conditions import image_tensor, mask_tensor
from wildvidfit.models.tryon.pretrained import load_autoencoder
from wildvidfit.training.loop import train
from wildvidfit.training.recipes import load_recipe, shipped_recipes
from wildvidfit.training.tasks.emasc import restored

pytestmark = pytest.mark.usefixtures("drawn_networks")
QUICK = "steps=2 batch_size=2 accumulation=1 warmup_steps=0 workers=0 precision=fp32 device=cpu"
PAIRS = f"{QUICK} width=48 height=64"
NO_GUIDANCE = {"mae.weight": 0, "similarity.weight": 0, "steps": 2}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for kind in ("wildvidfit", "catvton"):
        write_checkpoint(folder / kind, kind)
    UNet2DConditionModel(**UNET).save_pretrained(folder / "base/unet")
    return folder


@pytest.fixture
def data(tmp_path):
    return pair_files.viton_hd(tmp_path / "viton")


@pytest.fixture
def parts(models):
    own = models / "wildvidfit"
    return [f"autoencoder={own / 'vae'}", f"garment_encoder={own / 'dino'}", "garment_size=28", "sampling.steps=1"]


@pytest.fixture
def run(tmp_path, data):
    def run(config, quick, *words, name="run", data=(data,)):
        train(*load_recipe(config, [*quick.split(), *words]), data, tmp_path / name)
        return tmp_path / name

    return run


def dresses(folder):
    engine = diffusion.load(str(folder), torch.device("cpu"), NO_GUIDANCE)
    patches = list(engine.render(make_crops(2), [make_garment()]))
    return engine.crop_size == (48, 64) and len(patches) == 2 and patches[0].alpha.any()


def test_the_paper_recipe_has_the_papers_values():
    settings = load_recipe("paper", [])[1]
    assert (settings.steps, settings.batch_size, settings.learning_rate) == (100_000, 16, 5e-5)
    assert (settings.height, settings.width, settings.freeze_encoder) == (512, 384, True)
    assert settings.garment_dropout > 0


@pytest.mark.parametrize("name", shipped_recipes())
def test_every_recipe_loads(name):
    assert load_recipe(name, ["steps=7"])[1].steps == 7


def test_the_paper_recipe_trains_the_decoder_and_leaves_the_encoder(run, models, parts):
    folder = run("paper", PAIRS, *parts, f"base={models / 'base'}", "gradient_checkpointing=true", "steps=3")
    before = load_file(models / "base/unet/diffusion_pytorch_model.safetensors")
    after = load_file(folder / "network/diffusion_pytorch_model.safetensors")
    changed = {key.split(".")[0] for key, value in before.items() if not torch.equal(value, after[f"unet.{key}"])}
    assert changed == {"up_blocks", "conv_norm_out", "conv_out"}
    for branch, start in (("condition.blocks.0", "down_blocks.0"), ("condition.blocks.3", "down_blocks.3")):
        assert not torch.equal(after[f"{branch}.resnets.0.conv1.weight"], before[f"{start}.resnets.0.conv1.weight"])
    assert dresses(folder)


@pytest.mark.parametrize("variants", [0, 2])
def test_a_try_on_run_resumes_bit_for_bit(run, parts, variants, tmp_path):
    words = [*parts, f"variants={variants}", "schedule=constant", "unet.block_out_channels=[16,16,16,16]"]
    run("small", PAIRS, *words, "steps=1", name="resumed")
    resumed, whole = (run("small", PAIRS, *words, name=name) for name in ("resumed", "whole"))
    for file in ("network/diffusion_pytorch_model.safetensors", "training/state.safetensors"):
        torch.testing.assert_close(load_file(resumed / file), load_file(whole / file), rtol=0, atol=0)


def test_a_lora_changes_only_self_attention_and_only_by_its_rank(run, models):
    folder = run("catvton_lora", PAIRS, f"model={models / 'catvton'}", "rank=2", "learning_rate=0.01")
    before, after = (load_file(place / "attention/model.safetensors") for place in (models / "catvton", folder))
    assert before.keys() == after.keys()
    for key, value in before.items():
        change = after[key] - value
        assert torch.linalg.matrix_rank(change, atol=1e-5) in (1, 2) if change.ndim == 2 else not change.any()
    assert dresses(folder)


def test_emasc_lowers_the_error_outside_the_mask(run, models):
    folder = run("emasc", PAIRS, f"model={models / 'wildvidfit'}", "steps=25", "learning_rate=0.01")
    autoencoder = Checkpoint.open(folder).load().autoencoder
    images, masks = image_tensor([person(scene=0)[::4, ::4]]), mask_tensor([pair_files.PARTS[::4, ::4] == 3])
    results = restored(autoencoder, images, masks), autoencoder.decode(autoencoder.encode(images))
    with_skips, plain = (((result - images).abs() * (1 - masks)).mean() for result in results)
    assert with_skips < 0.7 * plain
    assert dresses(folder)


def test_the_autoencoder_learns_from_its_teacher_and_skips_label_maps(run, tmp_path):
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
    torch.manual_seed(0)
    AutoencoderKL(block_out_channels=[4] * 4, norm_num_groups=2, **blocks).save_pretrained(tmp_path / "teacher")
    put(tmp_path / "photos/a.png", pair_files.PARTS)
    words = [
        f"teacher={tmp_path / 'teacher'}",
        "pictures=3",
        "picture_size=32",
        "crop_size=32",
        "channels=8",
        "steps=40",
    ]
    with pytest.raises(WildVidFitError, match="no colour photos"):
        run("autoencoder", QUICK, *words, data=[tmp_path / "photos"])
    put(tmp_path / "photos/a.jpg", person())
    folder = run("autoencoder", QUICK, *words, "batch_size=3", "learning_rate=0.005", data=[tmp_path / "photos"])
    losses = load_file(folder / "training/state.safetensors")["losses"]
    assert losses[-10:].mean() < 0.85 * losses[0]
    assert load_autoencoder(folder).encode(image_tensor([person()])).shape == (1, 4, 32, 24)


def test_sets_train_jointly_by_their_weights_and_the_garment_is_dropped_at_its_rate(data, tmp_path, parts):
    task_type, settings = load_recipe("small", [*PAIRS.split(), *parts, "variants=1", "weights=[1,4]"])
    (tmp_path / "cache").mkdir()
    task = task_type(settings, [pair_files.tiktok(tmp_path / "tiktok"), data], tmp_path / "cache")
    task.build()
    random = np.random.default_rng(0)
    drawn = [task.samples[task.weighted(0, random)].is_worn for _ in range(1000)]
    assert np.mean(drawn) == pytest.approx(0.2, abs=0.04)
    assert np.mean([task.sample(0, random)["keep"] for _ in range(400)]) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train/image/01_00.jpg", None),
        ("train/cloth/02_00.jpg", None),
        ("train/cloth/01_00.jpg", "cut"),
        ("train/image-parse-v3/01_00.png", "cut"),
        ("train/openpose_json/01_00_keypoints.json", "cut"),
        ("train_pairs.txt", None),
    ],
)
def test_a_missing_or_broken_file_is_named_before_any_model_loads(run, data, name, content):
    whole = (data / name).read_bytes()
    (data / name).write_bytes(whole[: len(whole) * 3 // 4]) if content else (data / name).unlink()
    with pytest.raises(WildVidFitError, match=name.rpartition("/")[2]):
        run("paper", PAIRS, "base=/no/such/model", "garment_encoder=/no/such/model")


def test_raw_photos_are_sent_to_prepare(run, data):
    shutil.rmtree(data)
    put(data / "a.jpg", person())
    with pytest.raises(WildVidFitError, match="wildvidfit-prepare --input"):
        run("paper", PAIRS)


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.replace("  ", "\t").encode(),
        lambda text: text.upper().encode(),
    ],
)
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "mine.yaml").write_bytes(
        form("extends: small\nlearning_rate: 5e-5\nschedule: constant\naugment:\n  flip: 0\n")
    )
    expected = load_recipe("small", ["learning_rate=0.00005", "schedule=constant", "augment.flip=0"])
    assert load_recipe(str(tmp_path / "mine.yaml"), []) == expected


@pytest.mark.parametrize(
    ("config", "word", "message"),
    [
        ("papre", "steps=1", "The recipes are: .*paper"),
        ("paper", "stpes=1", "Did you mean 'steps'"),
        ("paper", "steps=many", "Setting 'steps'"),
        ("paper", "steps=0", "'steps' must be 1 or more"),
        ("paper", "width=100", "multiple of 8"),
        ("paper", "weights=[1,2]", "for each --data"),
        ("paper", "task=os", "'task' must be one of"),
        ("emasc", "steps=1", "'model' must be"),
    ],
)
def test_a_bad_setting_is_named(run, config, word, message):
    with pytest.raises(WildVidFitError, match=message):
        run(config, "device=cpu", word)
