"""The epochs of minibatch steps on one rollout."""

import math
from collections.abc import Generator
from functools import partial

import torch
from torch import Tensor

from acres_rl.learners.learner import Scalars
from acres_rl.learners.networks import ActorCritic
from acres_rl.learners.ppo.imitation import Imitation
from acres_rl.learners.ppo.losses import DIAGNOSTICS, Samples, ppo_loss
from acres_rl.protocol.errors import AcresError
from acres_rl.protocol.settings.training import PpoSettings
from acres_rl.sim.workers import Workers

# A minibatch is cut by its size alone, so that the sum of its gradients does not depend on the workers.
LARGEST_CHUNK, SMALLEST_CHUNK = 4096, 1024
SCALAR_NAMES = (*(f"losses/{name}" for name in (*DIAGNOSTICS, "grad_norm", "kl_stop")), "charts/epochs")


class Optimisation:
    def __init__(self, network: ActorCritic, settings: PpoSettings, workers: Workers) -> None:
        self._network, self.settings, self._workers = network, settings, workers
        self._parameters = list(network.parameters())
        self.adam = torch.optim.Adam(self._parameters, eps=1e-5, fused=True)

    def run(
        self, samples: Samples, imitation: Imitation, learning_rate: float, random: torch.Generator
    ) -> Generator[None, None, Scalars]:
        settings = self.settings
        self.adam.param_groups[0]["lr"] = learning_rate
        minibatches = (
            rows
            for _ in range(settings.epochs)
            for rows in torch.randperm(len(samples.sample), generator=random).tensor_split(
                settings.minibatches
            )
        )
        history, steps = [], 0
        for rows in minibatches:
            diagnostics = self._backward(samples, rows.to(samples.sample.device))
            imitation.add_gradients(random)
            norm = float(
                torch.nn.utils.clip_grad_norm_(self._parameters, settings.max_grad_norm, foreach=True)
            )
            if not math.isfinite(norm):
                raise AcresError("failed", "a gradient is not finite; the last checkpoint is unharmed")
            history.append([*diagnostics.values(), norm])
            if 0 < settings.kl_stop < diagnostics["approx_kl"]:
                break
            self.adam.step()
            steps += 1
            yield
        averages = [sum(column) / len(history) for column in zip(*history)]
        return dict(zip(SCALAR_NAMES, [*averages, len(history) - steps, steps / settings.minibatches]))

    def _backward(self, samples: Samples, rows: Tensor) -> dict[str, float]:
        """Sets the minibatch's gradients, which the workers compute in chunks."""
        advantage = samples.advantage.index_select(0, rows)
        spread, centre = torch.std_mean(advantage)
        on_cpu = rows.device.type == "cpu" and len(rows) >= 2 * SMALLEST_CHUNK
        chunks = rows.tensor_split(max(2, math.ceil(len(rows) / LARGEST_CHUNK)) if on_cpu else 1)
        gradients_of = partial(self._gradients, samples, len(rows), float(centre), float(spread) + 1e-8)
        first, *others = self._workers.map(gradients_of, chunks)
        for other in others:
            torch._foreach_add_(first, other)
        *gradients, diagnostics = first
        for parameter, gradient in zip(self._parameters, gradients):
            parameter.grad = gradient
        return dict(zip(DIAGNOSTICS, diagnostics.tolist()))

    def _gradients(
        self, samples: Samples, total: int, centre: float, spread: float, rows: Tensor
    ) -> list[Tensor]:
        """Gives a chunk's share of each gradient, and last its share of the diagnostics."""
        chunk = Samples(*(column.index_select(0, rows) for column in samples))
        chunk.advantage.sub_(centre).div_(spread)
        loss, diagnostics = ppo_loss(self._network, chunk, self.settings)
        share = len(rows) / total
        return [*torch.autograd.grad(share * loss, self._parameters), share * diagnostics]
