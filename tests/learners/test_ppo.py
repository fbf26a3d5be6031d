import numpy as np
import pytest
import torch

from acres_rl.learners.networks import network_for
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import evaluation, stepping
from acres_rl.sim.evaluation import completed

from rig import rolled_out, train


def test_it_learns_transits_from_random_weights(make_learner, make_task):
    learner = make_learner(
        {"env.num_envs": 128, "ppo.rollout_steps": 16, "ppo.minibatches": 4, "ppo.learning_rate": 5e-3}
        | {"network.hidden": [32, 32], "ppo.gamma": 0.97}
    )
    task = make_task(changes={"validation.transits": 100})

    def success():
        outcomes = completed(
            evaluation.drive_to_the_end(task.validation(learner.curriculum.stage), learner.driver())
        )
        return evaluation.means(task.spec, outcomes)["success"]

    assert success() < 0.2
    rows = train(learner, range(40))
    while success() <= 0.8:
        assert len(rows) < 200
        rows += train(learner, range(len(rows), len(rows) + 20))
    assert set().union(*rows) <= set(learner.scalar_names)


def test_a_restored_learner_goes_on_exactly_with_other_workers(make_learner):
    size = {"env.num_envs": 256, "env.timeout_factor": 0.1, "env.timeout_margin_s": 0, "network.hidden": [64]}
    original, restored = make_learner(size), make_learner(size, workers=2)
    train(original, range(5))
    state = original.state()
    expected = train(original, range(5, 10))
    assert restored.restore(state)
    assert train(restored, range(5, 10)) == expected


def test_each_thread_s_failures_play_back_to_their_end(make_task):
    task = make_task(changes={"env.lost_m": 0.2})
    simulator = task.training(task.config.curriculum.stages[0], 96)
    simulator.seed((3,))
    stepping.begin(simulator)
    rollout, _ = rolled_out(network_for(task.spec, task.config), simulator, 70, task.config, workers=3)
    mishaps = rollout.mishaps()
    assert 6 <= len(mishaps) <= 6 * len({mishap.ending for mishap in mishaps})
    for mishap in mishaps:
        again = task.cab(simulator.snapshot(mishap.start)).simulator
        assert [again.step(action[None])[1][0] for action in mishap.actions][-1] == mishap.ending


def test_a_changed_number_of_environments_starts_new_episodes(make_learner):
    original, larger = make_learner(), make_learner({"env.num_envs": 80})
    train(original, range(2))
    assert not larger.restore(original.state())
    assert train(larger, [2])[0]["curriculum/stage_env_steps"] == (2 * 64 + 80) * 32


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_first_minibatch_s_ratio_is_one(make_learner, bfloat16, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    learner = make_learner(
        {"ppo.epochs": 1, "ppo.minibatches": 1, "ppo.learning_rate": 0.01}
        | {"network.amp_bf16": bfloat16, "network.hidden": [160]}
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
    network = network_for(simulator.spec, config).requires_grad_(False)
    rollout, sampled = rolled_out(network, simulator, 1, config)
    rollout.terms[:] = 0
    samples = sampled()
    assert (twin.step(np.tanh(samples.sample))[1] >= 0).all()
    final_values = network.critic(network.normaliser(torch.from_numpy(twin.observation)))[:, 0]
    assert np.allclose(samples.target, 0.995 * final_values * bootstraps, atol=1e-5)


def test_a_later_stage_warms_its_critic_up_and_rehearses_outside_its_gate(make_learner):
    changes = {"curriculum.value_warmup_env_steps": 2 * 64 * 32, "curriculum.stages.1.rehearsal": [0.5]}
    learner = make_learner(changes | {"env.stall_s": 0.1})
    assert train(learner, [0])[0]["curriculum/value_warmup"] == 0
    learner.enter_stage(1)
    moved, rows = [], []
    for update in (1, 2, 3):
        before = learner.state()["policy"]
        rows += train(learner, [update])
        after = learner.state()["policy"]
        moved.append({name.split(".")[0] for name in after if not after[name].equal(before[name])})
    assert moved == [{"critic", "normaliser"}] * 2 + [{"critic", "normaliser", "actor", "log_deviation"}]
    assert [row["curriculum/value_warmup"] for row in rows] == [1, 1, 0]
    # Every episode stalls at its first step, so each step is one.
    assert rows[0]["episode/count"] == pytest.approx(64 * 32 / 2, rel=0.1)
    assert (rows[0]["rehearsal/stage0_success"], rows[0]["rehearsal/stage0_collision"]) == (0, 0)
    assert set().union(*rows) <= set(learner.scalar_names)


@pytest.mark.parametrize("apart", [False, True])
def test_gradients_are_clipped_together_or_apart(make_learner, apart):
    learner = make_learner({"ppo.max_grad_norm": 1e-4, "ppo.clip_apart": apart})
    assert train(learner, [0])[0]["losses/grad_norm"] > 0.01
    gradients = {name: one.grad.flatten() for name, one in learner.network.named_parameters()}
    critic, actor = (
        torch.cat([one for name, one in gradients.items() if name.startswith("critic") == wanted]).norm()
        for wanted in (True, False)
    )
    norms = [float(norm) for norm in ([critic, actor] if apart else [critic.hypot(actor)])]
    assert norms == pytest.approx([1e-4] * len(norms), rel=1e-3)
