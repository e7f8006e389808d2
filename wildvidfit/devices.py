"""Choosing where, and at what precision, networks run."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from wildvidfit.errors import WildVidFitError


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for "auto" the first of CUDA, MPS and the CPU that is present."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    if name == "auto":
        return torch.device(present[0])
    kind, _, index = name.partition(":")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        raise WildVidFitError(f"There is no device '{name}' here. Choose from: auto, {', '.join(present)}.")
    return torch.device(name)


@contextmanager
def one_core_spared() -> Iterator[None]:
    """Torch's threads wait for one another at every layer, so sharing a core with other work slows them all."""
    threads = torch.get_num_threads()
    # In fp32 the network is most of the work: of only two cores, the spared one would stand idle.
    needs_both = threads == 2 and fast_dtype(torch.device("cpu")) is torch.float32
    torch.set_num_threads(threads if needs_both else max(threads - 1, 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, and a long job's threads come and go."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has instructions for it; emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32
