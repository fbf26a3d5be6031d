import numpy as np

from acres_rl.learners.curriculum import Curriculum
from acres_rl.protocol.settings.stages import CurriculumSettings, StageSettings
from acres_rl.sim.scouting.spec import COLLISION, SPEC, SUCCESS, TIMEOUT
from acres_rl.sim.task import Outcomes

from maps import grid, write_map

STAGES = (
    StageSettings("first", success=0.75, episodes=4, min_env_steps=100),
    StageSettings("second", max_env_steps=50),
    StageSettings("last", success=0, episodes=1, min_env_steps=0, max_env_steps=1),
)


def record(curriculum, endings, env_steps, crop_m2=1.0):
    count = len(endings)
    curriculum.record(
        Outcomes(
            np.array(endings, int),
            np.ones(count),
            np.ones((count, 10)),
            np.full((count, 6), crop_m2),
            np.full(count, -1),
        ),
        env_steps,
    )
    return [condition.name for condition in curriculum.gate() if not condition.met]


def test_each_condition_holds_the_stage_in_turn():
    curriculum = Curriculum(CurriculumSettings(stages=STAGES), SPEC)
    assert record(curriculum, [], 10) == ["success", "episodes", "steps"]
    assert record(curriculum, [TIMEOUT, COLLISION, SUCCESS, SUCCESS], 10) == ["success", "steps"]
    assert curriculum.steps_to_gate() is None
    assert record(curriculum, [SUCCESS], 10) == ["steps"]
    assert (curriculum.steps_to_gate(), curriculum.reason_to_move_on()) == (70, None)
    # One of the ten terms is the shaping term.
    assert curriculum.window().mean_return == 9
    assert (curriculum.window().success, curriculum.ending_shares()["timeout"]) == (0.6, 0.2)
    record(curriculum, [], 70)
    assert curriculum.reason_to_move_on() == "passed its gate"


def test_crop_holds_a_stage_until_the_judged_episodes_are_clean():
    stage = StageSettings("first", success=0, crop_m2=10, episodes=2, min_env_steps=0)
    curriculum = Curriculum(CurriculumSettings(stages=(stage, stage)), SPEC)
    assert record(curriculum, [SUCCESS] * 2, 1, crop_m2=30) == ["crop_m2"]
    assert record(curriculum, [SUCCESS], 1, crop_m2=0) == ["crop_m2"]
    assert record(curriculum, [SUCCESS], 1, crop_m2=19) == []


def test_a_budget_ends_a_stage_but_nothing_ends_the_last():
    curriculum = Curriculum(CurriculumSettings(start_stage=1, stages=STAGES), SPEC)
    record(curriculum, [COLLISION], 50)
    assert curriculum.reason_to_move_on() == "used up its steps"
    curriculum.enter(2)
    assert curriculum.window().episodes == 0
    record(curriculum, [SUCCESS], 7)
    assert curriculum.reason_to_move_on() is None
    assert [(span.began_at, span.env_steps) for span in curriculum.spans()] == [(None, 0), (0, 50), (50, 7)]


def test_a_stage_that_the_farm_cannot_fill_says_so(make_task, tmp_path):
    task = make_task(write_map(tmp_path / "f.geojson", *grid(2, 1, gap=0)))
    stage = StageSettings("loops", missions="loop", fields="lane_bound")
    assert len(task.notices(stage)) == 2
    assert len(task.validation(stage).state) == 2
    assert len(task.training(stage, 5).world.bank.routes) == 4
