import weakref

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from wildvidfit_guidance import co_denoise


def whole_clip(latents, extras, advance, steps, window, stride):
    """Eq. 7 as written: every window of one step, then the mean, then the next step."""
    for step in range(steps):
        total, votes = torch.zeros_like(latents), torch.zeros_like(latents)
        for start in range(0, len(latents), stride):
            span = slice(start, start + window)
            total[span] += advance(step, start, latents[span], extras[span])
            votes[span] += 1
            if start + window >= len(latents):
                break
        latents = total / votes
    return latents


def mixing(step, start, latents, extras):
    """Depends on every argument, and on every frame of the window."""
    return torch.sin(latents + latents.cumsum(0).flip(0) / 9 + torch.tensor(extras)[:, None] + step + start)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(1, 9), st.data())
def test_the_wavefront_is_whole_clip_co_denoising_for_any_window(length, window, data):
    stride = data.draw(st.integers(1, window))
    latents, extras = torch.randn(length, 3, dtype=torch.float64), list(range(length))
    swept = torch.stack(list(co_denoise(zip(latents, extras, strict=True), mixing, 3, window, stride)))
    torch.testing.assert_close(swept, whole_clip(latents, extras, mixing, 3, window, stride))


def test_no_frames_give_no_frames():
    assert list(co_denoise([], mixing, 3, 16, 8)) == []


def test_a_stride_that_would_skip_frames_is_refused():
    with pytest.raises(ValueError, match="stride"):
        list(co_denoise([], mixing, 3, 4, 5))


def test_frames_stream_out_and_are_let_go():
    def most_held(length):
        alive, most = weakref.WeakSet(), 0

        def frames():
            for _ in range(length):
                alive.add(extra := torch.zeros(1))
                yield torch.zeros(1), extra

        for _ in co_denoise(frames(), lambda step, start, latents, extras: latents, 30, 16, 8):
            most = max(most, len(alive))
        return most

    assert most_held(3000) <= 1.2 * most_held(300) < 30 * 16
