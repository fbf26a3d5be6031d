import time

import numpy as np
import pytest
import torch

from acres_rl.learners.corrections import Correction, Take
from acres_rl.learners.networks import network_for
from acres_rl.learners.ppo.imitation import Imitation
from acres_rl.learners.ppo.learner import PpoLearner
from acres_rl.protocol.settings.loading import override
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.protocol.settings.training import Config, CorrectionSettings
from acres_rl.sim import stepping
from acres_rl.sim.evaluation import completed
from acres_rl.sim.residual import ActionLaw
from acres_rl.sim.scouting.spec import SPEC
from acres_rl.sim.workers import Workers

from rig import TINY


def constant(action, reward, frames=400, situation=None):
    observation = np.random.default_rng(0).normal(size=(frames, SPEC.observation_size)).astype(np.float32)
    actions = np.tile(np.float32(action), (frames, 1))
    take = Take("key", "someone", False, observation, actions, actions, np.zeros(frames, int))
    return Correction(take, situation, np.full(frames, reward), 0)


def test_full_lock_is_learnt_and_the_deviation_and_critic_are_left_alone():
    network, labels = network_for(SPEC, Config()), constant([1.0, -1.0], reward=1.0)
    imitation, adam = (
        Imitation(network, SPEC, ActionLaw(), [labels], 0.99),
        torch.optim.Adam(network.parameters(), 3e-3),
    )
    imitation.prepare(CorrectionSettings(), reward_scale=1.0)
    random = np.random.default_rng(0)
    for _ in range(200):
        adam.zero_grad()
        imitation.add_gradients(random)
        adam.step()
    assert network.log_deviation.grad is network.critic.head.weight.grad is None
    learnt = network.actor(network.normaliser(torch.from_numpy(labels.take.observation))).detach()
    assert learnt.isfinite().all()
    np.testing.assert_allclose(learnt.tanh(), labels.take.action, atol=0.05)


def test_labels_that_earn_less_than_the_policy_have_little_pull():
    network, weights = network_for(SPEC, Config()), []
    for reward in (1.0, -1.0):
        imitation = Imitation(network, SPEC, ActionLaw(), [constant([0.5, 0.5], reward)], 0.99)
        trust = imitation.prepare(CorrectionSettings(), reward_scale=1.0)["corrections/trust"]
        assert trust == pytest.approx(float(reward > 0))
        weights.append(imitation.weight)
    assert weights[0] > 50 * weights[1] > 0


def test_a_situation_of_another_stage_is_practised_and_counts_for_no_gate(make_task):
    changes = TINY | {"ppo.rollout_steps": 4, "env.stall_s": 0.1}
    task = make_task(changes=changes)
    loops = task.training(StageSettings("loops", missions="loop"), 1)
    stepping.begin(loops)
    learner = PpoLearner(task, override(Config(), changes), Workers(1), time.perf_counter)
    learner.learn_from([constant([0, 0], 0.0, situation=loops.snapshot(loops.state))])
    scalars = completed(learner.update(0))
    # Every episode stalls at its first step.
    assert (scalars["corrections/practising"], scalars["episode/count"]) == (8, 4 * (64 - 8))

    learner.learn_from([])
    assert completed(learner.update(1))["episode/count"] == 4 * 64
