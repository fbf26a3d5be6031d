"""A batch of scouting environments, stepped by compiled kernels on worker threads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.kernels import allocating_kernel, kernel
from acres_rl.sim.randomness import next_bits, stream_seeds
from acres_rl.sim.records import as_bytes, empty_rows, for_kernels
from acres_rl.sim.scouting.bank import Roster, Share, joined, roster_of
from acres_rl.sim.scouting.context import Context
from acres_rl.sim.scouting.episode import observe_episode, step_episode
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.hazards import HAZARDS_SHAPE
from acres_rl.sim.scouting.lidar import BEAMS
from acres_rl.sim.scouting.onboard import take_command
from acres_rl.sim.scouting.routes import ARRIVAL_M
from acres_rl.sim.scouting.spec import SUCCESS, UNCOVERED
from acres_rl.sim.scouting.starting import start_episode
from acres_rl.sim.scouting.state import DRAWN, Episode, Rules, World
from acres_rl.sim.snapshots import Snapshot, converted
from acres_rl.sim.stepping import blank_step
from acres_rl.sim.task import NOT_ENDED, Batch, Outcomes, TaskSpec
from acres_rl.sim.workers import Workers

# A thread is not worth waking for fewer.
SMALLEST_SHARE = 96
# The cost J is no setting: scores must compare across runs.
COST_PER_CROP_M2, COST_PER_EDGE_BAND_M2, FAILURE_TIME_FACTOR = 2.0, 0.1, 3.0


class Views(NamedTuple):
    """What each environment sees: the observation, and the measured ranges that the shield reads."""

    observation: Floats
    scans: Floats


class ScoutingSimulator:
    """In training, an environment draws its courses. Otherwise slot i has assignment i."""

    def __init__(
        self, farm: Farm, roster: Roster, count: int, rules: Rules, spec: TaskSpec, workers: Workers
    ) -> None:
        self.spec, self.fingerprint = spec, roster.digest
        self.world = World.of(farm, roster.bank, rules, spec)
        self.state = empty_rows(Episode, count)
        self.state["assignment"] = DRAWN if rules.training else np.arange(count)
        self.observation: Floats = np.zeros((count, spec.observation_size), np.float32)
        self.scans: Floats = np.zeros((count, BEAMS), np.float32)
        self._views = Views(self.observation, self.scans)
        self.rules, self._rules = rules, for_kernels(rules)
        self._farm, self._own, self._courses = farm, roster, roster.courses
        self._guests = self.state[:0]
        self._workers = workers
        self._shares = workers.slices(count, SMALLEST_SHARE)

    def seed(self, seed: tuple[int, ...]) -> None:
        self.state["stream"]["counter"] = stream_seeds(seed, len(self.state))

    def reset(self, slots: Integers) -> None:
        self._observe(slots, restart=True)

    def step(self, actions: Floats, by_person: bool = False) -> tuple[Floats, Integers]:
        actions, terms, ending = blank_step(self, actions)

        def step_share(share: slice) -> None:
            self.step_slots(share.start, actions[share], by_person, terms[share], ending[share])

        if len(self._shares) == 1:
            self.step_slots(0, actions, by_person, terms, ending)
        else:
            self._workers.map(step_share, self._shares)
        return terms, ending

    def step_slots(
        self, first: int, actions: Floats, by_person: bool, terms: Floats, ending: Integers
    ) -> None:
        _step(self.state, first, actions, by_person, terms, ending, self._views, self.world, self._rules)

    def parts(self, shares: Sequence[slice]) -> Sequence[Batch]:
        return [_Part(self, share) for share in shares]

    def observe(self) -> None:
        self._observe(np.arange(len(self.state)))

    def outcomes(self, rows: Rows) -> Outcomes:
        tally, routes = rows["tally"], self.world.bank.routes[rows["route"]]
        time_s = tally["steps"] * self.spec.step_s
        charged_s = np.where(rows["ending"] == SUCCESS, time_s, FAILURE_TIME_FACTOR * routes["nominal_s"])
        cost = charged_s + COST_PER_CROP_M2 * tally["crop_m2"] + COST_PER_EDGE_BAND_M2 * tally["edge_band_m2"]
        to_cover_m = np.where(routes["loops_m"] > 0, routes["loops_m"], routes["goal_m"] - ARRIVAL_M)
        covered = np.minimum(tally["covered_m"] / to_cover_m, 1)
        shielded = tally["shielded_steps"] / np.maximum(tally["steps"], 1)
        measures = np.column_stack([covered, tally["crop_m2"], tally["edge_band_m2"], time_s, cost, shielded])
        return Outcomes(
            rows["ending"].copy(), tally["steps"].copy(), tally["terms"].copy(), measures, routes["rehearses"]
        )

    def ended_at(self, rows: Rows) -> Floats:
        """A mission that missed a loop drives on home, but it failed at that loop's entry."""
        bank, missed = self.world.bank, rows["tally"]["missed_point"]
        entries = bank.points[bank.routes["first_point"][rows["route"]] + missed]
        places = np.column_stack([rows["body"]["x_m"], rows["body"]["y_m"]])
        return np.where(((rows["ending"] == UNCOVERED) & (missed > 0))[:, None], entries, places)

    def describe(self, row: Rows) -> str:
        return self._courses[int(row["route"][0])].name

    def snapshot(self, row: Rows) -> Snapshot:
        context = Context.of(self._farm, self._courses[int(row["route"][0])], self.rules)
        return Snapshot.of(context.packed(), self.alone(row))

    def alone(self, rows: Rows) -> Rows:
        copies = rows.copy()
        copies["route"] = copies["assignment"] = 0
        return copies

    def host(self, snapshots: Sequence[Snapshot]) -> None:
        self._guests, roster = empty_rows(Episode, len(snapshots)), self._own
        for guest, snapshot in enumerate(snapshots):
            self._guests[guest : guest + 1] = converted(snapshot.rows(), self.state.dtype)
        self._guests["route"] = self.world.own_routes + np.arange(len(snapshots))
        if courses := [Context.unpacked(snapshot).course() for snapshot in snapshots]:
            roster = joined(roster, roster_of([Share(courses)], self._farm.ground, self.rules.vehicle))
        self._courses, self.fingerprint = roster.courses, roster.digest
        self.world = self.world._replace(bank=roster.bank)

    def visit(self, slots: Integers, guests: Integers) -> None:
        rows = self._guests.take(guests)
        for name in ("stream", "assignment"):
            rows[name] = self.state[name][slots]
        as_bytes(self.state)[slots] = as_bytes(rows)
        _redraw(self.state, slots)
        self._observe(slots)

    def _observe(self, slots: Integers, restart: bool = False) -> None:
        _observe(self.state, slots, restart, self._views, self.world, self._rules)


