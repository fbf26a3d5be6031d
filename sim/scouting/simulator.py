"""A batch of scouting environments, stepped by compiled kernels on worker threads."""

from collections.abc import Sequence

import numpy as np

from acres_rl.sim.arrays import Floats, Integers, Rows
from acres_rl.sim.kernels import allocating_kernel, kernel
from acres_rl.sim.randomness import next_bits, stream_seeds
from acres_rl.sim.records import as_bytes, empty_rows, for_kernels
from acres_rl.sim.scouting.context import Context
from acres_rl.sim.scouting.episode import observe_episode, start_episode, step_episode
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.paths import Course
from acres_rl.sim.scouting.judging import coverage
from acres_rl.sim.scouting.lidar import BEAMS
from acres_rl.sim.scouting.routes import bank_of, digest_of, joined
from acres_rl.sim.scouting.spec import SPEC, SUCCESS
from acres_rl.sim.scouting.state import ANY_ROUTE, Episode, Rules, World
from acres_rl.sim.snapshots import Snapshot, converted
from acres_rl.sim.stepping import blank_step
from acres_rl.sim.task import NOT_ENDED, Outcomes
from acres_rl.sim.workers import Workers

# A thread is not worth waking for fewer.
SMALLEST_SHARE = 96
# The cost J is no setting: scores must compare across runs.
COST_PER_CROP_M2, COST_PER_EDGE_BAND_M2, FAILURE_TIME_FACTOR = 2.0, 0.1, 3.0


class ScoutingSimulator:
    """In training, an environment draws its courses. Otherwise slot i drives course i, round and round."""

    spec = SPEC

    def __init__(
        self, farm: Farm, courses: Sequence[Course], count: int, rules: Rules, workers: Workers
    ) -> None:
        self.world = World(
            farm.ground, farm.walls, bank_of(courses, farm.ground, rules.vehicle), len(courses)
        )
        self.state = empty_rows(Episode, count)
        self.state["assigned_route"] = ANY_ROUTE if rules.training else np.arange(count) % len(courses)
        self.observation: Floats = np.zeros((count, SPEC.observation_size), np.float32)
        self.fingerprint = self._own_digest = digest_of(self.world.bank)
        self.rules, self._rules = rules, for_kernels(rules)
        self._farm, self._courses, self._own_bank = farm, list(courses), self.world.bank
        self._guests = self.state[:0]
        self._workers = workers
        self._shares = workers.slices(count, SMALLEST_SHARE)

    def seed(self, seed: tuple[int, ...]) -> None:
        self.state["stream"]["counter"] = stream_seeds(seed, len(self.state))

    def reset(self, slots: Integers) -> None:
        _reset(self.state, slots, self.observation, self.world, self._rules)

    def step(self, actions: Floats, by_person: bool = False) -> tuple[Floats, Integers]:
        actions, terms, ending = blank_step(self, actions)

        def step_share(share: slice) -> None:
            slots = (share.start, share.stop)
            _step(
                self.state,
                slots,
                actions,
                by_person,
                terms,
                ending,
                self.observation,
                self.world,
                self._rules,
            )

        self._workers.map(step_share, self._shares)
        return terms, ending

    def observe(self) -> None:
        self.scans()

    def scans(self) -> Floats:
        """Observes, and gives each environment's measured LiDAR ranges: (environments, 360)."""
        scans = np.empty((len(self.state), BEAMS), np.float32)
        _observe(self.state, self.observation, scans, self.world, self._rules)
        return scans

    def outcomes(self, rows: Rows) -> Outcomes:
        tally, routes = rows["tally"], self.world.bank.routes[rows["route"]]
        time_s = tally["steps"] * SPEC.step_s
        charged_s = np.where(rows["ending"] == SUCCESS, time_s, FAILURE_TIME_FACTOR * routes["nominal_s"])
        cost = charged_s + COST_PER_CROP_M2 * tally["crop_m2"] + COST_PER_EDGE_BAND_M2 * tally["edge_band_m2"]
        covered = list(map(coverage, tally["covered_m"].tolist(), routes["length_m"].tolist()))
        measures = np.column_stack([covered, tally["crop_m2"], tally["edge_band_m2"], time_s, cost])
        return Outcomes(rows["ending"].copy(), tally["steps"].copy(), tally["terms"].copy(), measures)

    def describe(self, row: Rows) -> str:
        return self._courses[int(row["route"][0])].name

    def snapshot(self, row: Rows) -> Snapshot:
        context = Context.of(self._farm, self._courses[int(row["route"][0])], self.rules)
        return Snapshot.of(context.packed(), self.alone(row))

    def alone(self, rows: Rows) -> Rows:
        copies = rows.copy()
        copies["route"] = copies["assigned_route"] = 0
        return copies

    def host(self, snapshots: Sequence[Snapshot]) -> None:
        own, bank = self.world.own_routes, self._own_bank
        self._courses[own:] = [Context.unpacked(snapshot).course() for snapshot in snapshots]
        self._guests = empty_rows(Episode, len(snapshots))
        for guest, snapshot in enumerate(snapshots):
            self._guests[guest : guest + 1] = converted(snapshot.rows(), self.state.dtype)
        self._guests["route"] = own + np.arange(len(snapshots))
        self.fingerprint = self._own_digest
        if snapshots:
            guests = bank_of(self._courses[own:], self._farm.ground, self.rules.vehicle)
            bank, self.fingerprint = joined(bank, guests), self._own_digest + digest_of(guests)
        self.world = self.world._replace(bank=bank)

    def visit(self, slots: Integers, guests: Integers) -> None:
        rows = self._guests.take(guests)
        for name in ("stream", "assigned_route"):
            rows[name] = self.state[name][slots]
        as_bytes(self.state)[slots] = as_bytes(rows)
        _redraw(self.state, slots, self.observation, self.world, self._rules)


@allocating_kernel
def _reset(state: Rows, slots: Integers, observation: Floats, world: World, rules: Rules) -> None:
    scan = np.empty(BEAMS, np.float32)
    for slot in slots:
        start_episode(state[slot], world, rules)
        observe_episode(state[slot], observation[slot], scan, world, rules)


@allocating_kernel
def _redraw(state: Rows, slots: Integers, observation: Floats, world: World, rules: Rules) -> None:
    scan = np.empty(BEAMS, np.float32)
    for slot in slots:
        episode = state[slot]
        episode.errors.stream.counter = next_bits(episode.stream)
        observe_episode(episode, observation[slot], scan, world, rules)


@allocating_kernel
def _step(
    state: Rows,
    slots: tuple[int, int],
    actions: Floats,
    by_person: bool,
    terms: Floats,
    ending: Integers,
    observation: Floats,
    world: World,
    rules: Rules,
) -> None:
    scan = np.empty(BEAMS, np.float32)
    for slot in range(*slots):
        episode = state[slot]
        if episode.ending == NOT_ENDED:
            step_episode(episode, actions[slot], by_person, terms[slot], world, rules)
            observe_episode(episode, observation[slot], scan, world, rules)
            ending[slot] = episode.ending


@kernel
def _observe(state: Rows, observation: Floats, scans: Floats, world: World, rules: Rules) -> None:
    for slot in range(len(state)):
        observe_episode(state[slot], observation[slot], scans[slot], world, rules)
