import numpy as np
import pytest

from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.sim import stepping
from acres_rl.sim.scouting import observation

STAGE = StageSettings("test", transits=50)


def started(task, count, stage=STAGE):
    simulator = task.training(stage, count)
    simulator.seed((7,))
    stepping.begin(simulator)
    return simulator


def drive(simulator, steps, slots=slice(None)):
    """Steers badly on purpose, by the observation alone, so that episodes end and start."""
    history = []
    for _ in range(steps):
        seen = simulator.observation
        actions = np.column_stack([np.sin(9 * seen[:, observation.PATH + 9]), np.full(len(seen), 0.8)])
        transition = stepping.advance(simulator, actions)
        history.append(np.column_stack([simulator.observation, transition.terms, transition.ending])[slots])
    return np.array(history)


def test_results_depend_on_neither_workers_nor_batch_size(make_task):
    alone = drive(started(make_task(), 20), 300)
    assert (alone[..., -1] >= 0).sum() > 10
    assert np.array_equal(alone, drive(started(make_task(workers=3), 400), 300, slice(20)))


def test_a_row_copied_to_another_slot_goes_on_the_same(make_task):
    source, target = started(make_task(), 8), started(make_task(), 3)
    drive(source, 50)
    target.state[2] = source.state[5]
    target.observe()
    assert np.array_equal(target.observation[2], source.observation[5])
    assert np.array_equal(drive(target, 400, 2), drive(source, 400, 5))


def test_the_final_observation_is_of_the_episode_that_ended(make_task):
    simulator = started(make_task(), 16)
    while not len((transition := stepping.advance(simulator, np.tile([0.3, 1], (16, 1)))).ended):
        pass
    assert transition.final_observation[0, observation.SPEED] > 1
    assert abs(simulator.observation[transition.ended[0], observation.SPEED]) < 0.1


def test_sensor_errors_change_the_inputs_and_nothing_else(make_task):
    quiet, noisy = started(make_task(), 32), started(make_task(), 32)
    noisy.state["errors"]["stream"]["counter"] += 1
    noisy.state["errors"]["bias_x_m"] += 2
    quiet.state["errors"]["scale"] = 0
    random = np.random.default_rng(0)
    for _ in range(100):
        actions = random.uniform((-0.3, 0), (0.3, 1), (32, 2))
        one, other = (stepping.advance(simulator, actions, restart=False) for simulator in (quiet, noisy))
        assert np.array_equal(one.terms, other.terms)
        assert np.array_equal(one.ending, other.ending)
    assert np.array_equal(quiet.state["body"], noisy.state["body"])
    assert not np.allclose(quiet.observation, noisy.observation, atol=0.5)


def test_errors_have_the_stated_sizes_and_a_start_hides_them(make_task):
    simulator = started(make_task(changes={"sensors.map_offset_m": 0}), 20_000)
    state = simulator.state
    off_m = np.hypot(*(state["readings"][axis] - state["body"][axis] for axis in ("x_m", "y_m")))
    # Squares: 80 % of (0.02, 0.03), 15 % of (0.05, 0.5) and 5 % of (0.1, 1.5) add up to 0.152.
    assert np.mean(off_m**2) == pytest.approx(0.152, rel=0.1)
    seen_off_path_m = np.abs(simulator.observation[:, observation.PATH + 1])
    assert seen_off_path_m[off_m > 1].mean() < 0.15


def test_the_lidar_is_noisy_drops_beams_and_is_summarised_by_sector(make_task):
    simulator = started(make_task(changes={"sensors.lidar_range_m": 30.1}), 2000)
    noisy = simulator.scans.copy()
    assert np.array_equal(
        simulator.observation[:, observation.LIDAR : observation.GROUND], noisy.reshape(-1, 24, 15).min(2)
    )
    simulator.state["errors"]["scale"] = 0
    simulator.observe()
    true = simulator.scans
    returned, kept = true < 29, noisy < 30
    assert np.mean(~kept[returned]) == pytest.approx(0.02, abs=0.005)
    assert np.std((noisy - true)[returned & kept]) == pytest.approx(0.03, rel=0.05)
    assert (noisy[true == true.max()] == true.max()).all()


def test_nan_actions_stop_the_vehicle_and_leave_no_nan(make_task):
    simulator = started(make_task(), 4)
    drive(simulator, 10)
    for _ in range(30):
        transition = stepping.advance(simulator, np.full((4, 2), np.nan))
        assert np.isfinite(simulator.observation).all()
        assert np.isfinite(transition.terms).all()
    assert not simulator.state["body"]["speed_mps"].any()


def test_actions_of_the_wrong_shape_are_refused(make_task):
    with pytest.raises(ValueError, match=r"\(4, 2\)"):
        started(make_task(), 4).step(np.zeros((3, 2)))
