"""All the takes that a run has, and which of them its policy was last fitted to."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from acres_rl.learners.corrections import Take
from acres_rl.learners.learner import State

Operator = str | None


class Stock:
    """The reference driver's takes are kept here. People's, even if simulated, come from the store."""

    def __init__(self) -> None:
        self.reference: list[Take] = []
        self.people: list[Take] = []
        self._demonstrations: list[str] = []
        self._fitted: dict[tuple[Operator, str], int] = {}

    def add(self, takes: Sequence[Take], demonstrations: bool) -> None:
        self.reference += [take for take in takes if take.operator is None]
        self.people = [*self.people, *(take for take in takes if take.operator is not None)]
        self._demonstrations = [*self._demonstrations, *(take.key for take in takes if demonstrations)]

    @property
    def has_demonstrations(self) -> bool:
        return bool(self._demonstrations)

    def changes(self) -> Counter[Operator]:
        """Counts each operator's frames that have come or gone since the last fit."""
        changed, sizes = Counter[Operator](), self._sizes()
        for name in sizes | self._fitted:
            changed[name[0]] += abs(sizes.get(name, 0) - self._fitted.get(name, 0))
        return +changed

    def hand_out(self, keep: str) -> list[Take]:
        """Gives the takes to fit, by `dagger.keep`."""
        earlier, self._fitted = {key for _, key in self._fitted}, self._sizes()
        spared = {"all": earlier, "demonstrations_and_newest": set(self._demonstrations), "newest": set()}[
            keep
        ]
        return [take for take in self._takes() if take.key in spared or take.key not in earlier]

    def labelled_frames(self) -> int:
        """Leaves the demonstrations out."""
        shown = set(self._demonstrations)
        return sum(frames for (_, key), frames in self._fitted.items() if key not in shown)

    def people_frames(self) -> int:
        return sum(frames for (operator, _), frames in self._fitted.items() if operator is not None)

    def state(self) -> State:
        """Shares the takes' memory, which nothing changes."""
        reference = {
            take.key: (torch.from_numpy(take.observation), torch.from_numpy(take.action))
            for take in self.reference
        }
        return {"reference": reference, "demonstrations": self._demonstrations, "fitted": self._fitted}

    def restore(self, state: State, fitted: bool = True) -> None:
        self.reference, self._demonstrations = reference_takes(state), state["demonstrations"]
        self._fitted = state["fitted"] if fitted else {}

    def _takes(self) -> list[Take]:
        return list({take.key: take for take in (*self.reference, *self.people)}.values())

    def _sizes(self) -> dict[tuple[Operator, str], int]:
        return {(take.operator, take.key): len(take.action) for take in self._takes()}


def reference_takes(state: State) -> list[Take]:
    """What the policy would have done is not kept for these: the reference driver is never late."""
    return [
        Take(key, None, False, seen.numpy(), action.numpy(), action.numpy(), np.zeros(len(action), np.int16))
        for key, (seen, action) in state["reference"].items()
    ]
