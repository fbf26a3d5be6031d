import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributions

from acres_rl.learners.networks import network_for
from acres_rl.learners.normalisers import RewardScaler, RunningMoments
from acres_rl.learners.policy import PolicyDriver
from acres_rl.learners.ppo import products
from acres_rl.learners.ppo.advantages import estimate_advantages
from acres_rl.learners.ppo.losses import DIAGNOSTICS, Objective, Samples, Totals, log_densities, to_slopes
from acres_rl.learners.ppo.optimisation import Optimisation
from acres_rl.learners.ppo.passes import passes_for
from acres_rl.learners.ppo.weights import Weights
from acres_rl.learners.team import ALONE
from acres_rl.protocol.settings.training import Config, PpoSettings
from acres_rl.sim.evaluation import completed
from acres_rl.sim.scouting.spec import SPEC
from acres_rl.sim.task import RewardTerm
from acres_rl.sim.workers import Workers


def test_advantages_by_hand():
    """Three environments that go on, fail, and run out of time at the second step. Both factors are 1/2."""
    rewards = np.array([[1.0] * 3, [2.0] * 3, [4.0] * 3])
    values = np.array([[2.0] * 3, [4.0] * 3, [8.0] * 3, [16.0] * 3])
    ended = np.array([[False] * 3, [False, True, True], [False] * 3])
    final_values = np.array([[0.0] * 3, [0.0, 0.0, 20.0], [0.0] * 3])
    advantages = estimate_advantages(rewards, values, ended, final_values, 0.5, 0.5)
    assert advantages.T.tolist() == [[1.75, 3, 4], [0.5, -2, 4], [3, 8, 4]]


def test_clipped_losses_by_hand():
    zeros, ratios = np.zeros((3, 2), np.float32), np.float32([1.5, 1.5, 1.1])
    now = log_densities(zeros, zeros, zeros[0])
    # The critic says 0 now. It said 1, 0 and 0, so the first value is clipped to 0.8.
    samples = Samples(zeros, now - np.log(ratios), *np.float32([[1, 0, 0], [0, 1, 2], [1, -1, 2]]))
    objective, totals = (
        Objective(zeros[0], zeros[0] + 1, 1 / 3, 0.0, 1.0, 0.2, 0.2, 0.5, np.inf),
        Totals(np.zeros(4), np.zeros(2)),
    )
    to_slopes(zeros.copy(), np.zeros((3, 1), np.float32), np.arange(3), samples, objective, totals)
    figures = dict(zip(DIAGNOSTICS, totals.diagnostics))
    assert figures["policy"] == pytest.approx(-(1.2 - 1.5 + 2.2) / 3, abs=1e-5)
    assert figures["value"] == pytest.approx(0.5 * (0.64 + 1 + 4) / 3)
    assert figures["clip_fraction"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, 2500),
        ({"network.hidden": [7, 33, 16], "observation.privileged_critic": True}, 301),
        ({"network.hidden": [48]}, 5),
        ({"network.hidden": [520]}, 2100),
        ({"network.kind": "conv"}, 20),
    ],
)
def test_outputs_and_gradients_are_those_of_autograd_through_torch_s_squashed_normal(
    make_task, small_farm, settings, count
):
    task, random = make_task(small_farm, settings), torch.Generator().manual_seed(0)
    network, ppo = network_for(task.spec, task.config), PpoSettings(entropy_weight=0.1)
    network.actor.head.weight.data *= 30
    network.actor.head.bias.data = torch.tensor([-1.0, 1.2])
    observation = torch.randn((count, task.spec.observation_size), generator=random)
    network.include(observation / 2 + 0.3)
    observation[0, :10] *= 100
    weights = Weights(network, len(DIAGNOSTICS))
    weights.vector += 0.003 * torch.randn(len(weights.vector), generator=random)
    mean, value = network(network.inputs(observation))
    passes = passes_for(network, weights, observation.numpy(), count, Workers(2))
    passes.refresh()
    for found, expected in zip(passes.look(observation.numpy(), 0), (mean, value)):
        np.testing.assert_allclose(found, expected.detach(), rtol=1e-4, atol=1e-4)
    noise = torch.randn((5, count, 2), generator=random)
    sample, old_mean, old_value = (
        part.detach() for part in (mean + 0.3 * noise[0], mean + 0.1 * noise[1], value + 0.3 * noise[2, :, 0])
    )
    target, advantage = noise[3:, :, 0]
    old = log_densities(sample.numpy(), old_mean.numpy(), network.log_deviation.detach().numpy())
    samples = Samples(sample.numpy(), old, *(part.numpy().copy() for part in (old_value, target, advantage)))
    optimisation = Optimisation(weights, network.overreach, ppo, Workers(2), ALONE)
    completed(optimisation.find_gradients(passes, samples, np.arange(count)[::-1].copy()))

    def log_probability(centre, deviation):
        squash = distributions.TanhTransform(cache_size=1)
        policy = distributions.TransformedDistribution(distributions.Normal(centre, deviation), squash)
        return policy.log_prob(squash(sample)).sum(1)

    deviation, advantage = network.log_deviation.exp(), (advantage - advantage.mean()) / advantage.std()
    ratio = (log_probability(mean, deviation) - log_probability(old_mean, deviation.detach())).exp()
    errors = torch.stack([value, value.clamp(old_value - 0.2, old_value + 0.2)]) - target
    loss = -torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()
    loss += (
        0.25 * errors.square().max(0).values.mean() - 0.1 * distributions.Normal(0, deviation).entropy().sum()
    )
    # The command is at its bound from tanh(1.0986) = 0.8 on.
    loss += 0.5 * (mean.abs() - 1.0986).relu().square().sum(1).mean()
    expected = torch.cat([one.flatten() for one in torch.autograd.grad(loss, list(network.parameters()))])
    torch.testing.assert_close(weights.gradient, expected, rtol=1e-3, atol=2e-5)


