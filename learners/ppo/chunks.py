"""Sharing out chunks of a batch, with room for a pause between them."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from acres_rl.sim.workers import Workers

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

CHUNKS_BETWEEN_PAUSES = 4


def in_chunks(
    work: Callable[[Chunk], Result], chunks: Sequence[Chunk], take: Callable[[Result], None], workers: Workers
) -> Generator[None]:
    """Hands the results to `take` in order, so that what it makes of them does not depend on the workers."""
    group = CHUNKS_BETWEEN_PAUSES * workers.count
    for first in range(0, len(chunks), group):
        if first:
            yield
        for result in workers.map(work, chunks[first : first + group]):
            take(result)
