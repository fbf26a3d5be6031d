"""The controls that a person steers with, and how keys move them.

Terminals report no key release, so a key moves a set-point to its next notch, where it stays.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Move = Literal["left", "right", "faster", "slower", "centre", "brake"]
STEERING, SPEED = 0, 1
# A notch nearer than this share of the range is passed over, so that each press can be felt.
LEAST_MOVE = 0.005


class Control(Struct, frozen=True):
    """A task's first control steers, with left positive, and its second sets the speed. Both rest at 0."""

    name: str
    range: tuple[float, float]
    notches: tuple[float, ...]


def moved(controls: Sequence[Control], command: Sequence[float], move: Move) -> list[float]:
    """Gives the set-points after one key."""
    axis = STEERING if move in ("left", "right", "centre") else SPEED
    (low, high), notches = controls[axis].range, controls[axis].notches
    result, least = list(command), LEAST_MOVE * (high - low)
    if move in ("centre", "brake"):
        result[axis] = 0.0
    elif move in ("left", "faster"):
        result[axis] = min((notch for notch in notches if notch > command[axis] + least), default=high)
    else:
        result[axis] = max((notch for notch in notches if notch < command[axis] - least), default=low)
    return result
