"""A simulated operator, who sees only the frames that a console shows and has only its keys."""

import cmath
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from acres_rl.protocol.controls import SPEED, STEERING, Control, Move, moved
from acres_rl.protocol.driving import Frame
from acres_rl.protocol.scene import Line
from acres_rl.protocol.settings.world import VehicleSettings
from acres_rl.sim.scouting.vehicle import STEP_S

PRESSES_PER_S, REACTION_S = 5.0, 0.3
# About one dot of the map at 80x24.
JUDGEMENT_M = 0.2
LOOK_M, LOOK_S = 2.5, 0.8
LATERAL_MPS2, BRAKING_MPS2, SLOWEST_MPS = 1.5, 1.2, 2.5
MOVES: dict[int, tuple[Move, ...]] = {STEERING: ("left", "right", "centre"), SPEED: ("faster", "slower")}


class KeyboardOperator:
    """Reacts to each frame `REACTION_S` late, and presses at most `PRESSES_PER_S`, both by the wall clock."""

    def __init__(
        self, controls: Sequence[Control], vehicle: VehicleSettings, time_scale: float, seed: int
    ) -> None:
        self._controls, self._vehicle = controls, vehicle
        frame_s = STEP_S / time_scale
        self._frames = deque[Frame](maxlen=math.ceil(round(REACTION_S / frame_s, 6)) + 1)
        self._presses_a_frame, self._presses = PRESSES_PER_S * frame_s, 0.0
        self._random = np.random.default_rng(seed)
        self._command: list[float] = []

    def command(self, frame: Frame) -> list[float]:
        """Takes each frame in turn, and gives the set-points after this frame's keys."""
        self._frames.append(frame)
        self._command = self._command or frame.policy_command
        wanted = self._wanted(self._frames[0])
        self._presses = self._presses % 1 + self._presses_a_frame
        for _ in range(int(self._presses)):
            self._command = self._pressed(wanted)
        return self._command

    def _pressed(self, wanted: tuple[float, float]) -> list[float]:
        """Presses the key that brings the set-points nearest to what is wanted, if any does."""
        options = [moved(self._controls, self._command, move) for moves in MOVES.values() for move in moves]
        return min(
            [self._command, *options],
            key=lambda option: 3 * abs(option[STEERING] - wanted[0]) + abs(option[SPEED] - wanted[1]),
        )

    def _wanted(self, frame: Frame) -> tuple[float, float]:
        """Lays the arc on the path some way ahead, and slows for the bends in sight."""
        vehicle, pose = self._vehicle, frame.pose
        line = next(shape for shape in frame.scene.shapes if isinstance(shape, Line) and shape.role == "path")
        path = (np.array(line.points) @ (1, 1j) - complex(pose.x_m, pose.y_m)) * cmath.exp(
            -1j * pose.heading_rad
        )
        path = path[min(int(np.abs(path[:25]).argmin()), len(path) - 2) :]
        station_m = np.concatenate([[0], np.abs(np.diff(path)).cumsum()])
        speed_mps = next(gauge.value for gauge in frame.gauges if gauge.unit == "m/s")
        aim = np.interp(LOOK_M + LOOK_S * abs(speed_mps), station_m, path) + vehicle.wheelbase_m / 2
        aim += 1j * JUDGEMENT_M * self._random.normal()
        curvature = 2 * aim.imag / abs(aim) ** 2

        bends = np.abs(np.diff(np.unwrap(np.angle(np.diff(path))))) / np.diff(station_m)[1:]
        room_m = np.maximum(station_m[1:-1] - abs(speed_mps), 0)
        squared = np.min(LATERAL_MPS2 / (bends + 1e-6) + 2 * BRAKING_MPS2 * room_m, initial=np.inf)
        allowed_mps = max(math.sqrt(min(squared, LATERAL_MPS2 / (abs(curvature) + 1e-6))), SLOWEST_MPS)
        return curvature / vehicle.max_curvature_per_m, min(allowed_mps / vehicle.max_speed_mps, 1.0)
