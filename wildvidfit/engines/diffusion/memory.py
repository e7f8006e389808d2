"""Running out of memory, said so that the user can mend it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from wildvidfit.errors import WildVidFitError

# Only CUDA has an exception class for it. The CPU's and Apple's allocators say these.
_SIGNS = ("DefaultCPUAllocator", "out of memory")


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error) for sign in _SIGNS):
            raise WildVidFitError(f"Out of memory. {advice}") from error
        raise
