"""A batch of slalom environments."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from acres_rl.protocol.settings.world import SlalomSettings
from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.kernels import clip, kernel
from acres_rl.sim.randomness import Stream, normal, stream_seeds
from acres_rl.sim.records import Record, empty_rows, for_kernels
from acres_rl.sim.slalom import arm, course
from acres_rl.sim.slalom.spec import COLLISION, ENDING, PROGRESS, SPEC, SUCCESS, TIMEOUT
from acres_rl.sim.snapshots import Snapshot, converted
from acres_rl.sim.stepping import blank_step
from acres_rl.sim.task import NOT_ENDED, OWN_STAGE, Batch, Outcomes

# Rewards are for PPO alone. They are one for each gap between posts, and this for success or a touch.
ENDING_REWARD = 1.0


class Episode(Record):
    """`x_m` and `y_m` are the cup's place, and `executed` is the last action, before the gust."""

    stream: Stream
    ending: int
    steps: int
    shoulder_rad: float
    elbow_rad: float
    x_m: float
    y_m: float
    executed: Annotated[list[float], 2]
    terms: Annotated[list[float], 2]


class SlalomSimulator:
    spec = SPEC

    def __init__(self, rules: SlalomSettings, count: int) -> None:
        self.rules, self._rules = rules, for_kernels(rules)
        self.state = empty_rows(Episode, count)
        self.observation: Floats = np.zeros((count, SPEC.observation_size), np.float32)
        self.fingerprint = f"{rules.posts} posts"
        self._guests = self.state[:0]

    def seed(self, seed: tuple[int, ...]) -> None:
        self.state["stream"]["counter"] = stream_seeds(seed, len(self.state))

    def reset(self, slots: Integers) -> None:
        _reset(self.state, slots, self.observation)

    def step(self, actions: Floats, by_person: bool = False) -> tuple[Floats, Integers]:
        actions, terms, ending = blank_step(self, actions)
        _step(self.state, actions, terms, ending, self.observation, self._rules)
        return terms, ending

    def parts(self, shares: Sequence[slice]) -> Sequence[Batch]:
        return ()

    def observe(self) -> None:
        _observe_all(self.state, self.observation)

    def outcomes(self, rows: Rows) -> Outcomes:
        gaps, touched = (rows["x_m"] - course.FIRST_POST_X_M) / course.POST_GAP_M, rows["ending"] == COLLISION
        passed = np.where(touched, gaps.round(), np.ceil(gaps)).clip(0, self.rules.posts)
        measures = np.column_stack([passed, touched & (passed == 0), rows["steps"] * SPEC.step_s])
        return Outcomes(
            rows["ending"].copy(),
            rows["steps"].copy(),
            rows["terms"].copy(),
            measures,
            np.full(len(rows), OWN_STAGE),
        )

    def ended_at(self, rows: Rows) -> Floats:
        return np.column_stack([rows["x_m"], rows["y_m"]])

    def describe(self, row: Rows) -> str:
        return f"slalom of {self.rules.posts} post{'s' * (self.rules.posts > 1)}"

    def snapshot(self, row: Rows) -> Snapshot:
        return Snapshot.of(msgspec.msgpack.encode(self.rules), row)

    def alone(self, rows: Rows) -> Rows:
        return rows

    def host(self, snapshots: Sequence[Snapshot]) -> None:
        guests = (converted(snapshot.rows(), self.state.dtype) for snapshot in snapshots)
        self._guests = np.concatenate([self.state[:0], *guests])

    def visit(self, slots: Integers, guests: Integers) -> None:
        rows = self._guests[guests]
        rows["stream"] = self.state["stream"][slots]
        self.state[slots] = rows
        self.observe()


def rules_of(snapshot: Snapshot) -> SlalomSettings:
    return msgspec.msgpack.decode(snapshot.context, type=SlalomSettings)


@kernel
def place_cup(episode: Episode, x_m: float, y_m: float) -> None:
    episode.shoulder_rad, episode.elbow_rad = arm.joints_at(x_m, y_m)
    episode.x_m, episode.y_m = arm.cup_at(episode.shoulder_rad, episode.elbow_rad)


@kernel
def _reset(state: Rows, slots: Integers, observation: Floats) -> None:
    for slot in slots:
        episode = state[slot]
        episode.ending, episode.steps = NOT_ENDED, 0
        for index in range(2):
            episode.executed[index] = episode.terms[index] = 0.0
        offset_m = course.START_DEVIATION_M * normal(episode.stream)
        place_cup(episode, course.START_X_M, course.LINE_Y_M + offset_m)
        _observe(episode, observation[slot])


@kernel
def _step(
    state: Rows, actions: Floats, terms: Floats, ending: Integers, observation: Floats, rules: SlalomSettings
) -> None:
    for slot in range(len(state)):
        episode = state[slot]
        if episode.ending == NOT_ENDED:
            before_m = episode.x_m
            _move(episode, actions[slot], rules.gust_radps)
            episode.ending = ending[slot] = _ending_of(episode, rules.posts)
            terms[slot, PROGRESS] = (episode.x_m - before_m) / course.POST_GAP_M
            terms[slot, ENDING] = ENDING_REWARD * (
                (episode.ending == SUCCESS) - (episode.ending == COLLISION)
            )
            for term in range(len(episode.terms)):
                episode.terms[term] += terms[slot, term]
            _observe(episode, observation[slot])


@kernel
def _move(episode: Episode, action: Floats, gust_radps: float) -> None:
    """An action that is not a number holds its joint still."""
    for axis in range(2):
        episode.executed[axis] = 0.0 if math.isnan(action[axis]) else clip(float(action[axis]), -1.0, 1.0)
    shoulder_radps = arm.FASTEST_RADPS * episode.executed[0] + gust_radps * normal(episode.stream)
    elbow_radps = arm.FASTEST_RADPS * episode.executed[1] + gust_radps * normal(episode.stream)
    episode.shoulder_rad += arm.STEP_S * shoulder_radps
    episode.elbow_rad += arm.STEP_S * elbow_radps
    episode.x_m, episode.y_m = arm.cup_at(episode.shoulder_rad, episode.elbow_rad)
    episode.steps += 1


@kernel
def _ending_of(episode: Episode, posts: float) -> int:
    post_x_m = course.post_x_m(course.nearest_post(episode.x_m, posts))
    if math.hypot(episode.x_m - post_x_m, episode.y_m - course.LINE_Y_M) < course.TOUCH_M:
        return COLLISION
    if episode.x_m >= course.end_x_m(posts) - course.ARRIVAL_M:
        return SUCCESS
    return TIMEOUT if episode.steps >= step_limit(posts) else NOT_ENDED


@kernel
def step_limit(posts: float) -> int:
    return math.ceil(course.time_limit_s(posts) / arm.STEP_S - 1e-9)


@kernel
def _observe(episode: Episode, seen: Floats) -> None:
    seen[0], seen[1] = episode.shoulder_rad, episode.elbow_rad


@kernel
def _observe_all(state: Rows, observation: Floats) -> None:
    for slot in range(len(state)):
        _observe(state[slot], observation[slot])
