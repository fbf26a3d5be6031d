"""A simulated operator, limited to the console's keys, drives field loops at half speed."""

import itertools

import numpy as np

from acres_rl.protocol import Client
from acres_rl.protocol.controls import moved
from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.scouting.operator import KeyboardOperator

from bench import options, scratch_daemon

TIME_SCALE = 0.5
LABELS_PER_EPISODE = 100


def careful(controls, seed):
    return KeyboardOperator(controls, VehicleSettings(), TIME_SCALE, seed).command


def random_keys(controls, seed):
    random, moves = np.random.default_rng(seed), ("left", "right", "faster", "slower")
    return lambda frame: moved(controls, frame.command or frame.policy_command, random.choice(moves))


def only_brakes(controls, seed):
    return lambda frame: [0.0, 0.0]


def always_left(controls, seed):
    return lambda frame: [0.55, 0.3]


def drive(
    client: Client, run: str, operator, number: int, most_steps: float = np.inf, advise=False, **episode
):
    """Steps the vehicle frame by frame. The operator counts its own delays in frames."""
    with client.takeover(run, f"simulated {operator.__name__}", "step", **episode) as wheel:
        command = operator(wheel.controls, number)
        while not wheel.frame.ending and wheel.frame.labelled < most_steps:
            wheel.drive(command(wheel.frame), advise=advise)
    return wheel


def label(client: Client, run: str, operator, frames: int, first_seed: int = 0, advise: bool = False) -> None:
    """Labels 10 s from each failure in the inbox that is not corrected yet, and then from fresh episodes."""
    failures = [failure for failure in client.failures(run) if not failure.corrected]
    for number in itertools.count():
        episode = (
            {"failure": failures[number].id} if number < len(failures) else {"seed": first_seed + number}
        )
        most = min(frames, LABELS_PER_EPISODE)
        frames -= drive(client, run, operator, first_seed + number, most, advise, **episode).labelled
        if not frames:
            return


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--loops", type=int, default=10)
    arguments = parser.parse_args()
    with scratch_daemon() as client:
        only_loops = {"curriculum.stages.1.fields": "all", "curriculum.stages.1.rehearsal": []}
        client.start("a", farm=arguments.farm, set=only_loops, max_env_steps=1)
        client.wait("a")
        completed = 0
        for loop in range(arguments.loops):
            wheel = drive(client, "a", careful, loop, stage=1, seed=loop)
            crop = next(gauge.value for gauge in wheel.frame.gauges if gauge.name == "crop")
            frame = wheel.frame
            print(f"{wheel.opened.episode}: {frame.ending} after {frame.step / 10} s, {crop:.1f} m² of crop")
            completed += wheel.frame.ending == "success"
    print(f"{completed} of {arguments.loops} loops completed")


if __name__ == "__main__":
    main()
