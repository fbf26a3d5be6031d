"""The slalom as a task. Of a stage, it reads only the noise, which multiplies the gust."""

from collections.abc import Sequence

from msgspec.structs import replace

from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.protocol.settings.world import SlalomSettings
from acres_rl.sim.arrays import Rows
from acres_rl.sim.slalom import course
from acres_rl.sim.slalom.cab import SlalomCab
from acres_rl.sim.slalom.expert import Expert, SlalomTutor
from acres_rl.sim.slalom.simulator import SlalomSimulator, rules_of
from acres_rl.sim.slalom.spec import SPEC
from acres_rl.sim.snapshots import Snapshot, converted
from acres_rl.sim.task import JUDGING_SEED, Simulator

VALIDATION_RUNS = 200


class SlalomTask:
    spec = SPEC

    def __init__(self, settings: SlalomSettings) -> None:
        self.settings = settings

    def describe(self) -> str:
        return f"slalom of {self.settings.posts} posts, under a gust of {self.settings.gust_radps:g} rad/s"

    def training(self, stage: StageSettings, count: int) -> SlalomSimulator:
        return self._simulator(count, stage.noise_scale)

    def validation(self, stage: StageSettings) -> SlalomSimulator:
        return self.judging(VALIDATION_RUNS, stage.noise_scale)

    def notices(self, stage: StageSettings) -> list[str]:
        return []

    def place(self, row: Rows) -> str:
        return f"post {1 + course.nearest_post(row['x_m'].item(), float(self.settings.posts)):.0f}"

    def owns(self, snapshot: Snapshot) -> bool:
        return rules_of(snapshot).posts == self.settings.posts

    def reopen(self, snapshots: Sequence[Snapshot], count: int) -> SlalomSimulator:
        simulator = SlalomSimulator(rules_of(snapshots[-1]), count)
        simulator.seed(JUDGING_SEED)
        simulator.host(snapshots)
        return simulator

    def cab(self, snapshot: Snapshot) -> SlalomCab:
        simulator = self.reopen([snapshot], 1)
        simulator.state[:] = converted(snapshot.rows(), simulator.state.dtype)
        simulator.observe()
        return SlalomCab(simulator)

    def tutor(self, simulator: Simulator) -> SlalomTutor:
        assert isinstance(simulator, SlalomSimulator)
        return SlalomTutor(simulator)

    def judging(self, runs: int, noise_scale: float, seed: tuple[int, ...] = JUDGING_SEED) -> SlalomSimulator:
        simulator = self._simulator(runs, noise_scale)
        simulator.seed(seed)
        return simulator

    def reference_driver(self) -> Expert:
        return Expert(self.settings.posts)

    def _simulator(self, count: int, noise_scale: float) -> SlalomSimulator:
        gust_radps = noise_scale * self.settings.gust_radps
        return SlalomSimulator(replace(self.settings, gust_radps=gust_radps), count)
