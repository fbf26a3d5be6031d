"""A planar arm of two equal links, with its base at the origin and a positive elbow angle."""

import math

from acres_rl.sim.kernels import clip, kernel

STEP_S = 0.05
LINK_M = 0.5
# The joint velocity that an action of 1 asks for.
FASTEST_RADPS = 1.5
DAMPING = 1e-4


@kernel
def cup_at(shoulder_rad: float, elbow_rad: float) -> tuple[float, float]:
    forearm_rad = shoulder_rad + elbow_rad
    return (
        LINK_M * (math.cos(shoulder_rad) + math.cos(forearm_rad)),
        LINK_M * (math.sin(shoulder_rad) + math.sin(forearm_rad)),
    )


@kernel
def joints_at(x_m: float, y_m: float) -> tuple[float, float]:
    half_elbow_rad = math.acos(min(math.hypot(x_m, y_m) / (2 * LINK_M), 1.0))
    return math.atan2(y_m, x_m) - half_elbow_rad, 2 * half_elbow_rad


@kernel
def jacobian(shoulder_rad: float, elbow_rad: float) -> tuple[float, float, float, float]:
    """Gives the cup's x by shoulder and by elbow, and then its y by each."""
    x_m, y_m = cup_at(shoulder_rad, elbow_rad)
    forearm_rad = shoulder_rad + elbow_rad
    return -y_m, -LINK_M * math.sin(forearm_rad), x_m, LINK_M * math.cos(forearm_rad)


@kernel
def action_for(shoulder_rad: float, elbow_rad: float, x_mps: float, y_mps: float) -> tuple[float, float]:
    """Gives the action that moves the cup at a velocity, by damped least squares."""
    a, b, c, d = jacobian(shoulder_rad, elbow_rad)
    xx, xy, yy = a * a + b * b + DAMPING, a * c + b * d, c * c + d * d + DAMPING
    scale = 1 / ((xx * yy - xy * xy) * FASTEST_RADPS)
    u, v = scale * (yy * x_mps - xy * y_mps), scale * (xx * y_mps - xy * x_mps)
    return clip(a * u + c * v, -1.0, 1.0), clip(b * u + d * v, -1.0, 1.0)
