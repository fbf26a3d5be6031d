import time
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_rl.learners.corrections import Take
from acres_rl.learners.dagger import fitting, lag, routes
from acres_rl.learners.dagger.learner import DaggerLearner
from acres_rl.learners.dagger.study.recipes import ROWS
from acres_rl.learners.dagger.study.trials import rounds_of, run, trials_of
from acres_rl.learners.ppo.learner import PpoLearner
from acres_rl.protocol.settings import loading
from acres_rl.protocol.settings.training import Config
from acres_rl.sim import evaluation
from acres_rl.sim.evaluation import completed
from acres_rl.sim.slalom.spec import SPEC
from acres_rl.sim.slalom.task import SlalomTask
from acres_rl.sim.workers import Workers


def preset(name, changes):
    return loading.override(loading.configure(loading.read_differences(name)), changes)


def take_of(operator, observation, action, policy_action=None, replay=False, delay=0):
    columns = (observation, action, action if policy_action is None else policy_action)
    return Take(
        f"{operator}{action[0]}", operator, replay, *map(np.float32, columns), np.full(len(action), delay)
    )


def line(operator, way, frames=60, start=0.0):
    """Runs along the first joint, and steers one way or the other."""
    observation = np.column_stack([start + 0.01 * np.arange(frames), np.zeros(frames)])
    return take_of(operator, observation, np.tile([0.2, 0.2 * way], (frames, 1)), np.zeros((frames, 2)))


@pytest.mark.parametrize(
    ("weak", "at_most", "mended"),
    [
        ("clone", 0.75, "acres_dagger"),
        ("takeover", 0.85, "acres_takeover"),
        ("replay_0.4", 0.3, "acres_replay_0.4"),
        ("two_operators", 0.05, "acres_two_operators"),
        ("uncommitted_two_operators", 0.2, "acres_two_anonymous"),
    ],
)
def test_each_weakness_shows_and_is_mended(weak, at_most, mended):
    before, after = (run(*trials_of([ROWS[name]], [50]))[name]["success"] for name in (weak, mended))
    assert before < at_most
    assert after > 0.95


@given(st.integers(0, 15), st.integers(0, 3), st.integers(0, 100))
def test_a_late_label_goes_back_to_the_state_that_it_answered(late, delay, seed):
    random = np.random.default_rng(seed)
    wanted = np.sin(np.arange(400)[:, None] / random.uniform(6, 12, 2))
    given_late = np.roll(wanted, late + delay, axis=0)
    policy = wanted + random.normal(0, 0.05, wanted.shape)
    replayed, driven = (take_of("a", wanted, given_late, policy, replay, delay) for replay in (True, False))
    shifted, left = lag.on_time([replayed, driven], SPEC.step_s)
    assert left is driven
    assert len(shifted.action) == 400 - late - delay
    assert np.array_equal(shifted.action, shifted.observation)


def test_labels_that_are_few_or_unlike_the_policy_show_no_lag():
    labels, policy = np.random.default_rng(0).normal(size=(2, 500, 2))
    assert lag.lag_steps([take_of("a", labels, labels, policy)], SPEC.step_s) == 0
    assert lag.lag_steps([take_of("a", labels[:50], labels[:50], policy[:50])], SPEC.step_s) is None


def test_a_person_overrules_the_reference_only_near_their_own_labels():
    kept, (dispute,) = routes.commit(SPEC, [line(None, 1), line("a", -1, frames=20)])
    assert (dispute.take, dispute.other) == (0, 1)
    assert not kept[:20].any()
    assert kept[40:].all()


@pytest.mark.parametrize("names", ["abb", "aaa"])
def test_the_odd_one_out_is_set_aside(names):
    takes = [line(name, way) for name, way in zip(names, (-1, 1, 1))]
    assert routes.commit(SPEC, takes).kept.tolist() == [False] * 60 + [True] * 120


def test_labels_that_agree_or_never_meet_are_all_kept():
    assert routes.commit(SPEC, [line("a", 1), line("b", 1), line("c", -1, start=1.0)]).kept.all()


def test_a_mixture_takes_one_of_two_actions_and_never_their_mean():
    changes = {"dagger.policy": "network", "dagger.components": 3, "dagger.gradient_steps": 400}
    config = preset("dagger_slalom", changes | {"dagger.commit": False})
    takes = [line("a", 1), line("b", -1)]
    policy = completed(fitting.fit(SPEC, config, fitting.labelled_frames(SPEC, config, takes)))
    actions = fitting.fitted_driver(SPEC, config, policy).act(takes[0].observation)
    np.testing.assert_allclose(np.abs(actions), 0.2, atol=0.03)


def test_a_rescuer_labels_only_what_they_drive_and_a_demonstrator_is_shaken_but_not_the_labels():
    ((rounds, _),) = islice(rounds_of({"dagger.labeller": "simulated_takeover"}, 3), 1)
    harvest = completed(rounds.collect()).harvest
    assert harvest
    for one in harvest:
        np.testing.assert_array_equal(one.rows["executed"][1:], one.take.action)
    calm, shaken = (next(rounds_of({"dagger.injected_noise": noise}, 3))[0].labelled for noise in (0, 0.1))
    assert not np.array_equal(calm.observation[:100], shaken.observation[:100])
    assert np.array_equal(
        SlalomTask(Config().slalom).reference_driver().act(shaken.observation), shaken.action
    )


def test_the_measures_of_the_reference_driver_itself():
    ((rounds, _),) = islice(rounds_of({}, 3), 1)
    rounds.driver = SlalomTask(Config().slalom).reference_driver()
    measures = completed(rounds.judge()).measures
    assert (measures["success"], measures["own_error"]) == (1, 0)
    assert measures["steps_lost"] < 1
    # On a straight, it would close 0.75 cm of each 6 cm of its aim.
    assert 0.09 < measures["pull_back"] < 0.125


@pytest.mark.parametrize(
    "changes",
    [
        {},
        *(
            {"dagger.policy": "network", "dagger.gradient_steps": 1000, "dagger.components": count}
            for count in (1, 3)
        ),
    ],
)
def test_ppo_starts_from_an_imitation_policy(changes):
    parent = preset("dagger_slalom", {"dagger.injected_noise": 0.07, **changes})
    task = SlalomTask(parent.slalom)
    imitating = DaggerLearner(task, parent, time.perf_counter)
    taught = completed(imitating.update(1))["imitation/success"]
    ppo = PpoLearner(
        task, loading.override(Config(task="slalom"), {"env.num_envs": 64}), Workers(1), time.time
    )
    ppo.inherit(parent, imitating.state())
    completed(ppo.update(1))
    outcomes = completed(evaluation.drive_to_the_end(task.judging(100, 1.0), ppo.driver()))
    assert evaluation.means(SPEC, outcomes)["success"] > taught - 0.15 > 0.5


def test_a_network_learns_the_loops_of_a_farm(make_task, small_farm):
    changes = {"dagger.demonstrations": 4, "dagger.episodes": 2, "dagger.judged_episodes": 8}
    config = preset("dagger_scouting", changes | {"dagger.gradient_steps": 800})
    learner = DaggerLearner(make_task(small_farm), config, time.perf_counter)
    first, second = (completed(learner.update(index)) for index in (1, 2))
    assert first["imitation/labelled_frames"] == 0 < second["imitation/labelled_frames"]
    assert second["imitation/success"] > 0.8
    assert second["imitation/pull_back"] > 0
