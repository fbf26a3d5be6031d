import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_rl.protocol.settings.world import RandomisationSettings, VehicleSettings
from acres_rl.sim.randomness import Stream
from acres_rl.sim.records import empty_rows, for_kernels
from acres_rl.sim.scouting import commands, conditions, vehicle

VEHICLE = for_kernels(VehicleSettings())
DRY, WET = 0.5, 1.2


def nominal(soil_water):
    build, stream = empty_rows(vehicle.Build, 1)[0], empty_rows(Stream, 1)[0]
    conditions.draw_build(
        build, stream, conditions.DRY, soil_water, 0.0, for_kernels(RandomisationSettings()), VEHICLE
    )
    return build


def after(steps, curvature, speed, soil_water=DRY):
    body, build = empty_rows(vehicle.Body, 1)[0], nominal(soil_water)
    for _ in range(steps):
        vehicle.move(body, curvature, speed, build, VEHICLE)
    return body


def test_it_speeds_up_at_its_limit_and_settles():
    assert after(20, 0.0, 6.0)["speed_mps"] == pytest.approx(3.0)
    assert after(20, 0.0, 6.0)["x_m"] == pytest.approx(3.0, abs=0.05)
    assert after(100, 0.0, 6.0)["speed_mps"] == pytest.approx(6.0, abs=1e-3)


@pytest.mark.parametrize(("curvature", "speed"), [(0.1, 1.0), (-0.2, 1.0), (0.1, -1.0)])
def test_at_a_walk_it_turns_as_commanded(curvature, speed):
    assert after(100, curvature, speed)["yaw_rate_radps"] / speed == pytest.approx(curvature, rel=0.02)


def test_wet_soil_limits_the_turn():
    dry, wet = (after(200, 0.12, 6.0, water)["lateral_mps2"] for water in (DRY, WET))
    assert wet == pytest.approx(0.3 * 9.81, rel=0.02)
    assert 3.5 < dry < 0.12 * 36


@given(
    st.lists(st.tuples(st.floats(-0.2, 0.2), st.floats(-1.5, 6)), min_size=1, max_size=20), st.floats(0, 1.5)
)
def test_no_commands_make_it_blow_up(held_commands, soil_water):
    body, build = empty_rows(vehicle.Body, 1)[0], nominal(soil_water)
    for curvature, speed in np.repeat(held_commands, 15, axis=0):
        vehicle.move(body, curvature, speed, build, VEHICLE)
        assert abs(body["yaw_rate_radps"]) < 2
        assert abs(body["slide_mps"]) < 8


@pytest.mark.parametrize(
    ("action", "speed"), [(1, 6), (0.5, 3), (0, 0), (-0.13, 0), (-0.2, -0.3), (-1, -1.5)]
)
def test_what_a_speed_action_asks_for(action, speed):
    assert commands.requested_mps(float(action), VEHICLE) == pytest.approx(speed)


def test_reverse_stops_shifts_and_holds_for_1_1_s():
    command = empty_rows(commands.Command, 1)[0]
    commands.begin_with(command, 0.0, 0.0, VEHICLE)
    command["speed_action"] = -1.0
    assert (commands.shift_gears(command, 2.0, VEHICLE), command["gear"]) == (0, commands.DRIVE)
    assert [commands.shift_gears(command, 0.0, VEHICLE) for _ in range(12)] == [0] * 11 + [-1.5]
    assert command["gear"] == commands.REVERSE


def test_the_launch_hold_lasts_until_the_vehicle_moves():
    command = empty_rows(commands.Command, 1)[0]
    assert commands.hold_launch(command, -0.5, 0.0, VEHICLE) == -0.5
    command["speed_action"] = 0.375
    assert commands.hold_launch(command, -0.5, 0.1, VEHICLE) == 0.375
    assert commands.hold_launch(command, 0.7, 0.1, VEHICLE) == 0.7
    assert commands.hold_launch(command, -0.5, 1.0, VEHICLE) == -0.5


def test_nan_is_a_stop_and_the_rest_is_clipped():
    assert commands.safe_action(0.5, math.nan) == commands.safe_action(math.nan, 0.5) == (0, 0)
    assert commands.safe_action(-math.inf, 3.0) == (-1, 1)
