"""Committing to one route where labels take two, since the mean of two ways round a post goes through it.

Stretches of labels are admitted one by one. One that contradicts those before it is a rival, and its frames
are set aside wherever admitted frames are near. A policy thus needs no memory to keep to its route.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_rl.learners.corrections import Take
from acres_rl.sim.arrays import Flags, Floats, Integers
from acres_rl.sim.neighbours import cells_of, grid_of, has_neighbour, places_of, sums_by
from acres_rl.sim.task import TaskSpec

STRETCH_S = 12.0
# In units of the task's resolution: the cell within which labels are compared, and what is near.
CELL, NEAR = 2.0, 6.0
# A stretch is a rival if this many of its frames contradict, and this share of those that can be compared.
LEAST_FRAMES, LEAST_SHARE = 3, 0.35
# Of two routes that are labelled equally often, the one that the policy already takes stays.
LOYALTY = 0.25


class Dispute(NamedTuple):
    """A rival stretch of a take. `frame` is its first that contradicts, as `other_frame` of `other` shows."""

    take: int
    frame: int
    other: int
    other_frame: int
    frames: int
    set_aside: int


class Routing(NamedTuple):
    """`kept` has an entry for each frame of all takes, in their order."""

    kept: Flags
    disputes: list[Dispute]


class Stretch(NamedTuple):
    take: int
    frames: slice


def commit(spec: TaskSpec, takes: Sequence[Take]) -> Routing:
    places = places_of(spec, np.concatenate([take.observation for take in takes]))
    actions = np.concatenate([take.action for take in takes])
    starts = np.cumsum([0, *(len(take.action) for take in takes)])
    kept, rivals = np.ones(len(actions), bool), []
    # The reference driver has one way.
    if not len(actions) or all(take.operator is None for take in takes):
        return Routing(kept, [])
    cells, size = cells_of(places, CELL)
    admitted = Admitted(actions, cells, size)
    departure = np.square(actions - np.concatenate([take.policy_action for take in takes])).sum(axis=1)
    oddness = admitted.oddness() + LOYALTY * departure
    for stretch in _by_precedence(takes, starts, round(STRETCH_S / spec.step_s), oddness):
        if (against := admitted.offer(stretch)) is not None:
            kept[stretch.frames] = False
            rivals.append((stretch, against))
    if rivals:
        kept[~kept] = ~_is_near(places[~kept], places[kept])
    disputes = []
    for stretch, against in rivals:
        witness = admitted.first_frame[cells[against[0]]]
        other = int(np.searchsorted(starts, witness, "right")) - 1
        frame, other_frame = int(against[0] - starts[stretch.take]), int(witness - starts[other])
        set_aside = int((~kept[stretch.frames]).sum())
        disputes.append(Dispute(stretch.take, frame, other, other_frame, len(against), set_aside))
    return Routing(kept, disputes)


class Admitted:
    """The mean admitted action of each cell. Two actions contradict beyond the spread of all actions."""

    def __init__(self, actions: Floats, cells: Integers, size: int) -> None:
        self._actions, self._cells = actions, cells
        self._squared_spread = actions.var(axis=0).sum()
        self._sums, self._counts = np.zeros((size, actions.shape[1])), np.zeros(size)
        self.first_frame = np.zeros(size, int)

    def oddness(self) -> Floats:
        """Gives each action's squared distance from the mean of all that share its cell."""
        means = sums_by(self._cells, self._actions, len(self._counts)) / np.bincount(self._cells)[:, None]
        squared: Floats = np.square(self._actions - means[self._cells]).sum(axis=1)
        return squared

    def offer(self, stretch: Stretch) -> Integers | None:
        """Admits a stretch, or else gives its frames that contradict."""
        cells, actions = self._cells[stretch.frames], self._actions[stretch.frames]
        first: int = stretch.frames.start
        shared = np.flatnonzero(counts := self._counts[cells])
        means = self._sums[cells[shared]] / counts[shared, None]
        against = shared[np.square(actions[shared] - means).sum(axis=1) > self._squared_spread]
        if len(against) >= max(LEAST_FRAMES, LEAST_SHARE * len(shared)):
            return np.asarray(first + against)
        self.first_frame[cells[counts == 0]] = first + np.flatnonzero(counts == 0)
        np.add.at(self._sums, cells, actions)
        np.add.at(self._counts, cells, 1)
        return None


def _is_near(places: Floats, others: Floats) -> Flags:
    """One of `others` stands for each small cell, so that the time does not grow as their density does."""
    cells, size = cells_of(others, CELL / 4)
    samples = np.empty((size, others.shape[1]), others.dtype)
    samples[cells] = others
    near: Flags = has_neighbour(grid_of(samples), places, NEAR) > 0
    return near


def _by_precedence(takes: Sequence[Take], starts: Integers, longest: int, oddness: Floats) -> list[Stretch]:
    """People overrule the reference driver, more labels overrule fewer, and the usual overrules the odd."""
    standing = Counter[str | None]()
    stretches = []
    for index, take in enumerate(takes):
        standing[take.operator] += len(take.action) * (take.operator is not None)
        ends = np.linspace(starts[index], starts[index + 1], -(-len(take.action) // longest) + 1).astype(int)
        stretches += [Stretch(index, slice(*pair)) for pair in zip(ends.tolist(), ends[1:].tolist())]
    rank = {operator: place for place, (operator, _) in enumerate(standing.most_common())}
    return sorted(stretches, key=lambda one: (rank[takes[one.take].operator], oddness[one.frames].mean()))
