"""From takes to a policy: late labels are shifted, rival routes are set aside, and the rest is fitted."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from acres_rl.learners.corrections import Take
from acres_rl.learners.dagger import lag, routes
from acres_rl.learners.dagger.network import MixtureNetwork, NetworkDriver, fit_network
from acres_rl.learners.learner import State
from acres_rl.learners.snapshots import frozen
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.arrays import Floats
from acres_rl.sim.table import Table, TableDriver, table_of
from acres_rl.sim.task import Driver, TaskSpec

# A network draws people's labels up to this much more often than others, until they are half of a batch.
MOST_EMPHASIS = 10.0


class Labelled(NamedTuple):
    observation: Floats
    action: Floats
    weight: Floats
    set_aside: int


def labelled_frames(spec: TaskSpec, config: Config, takes: Sequence[Take]) -> Labelled:
    if not takes:
        shapes = ((0, spec.observation_size), (0, len(spec.actions)), (0,))
        observation, action, weight = (np.zeros(shape, np.float32) for shape in shapes)
        return Labelled(observation, action, weight, 0)
    takes = lag.on_time(takes, spec.step_s) if config.dagger.correct_lag else takes
    kept = routes.commit(spec, takes).kept if config.dagger.commit else slice(None)
    observation = np.concatenate([take.observation for take in takes])[kept]
    action = np.concatenate([take.action for take in takes])
    by_person = np.repeat(
        [take.operator is not None for take in takes], [len(take.action) for take in takes]
    )[kept]
    emphasis = np.clip((~by_person).sum() / max(by_person.sum(), 1), 1, MOST_EMPHASIS)
    return Labelled(
        observation, action[kept], np.where(by_person, emphasis, 1.0), len(action) - len(by_person)
    )


def fit(spec: TaskSpec, config: Config, labelled: Labelled) -> Generator[None, None, State]:
    """Gives the policy as a checkpoint holds it."""
    if config.dagger.policy == "network":
        network = yield from fit_network(spec, config, labelled.observation, labelled.action, labelled.weight)
        return dict(network.state_dict())
    return dict(frozen(table_of(spec, labelled.observation, labelled.action)._asdict()))


def fitted_driver(spec: TaskSpec, config: Config, policy: State, name: str = "policy") -> Driver:
    if config.dagger.policy == "network":
        network = MixtureNetwork(spec, config)
        network.load_state_dict(policy)
        return NetworkDriver(network, name)
    table = Table(**{column: values.numpy() for column, values in policy.items()})
    return TableDriver(spec, table, config.dagger.policy == "local", name)
