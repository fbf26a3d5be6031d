import numpy as np
import pytest

from acres_rl.protocol.settings.stages import DEPLOYABLE_STAGES, StageSettings
from acres_rl.sim import evaluation, stepping
from acres_rl.sim.scouting import observation


def started(task, stage, count):
    simulator = task.training(stage, count)
    simulator.seed((3,))
    stepping.begin(simulator)
    return simulator


def fields_of(course):
    return set(course.name.removeprefix("mission to ").split(", "))


def test_missions_keep_to_their_split_and_their_sizes(make_task):
    task, stage = make_task(), StageSettings("few", missions="mission", min_fields=2, max_fields=3, plans=12)
    splits = {field.name: field.split for field in task.farm.report.fields}
    for split, courses in (
        ("train", task.courses.training(stage)[0].courses),
        ("validation", task.courses.validation(stage)),
    ):
        assert {splits[name] for course in courses for name in fields_of(course)} == {split}
        assert {len(fields_of(course)) for course in courses} == {2, 3}


def test_the_last_stage_is_validated_on_singles_and_pairs_under_each_condition(make_task):
    task = make_task(changes={"validation.missions": 2})
    simulator = task.validation(DEPLOYABLE_STAGES[-1])
    stepping.begin(simulator)
    assert len(simulator.state) == 4 * (len(task.courses.fields("validation")) + 2)
    water = simulator.state["build"]["soil_water"].reshape(4, -1)
    assert [set(row) for row in water[:3]] == [{0.5}, {1.2}, {0.5}]


def test_rehearsal_and_entries_have_their_shares(make_task):
    task = make_task(changes={"curriculum.stages.0.transits": 20})
    simulator = started(task, DEPLOYABLE_STAGES[2], 10_000)
    rehearsed = simulator.outcomes(simulator.state).rehearsed
    assert np.bincount(rehearsed + 1) / 10_000 == pytest.approx([0.75, 0.1, 0.15], abs=0.015)
    (share,) = task.courses.training(StageSettings("goto", transits=40, entry_share=0.25, home_share=0.5))
    names = [course.name for course in share.courses]
    assert (
        sum(name.startswith("H to") for name in names),
        sum(name.endswith("from H") for name in names),
    ) == (10, 20)


def test_drive_by_wire_errors_soil_and_start_heading_have_their_ranges(make_task):
    stage = StageSettings(
        "wide", transits=1, conditions=("any_soil",), noise_scale=0, dbw_scale=0.5, start_heading_deg=5
    )
    state = started(make_task(), stage, 5000).state
    build, heading_deg = state["build"], np.degrees(state["body"]["heading_rad"])
    ranges = {"steering_centre_rad": np.radians([-1.5, 1.5]), "wheel_speed_gain": (0.95, 1.05)}
    for name, ends in (ranges | {"soil_water": (0.5, 1.3), "mass_kg": (900, 1100)}).items():
        assert (build[name].min(), build[name].max()) == pytest.approx(ends, rel=0.01)
    assert build["mass_kg"].std() == pytest.approx(48, rel=0.05)
    assert np.ptp(heading_deg) == pytest.approx(10, rel=0.01)


def test_a_hardware_shift_pulls_to_one_side_and_overstates_the_wheel_speeds(make_task):
    stage = StageSettings("shift", transits=1, conditions=("hardware_shift",), noise_scale=0)
    simulator = started(make_task(), stage, 1)
    for _ in range(40):
        simulator.step(np.array([[0, 0.2]]))
    seen = simulator.observation[0]
    assert seen[observation.YAW_RATE] / seen[observation.SPEED] == pytest.approx(0.0181, rel=0.02)
    assert seen[8:10].mean() / seen[observation.SPEED] == pytest.approx(1.1)
    assert simulator.state["build"]["speed_lag_s"] == 0.75


@pytest.mark.parametrize(
    ("missions", "changes", "stops"),
    [
        ("mission", {}, 0),
        ("mission", {"env.path_through": False}, 2),
        ("transit", {}, 0),
        ("transit", {"env.path_lookahead": True}, None),
    ],
)
def test_where_the_path_input_ends(make_task, missions, changes, stops):
    """It counts how often the metres left run out and are renewed."""
    task, stage = make_task(changes=changes), StageSettings("any", missions=missions, noise_scale=0)
    simulator = task.judging(task.roster(task.courses.validation(stage)[:1]), stage)
    left_m = np.array(
        [
            simulator.observation[0, observation.METRES_LEFT]
            for _ in evaluation.steps_to_the_end(simulator, task.reference_driver())
        ]
    )
    assert evaluation.means(task.spec, simulator.outcomes(simulator.state))["success"] == 1
    assert (None if left_m.min() > 20 else (np.diff(left_m) > 10).sum()) == stops
