"""Counted arithmetic of each preset, over the whole job: python benchmarks/diffusion_flops.py [KEY=VALUE,...]...

The real engine dresses the demo clip at 512x384. Its networks are full-size, on the meta device: each distinct call is
counted once with torch.utils.flop_counter's formulas, and answers with zeros. The analysis is counted as it runs.
Each argument adds a row of settings for the paper's network.
"""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from full_size import full_size_engine
from recorded import frames_of, record
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.flop_counter import flop_registry
from transformers import CLIPVisionConfig, CLIPVisionModel

from wildvidfit import demo
from wildvidfit.engines.diffusion.denoiser import ConditionOnce
from wildvidfit.engines.diffusion.engine import DiffusionEngine
from wildvidfit.settings import parse_overrides
from wildvidfit_guidance import Frame, Guidance

META, FRAMES = torch.device("meta"), 48
STAGES = ("analysis", "encoding", "denoising", "guidance", "decoding")
PRESETS = {quality: {"quality": quality} for quality in ("paper", "balanced", "fast")}
FRAME_BY_FRAME = {"attention": "none", "stride": 16, "mae.weight": 0, "similarity.weight": 0}


class Count(TorchDispatchMode):
    """FlopCounterMode less its tracking of modules, which cannot follow `autograd.grad`."""

    total = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.is_inference_mode_enabled() and func._overloadpacket not in flop_registry:
            with self:  # in that mode, layers arrive whole
                if (output := func.decompose(*args, **kwargs or {})) is not NotImplemented:
                    return output
        output = func(*args, **kwargs or {})
        if formula := flop_registry.get(func._overloadpacket):
            self.total += formula(*args, **kwargs or {}, out_val=output)
        return output


def _emptied(value: Any) -> Any:
    if isinstance(value, Frame):
        return replace(value, condition=value.condition.to(META), context=value.context.to(META))
    return value.to(META) if isinstance(value, Tensor) else value


def _zeros(value: Any) -> Any:
    return torch.zeros(value.shape, dtype=value.dtype) if isinstance(value, Tensor) else value


class Tally:
    def __init__(self) -> None:
        self.flops: Counter[str] = Counter()
        self._known: dict[Hashable, tuple[int, Any]] = {}
        self._counting = False

    def of(self, stage: str, function: Callable[..., Any], key: Callable[..., Hashable] = lambda *_: None) -> Any:
        """The function, counted. Calls with the same shapes and the same `key` cost the same."""

        def counted(*args: Any) -> Any:
            if self._counting:
                return function(*args)
            shapes = [leaf.shape for leaf in tree_leaves(args) if isinstance(leaf, Tensor)]
            if (call := (stage, function.__qualname__, key(*args), *shapes)) not in self._known:
                with patch.object(self, "_counting", True), Count() as count:
                    output = function(*tree_map(_emptied, args))
                self._known[call] = count.total, output
            flops, output = self._known[call]
            self.flops[stage] += flops
            return tree_map(_zeros, output)

        return counted


@contextmanager
def _tallied(engine: DiffusionEngine, tally: Tally, checker: Any) -> Iterator[None]:
    model, sampler, settings = engine.model, engine.sampler, engine.settings

    def kind_of_step(step: int, _latents: Tensor, _frames: Any, anchors: int, _place: int = 0) -> Hashable:
        # A step that reuses features is first met just after the step that keeps them, so both really run.
        reuse = settings.deep_every, step % settings.deep_every > 0
        return settings.attention, settings.cache_condition, anchors, sampler._scale(step) != 1, reuse

    if settings.deep_every > 1 and settings.cfg_share < 1:
        raise SystemExit("With both deep_every and cfg_share, steps that look alike differ in cost. Count them apart.")
    guidance = settings.guidance.decoder, settings.similarity.model, settings.mae.weight, settings.similarity.weight
    counted: list[tuple[Any, ...]] = [
        (model, "garment", "encoding"),
        (model.autoencoder, "encode", "encoding"),
        (model.autoencoder, "decode_with_skips", "decoding"),
        (sampler, "_predict", "denoising", kind_of_step),
        (Guidance, "_slopes", "guidance", lambda *_: guidance),
    ]
    if isinstance(sampler.denoiser, ConditionOnce):
        counted.append((model.network.condition, "forward", "denoising"))
    check = tally.of("decoding", checker.forward)
    with ExitStack() as changes:
        for owner, name, stage, *key in counted:
            changes.enter_context(patch.object(owner, name, tally.of(stage, getattr(owner, name), *key)))
        safety = SimpleNamespace(check=lambda image: check(torch.zeros(1, 3, 224, 224)))
        changes.enter_context(patch.object(engine._weights, "safety", safety))
        yield


def count(kinds: Sequence[str] = ("wildvidfit", "catvton"), more: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """For each kind of network and each row, the TFLOP a frame of each stage."""
    # A count sees only its own thread, and has no formula for the CPU's fused attention.
    on_this_thread = patch("wildvidfit.analysis.track.ahead", lambda items, depth: (item for item in items))
    with on_this_thread, sdpa_kernel(SDPBackend.MATH), Count() as analysis:
        crops, garment = record(frames_of(demo.CLIP, 0, FRAMES), demo.GARMENT, (384, 512))
    with META:
        checker = CLIPVisionModel(
            CLIPVisionConfig(
                hidden_size=1024, intermediate_size=4096, num_hidden_layers=24, num_attention_heads=16, patch_size=14
            )
        )
    found: dict[str, dict[str, Any]] = {kind: {} for kind in kinds}
    for kind in kinds:
        whole, tally = full_size_engine(kind, META), Tally()
        extra = {row: parse_overrides(row.split(",")) for row in more if kind == kinds[0]}
        for row, settings in {**PRESETS, "frame by frame": FRAME_BY_FRAME, **extra}.items():
            tally.flops = Counter(analysis=analysis.total)
            with _tallied(engine := whole.configured(settings), tally, checker):
                frames = sum(1 for _ in engine.render(crops, [garment]))
            found[kind][row] = {stage: tally.flops[stage] / frames / 1e12 for stage in STAGES}
    return found


def main(*more: str) -> None:
    for kind, rows in count(more=more).items():
        print(f"\n{kind}, TFLOP a frame: {', '.join(STAGES)}; in all; against paper")
        for row, stages in rows.items():
            total, cells = sum(stages.values()), "".join(f"{value:9.2f}" for value in stages.values())
            print(f"{row:16}{cells}{total:9.1f}   1/{sum(rows['paper'].values()) / total:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
