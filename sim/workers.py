"""Threads that share out work which releases the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_WORKERS = 8


def even_slices(total: int, parts: int) -> list[slice]:
    return [slice(total * part // parts, total * (part + 1) // parts) for part in range(parts)]


class Workers:
    """The calling thread is one of the workers, so a single worker costs nothing."""

    def __init__(self, count: int = 0, sharers: int = 1) -> None:
        """Without a count, it takes its share of the cores."""
        self.count = count or min(max(len(os.sched_getaffinity(0)) // sharers, 1), MAX_DEFAULT_WORKERS)
        self._pool = ThreadPoolExecutor(max(self.count - 1, 1), "acres-worker")

    def slices(self, total: int, smallest: int = 1) -> list[slice]:
        """Cuts `total` items into a slice for each worker, or fewer if one would fall under `smallest`."""
        return even_slices(total, max(1, min(self.count, total // smallest)))

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        def work(share: slice) -> list[Result]:
            return [function(item) for item in items[share]]

        own, *others = self.slices(len(items))
        futures = [self._pool.submit(work, share) for share in others]
        try:
            results = work(own)
        finally:
            # After an error, the caller may restore what the others would still be changing.
            for future in futures:
                future.exception()
        for future in futures:
            results += future.result()
        return results