class _Part:
    def __init__(self, whole: ScoutingSimulator, slots: slice) -> None:
        self._whole, self._first = whole, slots.start
        self.spec, self.state, self.observation = whole.spec, whole.state[slots], whole.observation[slots]

    def reset(self, slots: Integers) -> None:
        self._whole.reset(slots + self._first)

    def step(self, actions: Floats, by_person: bool = False) -> tuple[Floats, Integers]:
        actions, terms, ending = blank_step(self, actions)
        self._whole.step_slots(self._first, actions, by_person, terms, ending)
        return terms, ending


@kernel
def _redraw(state: Rows, slots: Integers) -> None:
    for slot in slots:
        state[slot].errors.stream.counter = next_bits(state[slot].stream)


@allocating_kernel
def _step(
    state: Rows,
    first: int,
    actions: Floats,
    by_person: bool,
    terms: Floats,
    ending: Integers,
    views: Views,
    world: World,
    rules: Rules,
) -> None:
    scratch = np.empty(HAZARDS_SHAPE)
    for index in range(len(actions)):
        slot = first + index
        episode, scan = state[slot], views.scans[slot]
        if episode.ending == NOT_ENDED:
            command, speed_mps, readings = episode.command, episode.body.speed_mps, episode.readings
            orders = take_command(
                command, actions[index], by_person, speed_mps, readings, scan, scratch, world, rules
            )
            step_episode(episode, orders, terms[index], world, rules)
            observe_episode(episode, views.observation[slot], scan, world, rules)
            ending[index] = episode.ending


@kernel
def _observe(state: Rows, slots: Integers, restart: bool, views: Views, world: World, rules: Rules) -> None:
    for slot in slots:
        if restart:
            start_episode(state[slot], world, rules)
        observe_episode(state[slot], views.observation[slot], views.scans[slot], world, rules)
