"""Sizing batches to a GPU's free memory."""

from collections.abc import Callable

import torch

USABLE = 0.7  # of free memory; the allocator's blocks do not pack perfectly


def frames_that_fit(trial: Callable[[], object], frames: int, device: torch.device) -> int:
    """How many frames the network can take at once, judged by the memory that a `trial` on `frames` takes."""
    torch.cuda.reset_peak_memory_stats(device)
    held = torch.cuda.memory_allocated(device)
    trial()
    each = max(torch.cuda.max_memory_allocated(device) - held, 1) / frames
    free = torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - held
    return int(USABLE * free / each)
