import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributions

from acres_rl.learners.networks import network_for
from acres_rl.learners.normalisers import RewardScaler, RunningMoments
from acres_rl.learners.ppo.advantages import estimate_advantages
from acres_rl.learners.ppo.losses import DIAGNOSTICS, Samples, ppo_loss
from acres_rl.learners.ppo.squashed import gaussian_entropy, log_probability
from acres_rl.protocol.settings.training import Config, PpoSettings
from acres_rl.sim.scouting.spec import SPEC
from acres_rl.sim.task import RewardTerm


def test_advantages_by_hand():
    """Three environments that go on, fail, and run out of time at the second step. Both factors are 1/2."""
    rewards = np.array([[1.0] * 3, [2.0] * 3, [4.0] * 3])
    values = np.array([[2.0] * 3, [4.0] * 3, [8.0] * 3, [16.0] * 3])
    ended = np.array([[False] * 3, [False, True, True], [False] * 3])
    final_values = np.array([[0.0] * 3, [0.0, 0.0, 20.0], [0.0] * 3])
    advantages = estimate_advantages(rewards, values, ended, final_values, 0.5, 0.5)
    assert advantages.T.tolist() == [[1.75, 3, 4], [0.5, -2, 4], [3, 8, 4]]


def test_the_log_probability_is_that_of_torch_s_transformed_normal():
    random = torch.Generator().manual_seed(0)
    sample, mean = torch.randn((2, 50, 2), generator=random, dtype=torch.float64)
    log_deviation = torch.tensor([-0.5, 0.3], dtype=torch.float64)
    normal = distributions.Normal(mean, log_deviation.exp())
    expected = distributions.TransformedDistribution(normal, distributions.TanhTransform()).log_prob(
        sample.tanh()
    )
    assert torch.allclose(log_probability(sample, mean, log_deviation), expected.sum(-1))
    assert torch.allclose(gaussian_entropy(log_deviation), normal.entropy()[0].sum())
    assert log_probability(torch.tensor([40.0, -40.0]), torch.zeros(2), torch.zeros(2)).isfinite()


def test_clipped_losses_by_hand():
    network = network_for(SPEC, Config())
    inputs, sample = network.inputs(torch.zeros(3, SPEC.observation_size)), torch.zeros(3, 2)
    now = log_probability(sample, network.mean(inputs), network.log_deviation).detach()
    ratios, advantages = torch.tensor([1.5, 1.5, 1.1]), torch.tensor([1.0, -1.0, 2.0])
    # The critic says 0 now. It said 1, 0 and 0, so the first value is clipped to 0.8.
    samples = Samples(
        inputs, sample, now - ratios.log(), torch.tensor([1.0, 0, 0]), torch.tensor([0.0, 1, 2]), advantages
    )
    figures = dict(zip(DIAGNOSTICS, ppo_loss(network, samples, PpoSettings())[1].tolist()))
    assert figures["policy"] == pytest.approx(-(1.2 - 1.5 + 2.2) / 3, abs=1e-5)
    assert figures["value"] == pytest.approx(0.5 * (0.64 + 1 + 4) / 3)
    assert figures["clip_fraction"] == pytest.approx(2 / 3)


def test_a_new_policy_drives_forwards_at_2_8_mps():
    network = network_for(SPEC, Config())
    inputs = torch.randn((1000, SPEC.observation_size), generator=torch.Generator().manual_seed(0))
    assert network.actor(inputs).tanh().mean(0).tolist() == pytest.approx([0, 0.46], abs=0.02)
    assert network.log_deviation.exp().tolist() == pytest.approx([0.6, 0.25])


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6))
def test_running_moments_equal_those_of_all_samples(sizes):
    samples = np.random.default_rng(0).normal(5, 3, (sum(sizes), 2))
    moments = RunningMoments(2)
    for batch in torch.from_numpy(samples).split(sizes):
        moments.include(batch)
    assert np.allclose(moments.mean, samples.mean(0))
    assert np.allclose(moments.variance, samples.var(0))


def test_scaled_rewards_are_clipped_but_endings_and_shaping_are_not():
    scaler = RewardScaler(2, gamma=0.9)
    scaler.moments.count += 1e15
    kinds = [RewardTerm("crop"), RewardTerm("shaping", False, True), RewardTerm("ending", False)]
    rewards = scaler(np.array([[[-50.0, 20, 0], [3, 0, -100]]]), kinds, np.array([[False, True]]))
    assert rewards[0] == pytest.approx([10, -97])
    assert scaler.returns.tolist() == [-50, 0]
