import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_rl.protocol.settings.world import SlalomSettings
from acres_rl.sim import evaluation, stepping
from acres_rl.sim.slalom import arm, course
from acres_rl.sim.slalom.expert import Expert
from acres_rl.sim.slalom.simulator import place_cup
from acres_rl.sim.slalom.spec import COLLISION, SUCCESS, TIMEOUT
from acres_rl.sim.slalom.task import SlalomTask


def cab_at(x_m, y_m, posts=5):
    task = SlalomTask(SlalomSettings(posts))
    simulator = task.judging(1, noise_scale=0)
    stepping.begin(simulator)
    place_cup(simulator.state[0], x_m, y_m)
    return task.cab(simulator.snapshot(simulator.state))


def test_the_arm_at_hand_worked_poses():
    assert arm.cup_at(0.0, math.pi / 2) == pytest.approx((0.5, 0.5))
    assert arm.joints_at(0.0, 0.5) == pytest.approx((math.radians(30), math.radians(120)))


def test_the_path_passes_the_posts_on_alternate_sides():
    heights = [course.path_y_m(x_m, 1.0, 5.0) for x_m in (-0.5, -0.3, -0.2, -0.1, 0.5, 0.6)]
    assert heights == pytest.approx([0.55, 0.65, 0.55, 0.45, 0.65, 0.55])


@pytest.mark.parametrize("side", [1.0, -1.0])
def test_the_expert_sets_off_at_the_published_heading(side):
    cab = cab_at(-0.5, 0.55)
    command = cab.command_for(Expert(5, side).act(cab.simulator.observation)[0])
    assert command == pytest.approx([side * 37.1, 15], abs=0.06)


@pytest.mark.parametrize("posts", [1, 5, 6])
def test_the_expert_finishes_under_the_gust(posts):
    simulator = SlalomTask(SlalomSettings(posts)).judging(100, 1.0)
    outcomes = evaluation.completed(evaluation.drive_to_the_end(simulator, Expert(posts)))
    assert (outcomes.ending == SUCCESS).all()
    assert (outcomes.measures[:, 0] == posts).all()


@pytest.mark.parametrize(
    ("command", "ending", "steps"),
    [([0, 10], COLLISION, 31), ([0, 0], TIMEOUT, 235), ([np.nan, 1], TIMEOUT, 235)],
)
def test_endings(command, ending, steps):
    cab = cab_at(-0.5, 0.55)
    while not len(stepping.advance(cab.simulator, cab.action_for(command)[None], restart=False).ended):
        pass
    assert (cab.simulator.state["ending"], cab.simulator.state["steps"]) == (ending, steps)


@given(st.floats(-0.5, 0.5), st.floats(0.4, 0.7), st.floats(-89, 89), st.sampled_from([-10, 5, 20]))
def test_the_cup_moves_as_a_person_commands(x_m, y_m, heading, speed):
    cab = cab_at(x_m, y_m)
    action = cab.action_for([heading, speed])
    assert cab.command_for(action) == pytest.approx([heading, speed], abs=0.2)
    cab.simulator.step(action[None])
    moved = complex(cab.pose().x_m - x_m, cab.pose().y_m - y_m)
    assert moved == pytest.approx(speed * 5e-4 * np.exp(1j * math.radians(heading)), abs=3e-4)
