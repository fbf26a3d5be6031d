"""Turning a trained policy into one that runs in numpy, and checking that the two agree."""

import io
from typing import NamedTuple

import numpy as np

from acres_rl.learners import encoders, normalisers
from acres_rl.learners.kinds import driver_for
from acres_rl.learners.learner import State
from acres_rl.protocol.errors import AcresError, bad_input
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import stepping
from acres_rl.sim.arrays import Floats
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.task import Driver, Simulator, TaskSpec
from acres_rl.vehicle.policy import TOLERANCE, Header, NumpyPolicy, Sample

CHECKED_STATES, STORED_STATES = 10_000, 200


class Export(NamedTuple):
    content: bytes
    max_action_error: float
    sample: Sample


def exported(
    header: Header, policy: State, simulator: Simulator, farm: Farm | None, states: int = CHECKED_STATES
) -> Export:
    """The check reads the very bytes that are to be saved, on states that the policy itself drives into."""
    weights = _weights(header.config, policy, simulator.spec)
    sample = _recorded(simulator, driver_for(simulator.spec, header.config, policy), states)
    stored = Sample(*(column[:: max(states // STORED_STATES, 1)] for column in sample))
    content = NumpyPolicy(header, weights, farm).to_bytes(stored)
    if not (error := NumpyPolicy.load(io.BytesIO(content)).error_on(sample)) <= TOLERANCE:
        raise AcresError("failed", f"The export's actions are off by {error:.2g}, so it was not saved.")
    return Export(content, error, sample)


def _weights(config: Config, policy: State, spec: TaskSpec) -> dict[str, Floats]:
    """Leaves the critic out, with the inputs that it alone reads."""
    if "normaliser.mean" not in policy:
        return {name: values.numpy() for name, values in policy.items()}
    columns = spec.read_by("both") if config.learner == "ppo" else list(range(spec.observation_size))
    for group in spec.observation:
        if not group.measured and spec.columns(group.name).start in columns:
            setting = "soil_water" if group.name == "soil_water" else "privileged_critic"
            raise bad_input(
                f"The policy reads `{group.name}`, which no vehicle can measure. "
                f"Train one with observation.{setting}=false."
            )
    weights = {
        name: values
        for name, values in policy.items()
        if name.startswith(("actor.", "encoder.", "obstacle_samples", "overreach"))
    }
    weights["mean"] = policy["normaliser.mean"][: len(columns)].float()
    weights["scale"] = normalisers.scale_of(policy["normaliser.variance"][: len(columns)])
    constants = {"clip": normalisers.CLIP, "nearness_m": encoders.NEARNESS_M}
    return {
        **{name: values.numpy() for name, values in weights.items()},
        **{name: np.array(value, np.float32) for name, value in constants.items()},
        "columns": np.array(columns),
    }


def _recorded(simulator: Simulator, driver: Driver, states: int) -> Sample:
    stepping.begin(simulator)
    steps = []
    for _ in range(0, states, len(simulator.state)):
        steps.append((simulator.observation.copy(), actions := driver.act(simulator.observation)))
        stepping.advance(simulator, actions)
    return Sample(*(np.concatenate(column)[:states] for column in zip(*steps)))