def test_a_new_policy_drives_forwards_at_2_8_mps():
    network = network_for(SPEC, Config())
    seen = np.random.default_rng(0).standard_normal((1000, SPEC.observation_size), np.float32)
    actions = PolicyDriver(SPEC, Config(), network.state_dict()).act(seen)
    assert actions.mean(axis=0) == pytest.approx([0, 0.46], abs=0.02)
    assert network.log_deviation.exp().tolist() == pytest.approx([0.6, 0.25])


def test_a_moderate_mean_gives_full_lock_and_top_speed():
    network = network_for(SPEC, Config())
    network.actor.head.bias.data = torch.tensor([-1.2, 1.2])
    seen = np.zeros((1, SPEC.observation_size), np.float32)
    assert PolicyDriver(SPEC, Config(), network.state_dict()).act(seen).tolist() == [[-1, 1]]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6))
def test_running_moments_equal_those_of_all_samples(sizes):
    samples = np.random.default_rng(0).normal(5, 3, (sum(sizes), 2))
    moments = RunningMoments(2)
    for batch in torch.from_numpy(samples).split(sizes):
        moments.include(batch)
    assert np.allclose(moments.mean, samples.mean(0))
    assert np.allclose(moments.variance, samples.var(0))


def test_an_input_that_has_not_varied_is_not_blown_up_and_an_inherited_one_keeps_its_scale():
    new, inherited = (RunningMoments(2, np.array([10.0, 0.5])) for _ in range(2))
    samples = torch.tensor([[30.0, -3], [30, 3]])
    new.guess(samples[:1])
    assert new(torch.tensor([[20.0, -2]]))[0].tolist() == pytest.approx([-1, 1], abs=0.2)
    new.include(samples)
    assert new(torch.tensor([[20.0, 6]]))[0].tolist() == pytest.approx([-1, 2])
    inherited.variance.fill_(4.0)
    inherited.include(samples)
    assert inherited(torch.tensor([[20.0, 6]]))[0].tolist() == pytest.approx([-5, 2])


def test_scaled_rewards_are_clipped_but_endings_and_shaping_are_not():
    scaler = RewardScaler(2, gamma=0.9)
    scaler.moments.count += 1e15
    kinds = [RewardTerm("crop"), RewardTerm("shaping", False, True), RewardTerm("ending", False)]
    rewards = scaler(np.array([[[-50.0, 20, 0], [3, 0, -100]]]), kinds, np.array([[False, True]]))
    assert rewards[0] == pytest.approx([10, -97])
    assert scaler.returns.tolist() == [-50, 0]


@given(st.integers(1, 20), st.integers(1, 40), st.integers(1, 130), st.booleans())
def test_small_products_are_numpy_s_and_write_nothing_else(rows, depth, columns, transposed):
    random, corner = np.random.default_rng(0), np.s_[:rows, : products.padded(columns)]
    left, right, before = random.normal(size=(3, 50, 160)).astype(np.float32)
    plain = left[:rows, :depth] @ right[:depth, corner[1]]
    for fate, wanted in (
        (products.STORED, plain),
        (products.RECTIFIED, plain.clip(0)),
        (products.ADDED, plain + before[corner]),
        (products.WHERE_ACTIVE, plain * (before[corner] > 0)),
    ):
        found, expected = before.copy(), before.copy()
        expected[corner] = wanted
        products.multiply(
            found, np.asfortranarray(left) if transposed else left, right, (rows, depth, columns), fate
        )
        np.testing.assert_allclose(found, expected, atol=1e-4)
