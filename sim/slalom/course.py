"""The posts, and the two paths between them. A side is 1 to pass above the first post, and -1 below."""

import math

from acres_rl.sim.kernels import clip, kernel

LINE_Y_M = 0.55
START_X_M, START_DEVIATION_M = -0.5, 0.01
FIRST_POST_X_M, POST_GAP_M, RUN_OUT_M = -0.3, 0.2, 0.1
TOUCH_M, CLEARANCE_M, ARRIVAL_M = 0.05, 0.1, 0.02
SPEED_MPS, TIME_ALLOWANCE = 0.15, 1.6
SIDES = (1.0, -1.0)


@kernel
def post_x_m(post: float) -> float:
    return FIRST_POST_X_M + POST_GAP_M * post


@kernel
def end_x_m(posts: float) -> float:
    return post_x_m(posts - 1) + RUN_OUT_M


@kernel
def time_limit_s(posts: float) -> float:
    return TIME_ALLOWANCE * (end_x_m(posts) - START_X_M) / SPEED_MPS


@kernel
def nearest_post(x_m: float, posts: float) -> float:
    return clip(float(round((x_m - FIRST_POST_X_M) / POST_GAP_M)), 0.0, posts - 1)


@kernel
def path_y_m(x_m: float, side: float, posts: float) -> float:
    past_first_m = clip(x_m, START_X_M, end_x_m(posts)) - FIRST_POST_X_M
    half_wave_m = POST_GAP_M if past_first_m > 0 else 2 * (FIRST_POST_X_M - START_X_M)
    return LINE_Y_M + side * CLEARANCE_M * math.cos(math.pi * past_first_m / half_wave_m)
