import time

import numpy as np
import pytest
import torch

from acres_rl.learners.networks import ActorCritic
from acres_rl.learners.normalisers import RewardScaler
from acres_rl.learners.ppo.learner import PpoLearner
from acres_rl.learners.ppo.rollout import Rollout
from acres_rl.protocol.settings.loading import override
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import evaluation, stepping
from acres_rl.sim.evaluation import completed
from acres_rl.sim.workers import Workers

from rig import TINY


@pytest.fixture
def make_learner(make_task):
    def make(changes=None, workers=1):
        changes = TINY | (changes or {})
        task = make_task(changes=changes, workers=workers)
        return PpoLearner(task, override(Config(), changes), Workers(workers), time.perf_counter)

    return make


def train(learner, updates):
    rows = [completed(learner.update(index)) for index in updates]
    return [{name: value for name, value in row.items() if not name.startswith("time/")} for row in rows]


def test_it_learns_transits_from_random_weights(make_learner, make_task):
    learner = make_learner(
        {"env.num_envs": 512, "ppo.minibatches": 8, "network.hidden": [64, 64], "ppo.learning_rate": 1e-3}, 2
    )
    task = make_task(changes={"validation.transits": 100})

    def success():
        outcomes = completed(
            evaluation.drive_to_the_end(task.validation(learner.curriculum.stage), learner.driver())
        )
        return evaluation.means(task.spec, outcomes)["success"]

    assert success() < 0.2
    rows = train(learner, range(200))
    assert success() > 0.8
    assert set().union(*rows) <= set(learner.scalar_names)


def test_a_restored_learner_goes_on_exactly_with_other_workers(make_learner):
    size = {"env.num_envs": 256}
    original, restored = make_learner(size), make_learner(size, workers=2)
    train(original, range(5))
    state = original.state()
    expected = train(original, range(5, 10))
    assert restored.restore(state)
    assert train(restored, range(5, 10)) == expected


def test_a_changed_number_of_environments_starts_new_episodes(make_learner):
    original, larger = make_learner(), make_learner({"env.num_envs": 80})
    train(original, range(2))
    assert not larger.restore(original.state())
    assert train(larger, [2])[0]["curriculum/stage_env_steps"] == (2 * 64 + 80) * 32


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_first_minibatch_s_ratio_is_one(make_learner, bfloat16):
    learner = make_learner(
        {"ppo.epochs": 1, "ppo.minibatches": 1, "network.amp_bf16": bfloat16, "ppo.learning_rate": 0.01}
    )
    assert max(row["losses/approx_kl"] for row in train(learner, range(10))) < 1e-6


def test_a_large_kl_ends_the_update(make_learner):
    (row,) = train(make_learner({"ppo.kl_stop": 1e-6, "ppo.learning_rate": 0.01}), [1])
    assert (row["losses/kl_stop"], row["charts/epochs"]) == (1, 0.5)


def test_the_learning_rate_falls_linearly_and_stays(make_learner):
    rows = train(make_learner({"ppo.schedule_env_steps": 2 * 64 * 32}), range(4))
    assert [row["charts/learning_rate"] for row in rows] == pytest.approx([3e-4, 1.65e-4, 3e-5, 3e-5])


@pytest.mark.parametrize(
    ("ends_at_once", "bootstraps"),
    [({"env.timeout_factor": 1e-9, "env.timeout_margin_s": 0}, True), ({"env.stall_s": 0.1}, False)],
)
def test_only_a_time_limit_bootstraps_and_from_the_final_observation(make_task, ends_at_once, bootstraps):
    config = Config()
    simulator, twin = (
        make_task(changes=ends_at_once).training(config.curriculum.stages[0], 8) for _ in range(2)
    )
    stepping.begin(simulator)
    twin.state[:] = simulator.state
    network = ActorCritic(simulator.spec, config.network).requires_grad_(False)
    rollout = Rollout(network, simulator, 1, torch.float32)
    completed(rollout.collect(torch.Generator().manual_seed(0), time.perf_counter))
    samples = rollout.samples(0 * rollout.reward_terms(), RewardScaler(8, 0.995), config.ppo, Workers(1))
    assert (twin.step(samples.sample.tanh().numpy())[1] >= 0).all()
    final_values = network.critic(network.normaliser(torch.from_numpy(twin.observation)))[:, 0]
    assert np.allclose(samples.target, 0.995 * final_values * bootstraps, atol=1e-5)
