import numpy as np
import pytest
import torch

from acres_rl.learners.corrections import Correction, Take
from acres_rl.learners.networks import network_for
from acres_rl.sim import stepping

from rig import TINY_RESIDUAL, rolled_out, train


@pytest.fixture
def begun(make_task):
    def begin(changes=None, count=64):
        task = make_task(changes=TINY_RESIDUAL | (changes or {}), preset="ppo_residual")
        simulator = task.training(task.config.curriculum.stages[0], count)
        simulator.seed((0,))
        stepping.begin(simulator)
        return task, simulator

    return begin


def test_a_new_policy_is_the_reference_and_waits_for_its_critic(make_learner, begun):
    learner, (task, simulator) = make_learner(preset="ppo_residual"), begun()
    reference = task.reference_driver().act(simulator.observation)
    assert np.median(simulator.state["body"]["speed_mps"]) > 3
    train(learner, [0])
    assert np.array_equal(learner.driver().act(simulator.observation), reference)
    train(learner, [1])
    assert 0 < np.abs(learner.driver().act(simulator.observation) - reference).max() <= 0.25


def test_only_the_critic_sees_the_hidden_draws(begun):
    task, simulator = begun()
    network = network_for(task.spec, task.config)
    torch.nn.init.ones_(network.actor.head.weight)
    plain, changed = (torch.tensor(simulator.observation) for _ in range(2))
    for group in task.spec.observation:
        changed[:, task.spec.columns(group.name)] += not group.measured
    (mean, value), (other_mean, other_value) = (network(network.inputs(one)) for one in (plain, changed))
    assert mean.equal(other_mean)
    assert not value.equal(other_value)


def test_shaping_leaves_the_advantages_alone_even_at_a_time_limit(begun):
    def advantages(shaping):
        task, simulator = begun(
            {"rewards.shaping": shaping, "env.timeout_factor": 0.01, "env.timeout_margin_s": 0}
        )
        rollout, samples = rolled_out(network_for(task.spec, task.config), simulator, 16, task.config)
        assert len(rollout.outcomes().ending) > 64
        return rollout.terms.sum(), samples().advantage

    (plain_reward, plain), (shaped_reward, shaped) = advantages(0), advantages(0.55)
    assert shaped_reward > plain_reward + 500
    assert np.allclose(plain, shaped, atol=0.01)


def test_a_person_s_commands_are_learnt_through_the_law(make_learner, begun):
    changes = {"curriculum.value_warmup_env_steps": 10**9, "corrections.least_trust": 1}
    learner = make_learner(changes | {"ppo.learning_rate": 0.01}, preset="ppo_residual")
    task, simulator = begun(count=400)
    observation = simulator.observation.copy()
    reference = task.reference_driver().act(observation)
    commands = reference - np.float32([0.1, 0.05])
    commands[:100, 1] -= 0.5
    take = Take("key", "someone", False, observation, commands, reference, np.zeros(400, int))
    learner.learn_from([Correction(take, simulator.snapshot(simulator.state[:1]), np.zeros(400), 0)])
    assert train(learner, range(12))[-1]["corrections/out_of_reach"] == 0.25
    assert np.median(learner.driver().act(observation) - reference, axis=0) == pytest.approx(
        [-0.1, -0.06], abs=0.02
    )


def test_near_obstacles_it_is_the_reference_until_it_has_trained_there(make_learner):
    """The built-in farm has ditches and a yard's buildings."""
    learner = make_learner(preset="ppo_residual")
    learner.network.actor.head.bias.data += 0.3
    simulator = learner._task.training(learner.curriculum.stage, 400)
    simulator.seed((0,))
    stepping.begin(simulator)
    seen, spec = simulator.observation, simulator.spec
    near, reference = seen[:, spec.columns("obstacle")].ravel() == 1, seen[:, spec.columns("reference")]
    assert 0.02 < near.mean() < 0.7
    assert np.array_equal((learner.driver().act(seen) == reference).all(axis=1), near)
    learner.network.include(torch.from_numpy(np.resize(seen[near], (10_000, seen.shape[1]))))
    assert (learner.driver().act(seen) != reference).any(axis=1).all()
