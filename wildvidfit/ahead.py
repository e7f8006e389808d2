"""Overlap one stage of work with the next, in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item], depth: int) -> Generator[Item, None, None]:
    """Yield `items` in order, while a worker thread makes up to `depth` more of them.

    An error in making an item is raised where that item would have come. Closing the result
    waits for the item in hand, then closes `items` if it is a generator. PyTorch's grad and
    autocast modes are per thread: `items` must set its own.
    """
    source = iter(items)

    def take() -> list[Item]:
        return list(islice(source, 1))

    worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="ahead")
    try:
        coming = deque(worker.submit(take) for _ in range(depth))
        while taken := coming.popleft().result():
            coming.append(worker.submit(take))
            yield taken.pop()
    finally:
        worker.shutdown(cancel_futures=True)
        if isinstance(source, Generator):
            source.close()


@contextmanager
def behind(consume: Callable[[Item], None], depth: int) -> Iterator[Callable[[Item], None]]:
    """A function that hands items to `consume` on a worker thread, in order, and waits once `depth` are pending.

    An error in `consume` is raised by a later call, or at the exit, which waits for the rest.
    """
    pending: deque[Future[None]] = deque()

    def hand_over(item: Item) -> None:
        pending.append(worker.submit(consume, item))
        if len(pending) > depth:
            pending.popleft().result()

    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="behind") as worker:
        yield hand_over
        for task in pending:
            task.result()
