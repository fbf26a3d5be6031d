"""How a policy's action becomes a command: by itself, or added to the reference driver's."""

from collections.abc import Mapping
from typing import NamedTuple, SupportsFloat

import numpy as np

from acres_rl.protocol.settings.drivers import ResidualSettings
from acres_rl.sim.arrays import Flags, Floats
from acres_rl.sim.task import TaskSpec

# The normaliser takes a sample every eighth step, so this is about two hours of driving.
FAMILIAR_SAMPLES = 10_000


class ActionLaw(NamedTuple):
    """`reference` is where the observation holds the reference driver's action. A flat policy has none.

    The residual is left out where the input at `unfamiliar` is set.
    """

    reference: slice | None = None
    gain: float = 1.0
    unfamiliar: slice | None = None

    @classmethod
    def of(cls, spec: TaskSpec, settings: ResidualSettings, overreach: float = 1.0) -> "ActionLaw":
        if settings.enabled:
            return cls(spec.columns("reference"), settings.alpha * settings.scale)
        return cls(gain=overreach)

    @classmethod
    def of_trained(
        cls, spec: TaskSpec, settings: ResidualSettings, weights: Mapping[str, SupportsFloat]
    ) -> "ActionLaw":
        """A residual that has hardly trained near mapped obstacles leaves those to the reference driver."""
        law = cls.of(spec, settings, float(weights["overreach"]))
        if law.reference and float(weights["obstacle_samples"]) < FAMILIAR_SAMPLES:
            return law._replace(unfamiliar=spec.columns("obstacle"))
        return law

    def command(self, observation: Floats, action: Floats) -> Floats:
        if self.unfamiliar:
            action = action * (1 - observation[:, self.unfamiliar])
        command: Floats = (self._base(observation) + np.float32(self.gain) * action).clip(-1, 1)
        return command

    def action(self, observation: Floats, command: Floats) -> tuple[Floats, Flags]:
        """Gives the actions that come nearest to commands, and which of the commands are out of reach."""
        wanted = (command - self._base(observation)) / np.float32(self.gain)
        return wanted.clip(-1, 1), np.abs(wanted).max(axis=1) > 1

    def _base(self, observation: Floats) -> Floats | float:
        return observation[:, self.reference] if self.reference else 0.0
