from acres_rl.protocol.controls import moved
from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.scouting.operator import KeyboardOperator

MOVES = ("left", "right", "faster", "slower", "centre", "brake")


def test_a_simulated_operator_drives_a_loop_with_one_key_a_frame(finished, client):
    with client.takeover("a", "simulated", "step", stage=2, seed=0) as wheel:
        operator = KeyboardOperator(wheel.controls, VehicleSettings(), time_scale=0.5, seed=0)
        while not wheel.frame.ending:
            held = wheel.frame.command or wheel.frame.policy_command
            command = operator.command(wheel.frame)
            assert command in [held, *(moved(wheel.controls, held, move) for move in MOVES)]
            wheel.drive(command)
    assert (wheel.frame.ending, wheel.labelled) == ("success", wheel.frame.step)
