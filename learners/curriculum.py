"""The stages of a run, the recent episodes of the current one, and its gate."""

from typing import Any

import numpy as np

from acres_rl.protocol.settings.stages import CurriculumSettings, StageSettings
from acres_rl.protocol.status import Condition, Stage, StageSpan, Window
from acres_rl.sim.arrays import Floats
from acres_rl.sim.evaluation import ending_counts
from acres_rl.sim.task import Outcomes, TaskSpec

WINDOW_EPISODES = 500


class Curriculum:
    def __init__(self, settings: CurriculumSettings, spec: TaskSpec) -> None:
        self._stages = settings.stages
        self._spec = spec
        self.env_steps = 0
        self._began_at = {settings.start_stage: 0}
        self._endings, self._crops = np.zeros(0, int), np.zeros(0)
        self._returns: Floats = np.zeros(0)

    @property
    def index(self) -> int:
        return max(self._began_at)

    @property
    def stage(self) -> StageSettings:
        return self._stages[self.index]

    @property
    def stage_env_steps(self) -> int:
        return self.env_steps - self._began_at[self.index]

    def record(self, outcomes: Outcomes, env_steps: int) -> None:
        kept = max(WINDOW_EPISODES, self.stage.episodes)
        self._endings = np.concatenate([self._endings, outcomes.ending])[-kept:]
        self._returns = np.concatenate([self._returns, self._spec.returns(outcomes.terms)])[-kept:]
        crops = outcomes.measures[:, [name == "crop_m2" for name in self._spec.measures]].sum(axis=1)
        self._crops = np.concatenate([self._crops, crops])[-kept:]
        self.env_steps += env_steps

    def gate(self) -> list[Condition]:
        if self.index == len(self._stages) - 1:
            return []
        judged = self._spec.ends_as("success", self._endings[-self.stage.episodes :])
        conditions = (
            ("success", float(judged.mean()) if len(judged) else 0.0, self.stage.success),
            ("episodes", len(judged), self.stage.episodes),
            ("steps", self.stage_env_steps, self.stage.min_env_steps),
        )
        gate = [Condition(name, value, target, value >= target) for name, value, target in conditions]
        if most_m2 := self.stage.crop_m2:
            crop_m2 = float(self._crops[-self.stage.episodes :].sum() / max(len(judged), 1))
            gate.insert(1, Condition("crop_m2", crop_m2, most_m2, crop_m2 < most_m2))
        return gate

    def steps_to_gate(self) -> int | None:
        """Is known only while nothing but the least number of steps holds the stage."""
        unmet = [condition.name for condition in self.gate() if not condition.met]
        return self.stage.min_env_steps - self.stage_env_steps if unmet == ["steps"] else None

    def reason_to_move_on(self) -> str | None:
        if not (gate := self.gate()):
            return None
        if all(condition.met for condition in gate):
            return "passed its gate"
        return "used up its steps" if 0 < self.stage.max_env_steps <= self.stage_env_steps else None

    def configure(self, settings: CurriculumSettings) -> None:
        self._stages = settings.stages

    def enter(self, index: int) -> None:
        """Starts a stage afresh. Going back forgets the stages after it."""
        self._began_at = {earlier: at for earlier, at in self._began_at.items() if earlier < index}
        self._began_at[index] = self.env_steps
        self.forget_episodes()

    def forget_episodes(self) -> None:
        self._endings, self._returns, self._crops = self._endings[:0], self._returns[:0], self._crops[:0]

    def current(self) -> Stage:
        return Stage(self.index, self.stage.name, self.gate())

    def spans(self) -> list[StageSpan]:
        began = self._began_at
        ended = dict(zip(began, [*list(began.values())[1:], self.env_steps]))
        return [
            StageSpan(stage.name, began[index], ended[index] - began[index])
            if index in began
            else StageSpan(stage.name)
            for index, stage in enumerate(self._stages)
        ]

    def window(self) -> Window:
        endings = self._endings[-WINDOW_EPISODES:]
        if not len(endings):
            return Window()
        success = self._spec.ends_as("success", endings).mean()
        return Window(len(endings), float(success), float(self._returns[-WINDOW_EPISODES:].mean()))

    def ending_shares(self) -> dict[str, float]:
        endings = self._endings[-WINDOW_EPISODES:]
        return {
            name: count / max(len(endings), 1) for name, count in ending_counts(self._spec, endings).items()
        }

    def state(self) -> dict[str, Any]:
        return {
            "env_steps": self.env_steps,
            "began_at": self._began_at,
            "endings": self._endings,
            "returns": self._returns,
            "crops": self._crops,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.env_steps, self._began_at = state["env_steps"], dict(state["began_at"])
        self._endings, self._returns, self._crops = (
            np.asarray(state[name].numpy()) for name in ("endings", "returns", "crops")
        )
