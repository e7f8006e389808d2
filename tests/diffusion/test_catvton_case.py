"""Our loader and sampler against what CatVTON's own pipeline computed; see catvton-case/README.md."""

import numpy as np
import torch
from safetensors.torch import load_file
from small_models import CASE

from wildvidfit.engines import diffusion
from wildvidfit.models.tryon import checkpoint, pretrained
from wildvidfit.models.tryon.conditions import to_pixels
from wildvidfit_guidance import Frame

REPOSITORIES = {
    "zhengchong/CatVTON": CASE / "adapter",
    "stable-diffusion-v1-5/stable-diffusion-inpainting": CASE / "base",
    "stabilityai/sd-vae-ft-mse": CASE / "vae",
}


def test_the_reference_case_is_reproduced(monkeypatch):
    monkeypatch.setattr(pretrained, "snapshot_download", lambda name, **_: REPOSITORIES[name])
    monkeypatch.setattr(checkpoint, "hf_hub_download", lambda name, filename, **_: REPOSITORIES[name] / filename)
    case = load_file(CASE / "case.safetensors")
    settings = {"steps": 4, "eta": 0, "width": 96, "height": 128, "mae.weight": 0, "similarity.weight": 0}
    engine = diffusion.load("catvton", torch.device("cpu"), settings)
    model, calls = engine.model, []
    model.network.unet.register_forward_hook(lambda _, args, output: calls.append((*args, output.sample)))

    person, garment = model.person(case["person"], case["mask"], None), model.autoencoder.encode(case["garment"])
    (final,) = engine.sampler.sample([Frame(person[0], garment[0], torch.ones(32, 12).bool(), case["noise"][0])])
    decoded = model.autoencoder.decode(final[None, :, :16])

    assert [int(call[1]) for call in calls] == case["timesteps"].tolist()
    results = {
        "masked_person_latent": (person[:, 1:], 1e-4),
        "garment_latent": (garment, 1e-4),
        "unet_input": (calls[0][0], 1e-4),
        "unet_output": (calls[0][2], 1e-4),
        "final_latents": (final[None], 1e-3),
        "decoded": (decoded, 1e-4),
        "image": (torch.from_numpy(to_pixels(decoded)[0].astype(np.float32)), 1),
    }
    for name, (result, tolerance) in results.items():
        print(name, float((result - case[name]).abs().max()))
        torch.testing.assert_close(result, case[name].float(), atol=tolerance, rtol=0, msg=name)
    assert "non-commercial" in engine.description
