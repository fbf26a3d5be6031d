"""The residual law: a policy's action, added to the reference driver's."""

from typing import NamedTuple

import numpy as np

from acres_rl.protocol.settings.drivers import ResidualSettings
from acres_rl.sim.arrays import Flags, Floats
from acres_rl.sim.task import TaskSpec


class ActionLaw(NamedTuple):
    """`reference` is where the observation holds the reference driver's action. A flat policy has none."""

    reference: slice | None = None
    gain: float = 1.0

    @classmethod
    def of(cls, spec: TaskSpec, settings: ResidualSettings) -> "ActionLaw":
        return cls(spec.columns("reference"), settings.alpha * settings.scale) if settings.enabled else cls()

    def command(self, observation: Floats, action: Floats) -> Floats:
        if self.reference is None:
            return action
        command: Floats = (observation[:, self.reference] + np.float32(self.gain) * action).clip(-1, 1)
        return command

    def action(self, observation: Floats, command: Floats) -> tuple[Floats, Flags]:
        """Gives the actions that come nearest to commands, and which of the commands are out of reach."""
        if self.reference is None:
            return command, np.zeros(len(command), bool)
        wanted = (command - observation[:, self.reference]) / np.float32(self.gain)
        return wanted.clip(-1, 1), np.abs(wanted).max(axis=1) > 1
