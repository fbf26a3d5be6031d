"""Scouting on one farm: which episodes each stage trains on and is judged by."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from acres_rl.protocol.settings.training import Config, StageSettings
from acres_rl.sim.arrays import Integers, Rows
from acres_rl.sim.scouting.cab import ScoutingCab
from acres_rl.sim.scouting.context import Context
from acres_rl.sim.scouting.farm import paths
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.scouting.farm.paths import Course
from acres_rl.sim.scouting.reference import ReferenceDriver
from acres_rl.sim.scouting.simulator import ScoutingSimulator
from acres_rl.sim.scouting.spec import SPEC
from acres_rl.sim.scouting.state import Rules
from acres_rl.sim.scouting.tutor import ScoutingTutor
from acres_rl.sim.snapshots import Snapshot, converted
from acres_rl.sim.task import JUDGING_SEED, Simulator
from acres_rl.sim.workers import Workers

# Transits depend on the farm and one of these alone, so runs with different seeds meet the same ones.
TRANSIT_SEEDS = {"train": 0, "validation": 1, "test": 2, "all": 3}


class ScoutingTask:
    spec = SPEC

    def __init__(self, farm: Farm, config: Config, workers: Workers) -> None:
        self.farm = farm
        self._config = config
        self._workers = workers

    def describe(self) -> str:
        report = self.farm.report
        guesses = f", {len(report.links)} guessed links" if report.links else ""
        return report.summary + guesses + ("; `acres farm` tells more" if guesses or report.skipped else "")

    def training(self, stage: StageSettings, count: int) -> ScoutingSimulator:
        if stage.missions == "transit":
            courses = self.transits("train", stage.transits, stage.home_share)
        else:
            courses = paths.laps(self.farm, self._training_fields(stage) or self.fields("train"))
        return self._simulator(courses, count, stage.noise_scale, training=True)

    def validation(self, stage: StageSettings) -> ScoutingSimulator:
        if stage.missions == "transit":
            courses = self.transits("validation", self._config.validation.transits, stage.home_share)
        else:
            courses = paths.laps(self.farm, self.fields("validation") or self.fields("all"), both_ways=False)
        return self.judging(courses, 1, stage.noise_scale)

    def notices(self, stage: StageSettings) -> list[str]:
        notices = []
        if stage.missions == "loop" and not self._training_fields(stage):
            notices.append(f"no training field is lane-bound, so {stage.name} uses all of them")
        if stage.missions == "loop" and not self.fields("validation"):
            notices.append(f"the farm has no validation field, so {stage.name} validates on all fields")
        return notices

    def place(self, row: Rows) -> str:
        tree, fields = self._loop_places
        _, nearest = tree.query((row["body"]["x_m"].item(), row["body"]["y_m"].item()))
        name = self.farm.report.fields[fields[nearest]].name
        return name if name.lower().startswith("field") else f"field {name}"

    def owns(self, snapshot: Snapshot) -> bool:
        return Context.unpacked(snapshot).farm == self.farm.digest

    def reopen(self, snapshots: Sequence[Snapshot], count: int) -> ScoutingSimulator:
        context = Context.unpacked(snapshots[-1])
        simulator = ScoutingSimulator(self.farm, [context.course()], count, context.rules, self._workers)
        simulator.seed(JUDGING_SEED)
        simulator.host(snapshots)
        return simulator

    def cab(self, snapshot: Snapshot) -> ScoutingCab:
        simulator = self.reopen([snapshot], 1)
        simulator.state[:] = converted(snapshot.rows(), simulator.state.dtype)
        simulator.observe()
        return ScoutingCab(simulator, self.farm.outlines)

    def tutor(self, simulator: Simulator) -> ScoutingTutor:
        assert isinstance(simulator, ScoutingSimulator)
        return ScoutingTutor(simulator, self.reference_driver())

    def judging(self, courses: Sequence[Course], runs: int, noise_scale: float) -> ScoutingSimulator:
        """Gives `runs` environments for each course, with the same seeds for any driver."""
        simulator = self._simulator(courses, runs * len(courses), noise_scale, training=False)
        simulator.seed(JUDGING_SEED)
        return simulator

    def reference_driver(self) -> ReferenceDriver:
        return ReferenceDriver(self._config.reference, self._config.vehicle)

    def transits(self, split: str, count: int, home_share: float) -> list[Course]:
        return paths.transits(self.farm, count, home_share, (self._config.farm.seed, TRANSIT_SEEDS[split]))

    def fields(self, split: str) -> list[int]:
        return [index for index, field in enumerate(self.farm.report.fields) if split in (field.split, "all")]

    @cached_property
    def _loop_places(self) -> tuple[KDTree, Integers]:
        """Gives points on the fields' loops, and the field of each."""
        network, tracks = self.farm.network, self.farm.access.field_track
        nodes = np.flatnonzero(np.isin(network.node_way, 2 * tracks))
        return KDTree(network.node_pose[nodes, :2]), np.searchsorted(tracks, network.node_way[nodes] // 2)

    def _training_fields(self, stage: StageSettings) -> list[int]:
        fields = self.farm.report.fields
        return [index for index in self.fields("train") if stage.fields == "all" or fields[index].lane_bound]

    def _simulator(
        self, courses: Sequence[Course], count: int, noise_scale: float, training: bool
    ) -> ScoutingSimulator:
        config = self._config
        bounded = config.env.rewards == "bounded"
        rules = Rules(
            config.env, config.vehicle, config.sensors, config.rewards, bounded, noise_scale, training
        )
        return ScoutingSimulator(self.farm, courses, count, rules, self._workers)
