"""KeyTailor's weights and arithmetic beside bare Wan's, counted with no weights: python benchmarks/keytailor_size.py"""

from collections.abc import Callable

import torch
from diffusers import WanTransformer3DModel
from torch.utils.flop_counter import FlopCounterMode

from wildvidfit.models.keytailor.checkpoint import trained
from wildvidfit.models.keytailor.design import Design
from wildvidfit.models.keytailor.network import KeyTailorNetwork

BASES = {
    "I2V-14B": ({"in_channels": 36, "image_dim": 1280, "added_kv_proj_dim": 5120}, (1088, 816)),
    "T2V-1.3B": ({"num_attention_heads": 12, "ffn_dim": 8960, "num_layers": 30}, (640, 480)),
}
LATENT_FRAMES = 21


def teraflops(call: Callable[[], object]) -> float:
    with FlopCounterMode(display=False) as counter:
        call()
    return counter.get_total_flops() / 1e12


def measure(name: str, config: dict[str, int], size: tuple[int, int]) -> None:
    wan, cells, one = WanTransformer3DModel(**config), [side // 8 for side in size], torch.ones(1)
    details = {key: torch.empty(1, 16, *cells) for key in ("garment", "keys", "background")}
    if "image_dim" in config:
        details |= {"given": torch.empty(1, 20, 5, *cells), "image": torch.empty(1, 257, 1280)}
    noisy = torch.empty(1, wan.config.in_channels, LATENT_FRAMES, *cells)
    base, bare = (
        wan.num_parameters(),
        teraflops(lambda: wan(noisy, one, torch.empty(1, 512, 4096), details.get("image"))),
    )
    network = KeyTailorNetwork(wan, Design(), downscale=8)
    pixels = [torch.empty(1, channels, 4 * LATENT_FRAMES, *size) for channels in (3, 3, 1)]
    ours = teraflops(lambda: network(noisy[:, :16], one, network.guide(*pixels, details), details, one.long()))
    added = sum(weight.numel() for weight in trained(network).values())
    print(f"{name}: {base / 1e9:.3f}B + {added / 1e9:.4f}B trained; {bare:.0f} -> {ours:.0f} TFLOP ({ours / bare:.4f})")


if __name__ == "__main__":
    with torch.device("meta"), torch.no_grad():
        for name, (config, size) in BASES.items():
            measure(name, config, size)
