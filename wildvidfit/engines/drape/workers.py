"""Dressing crops in other processes. Threads would only queue for Python's lock, between a thousand small steps."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from threading import Thread
from typing import Any, TypeVar

import cv2
from loky import BrokenProcessPool, ProcessPoolExecutor

from wildvidfit.errors import WildVidFitError

Result = TypeVar("Result")
# glibc would hand each frame's arrays back to the system, and then fault their pages in again.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "MALLOC_TOP_PAD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
_work: Callable[..., Any]


def _leave_with(parent: int) -> None:
    """A command that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _start(work: Callable[..., Any], parent: int) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    cv2.setNumThreads(1)
    Thread(target=_leave_with, args=[parent], daemon=True).start()


def _run(*arguments: Any) -> Any:
    return _work(*arguments)


def shared_out(work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], workers: int) -> Iterator[Result]:
    """`work` on each job's arguments, in order. `work` is sent to each process once, with all that it holds."""
    pending = deque[Future[Result]]()
    # Unlike multiprocessing's, these processes do not run the user's script again.
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(work, os.getpid()), env=ENVIRONMENT)
    try:
        with pool:
            pool.submit(int)  # they start while the first job is made
            for job in jobs:
                pending.append(pool.submit(_run, *job))
                if len(pending) > workers + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise WildVidFitError("A worker process was killed, perhaps for want of memory. Run the job again.") from error
