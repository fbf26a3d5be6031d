"""The epochs of minibatch steps on one rollout."""

import math
from collections.abc import Generator, Iterator
from functools import partial

import numpy as np
from torch import Tensor

from acres_rl.learners.adam import Adam
from acres_rl.learners.chunks import summed_in_chunks
from acres_rl.learners.learner import Scalars
from acres_rl.learners.ppo.imitation import Imitation
from acres_rl.learners.ppo.losses import APPROX_KL, DIAGNOSTICS, Objective, Samples, entropy
from acres_rl.learners.ppo.passes import Passes
from acres_rl.learners.ppo.weights import Weights
from acres_rl.learners.team import Team
from acres_rl.protocol.errors import NotFiniteError
from acres_rl.protocol.settings.training import PpoSettings
from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.workers import Workers, even_slices

SCALAR_NAMES = (
    *(f"losses/{name}" for name in (*DIAGNOSTICS, "grad_norm", "entropy", "kl_stop")),
    "charts/epochs",
)


class Optimisation:
    def __init__(
        self, weights: Weights, overreach: Tensor, settings: PpoSettings, workers: Workers, team: Team
    ) -> None:
        self._weights, self.settings, self._workers, self._team = weights, settings, workers, team
        self._overreach = overreach
        self._gradients = {name: weights.gradient_of(name) for name in weights.parts}
        self.adam = Adam(weights.parts.values(), epsilon=1e-5)

    def run(
        self,
        passes: Passes,
        samples: Samples,
        imitation: Imitation,
        learning_rate: float,
        warming: bool,
        random: np.random.Generator,
    ) -> Generator[None, None, Scalars]:
        """While the critic is `warming` up, only people's labels move the policy."""
        settings, weights, history, steps = self.settings, self._weights, [], 0
        moving = [not warming or self._moves_while_warming(name, imitation) for name in weights.parts]
        for rows in self._minibatches(len(samples.sample), random):
            yield from self.find_gradients(passes, samples, rows)
            for name, gradient in self._gradients.items() if warming else ():
                gradient *= name == "critic"
            imitation.add_gradients(random)
            self._team.average(weights.found)
            history.append([*weights.figures.tolist(), self._clip()])
            if not math.isfinite(sum(history[-1])):
                raise NotFiniteError("a gradient")
            if 0 < settings.kl_stop < history[-1][APPROX_KL]:
                break
            self.adam.step(learning_rate, moving=moving)
            steps += 1
            yield
        figures = [
            *np.mean(history, axis=0).tolist(),
            entropy(self._log_deviation),
            len(history) - steps,
            steps / settings.minibatches,
        ]
        return dict(zip(SCALAR_NAMES, figures))

    def find_gradients(self, passes: Passes, samples: Samples, rows: Integers) -> Generator[None]:
        passes.refresh()
        objective = Objective.of(samples, rows, self._log_deviation, self.settings, float(self._overreach))
        work = partial(passes.gradients, samples, objective)
        (total,) = yield from summed_in_chunks(work, passes.chunks(rows), self._workers)
        self._weights.found.copy_(total)
        self._gradients["log_deviation"] -= self.settings.entropy_weight

    @property
    def _log_deviation(self) -> Floats:
        return self._weights.parts["log_deviation"].cpu().numpy()

    def _minibatches(self, count: int, random: np.random.Generator) -> Iterator[Integers]:
        for _ in range(self.settings.epochs):
            order = random.permutation(count)
            yield from (order[share] for share in even_slices(count, self.settings.minibatches))

    @staticmethod
    def _moves_while_warming(name: str, imitation: Imitation) -> bool:
        return name == "critic" or (bool(imitation.weight) and name != "log_deviation")

    def _clip(self) -> float:
        """Gives the norm of the whole gradient, as it was."""
        if not self.settings.clip_apart:
            return self._clip_together(self._weights.gradient)
        actors = dict(self._gradients)
        return math.hypot(self._clip_together(actors.pop("critic")), self._clip_together(*actors.values()))

    def _clip_together(self, *gradients: Tensor) -> float:
        norm = math.sqrt(sum(float(gradient.dot(gradient)) for gradient in gradients))
        for gradient in gradients if norm > self.settings.max_grad_norm else ():
            gradient *= self.settings.max_grad_norm / norm
        return norm
