"""Passes through PPO's networks: by kernels where they are small and on a CPU, and otherwise by torch."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from acres_rl.learners import normalisers
from acres_rl.learners.networks import ActorCritic, Inputs
from acres_rl.learners.ppo import dense
from acres_rl.learners.ppo.losses import DIAGNOSTICS, Objective, Samples, Totals, to_slopes
from acres_rl.learners.ppo.weights import Weights
from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.workers import Workers, even_slices

WIDEST_FOR_KERNELS = 512
# A thread takes at most this many rows at once, and is not worth waking for fewer products than these.
KERNEL_CHUNK, SMALLEST_CHUNK_PRODUCTS = 2048, 2**23
GPU_CHUNK = 4096


class Passes(Protocol):
    """It keeps a rollout's inputs, in numbered rows."""

    is_threaded: bool
    """Whether `look` shares out its own work. If not, threads may call it at once."""

    def refresh(self) -> None:
        """Must follow a change of the network."""

    def look(self, observation: Floats, first_row: int | None = None) -> tuple[Floats, Floats]:
        """Gives the means and the values. With a `first_row`, it keeps the inputs from there on."""

    def chunks(self, rows: Integers) -> Sequence[Integers]:
        """Cuts a minibatch by its size alone, so that its gradient does not depend on the workers."""

    def gradients(self, samples: Samples, objective: Objective, rows: Integers) -> list[Tensor]:
        """Gives one vector: the rows' share of the `DIAGNOSTICS`, and then of the gradient."""


def passes_for(
    network: ActorCritic, weights: Weights, observation: Floats, rows: int, workers: Workers
) -> Passes:
    like = network.inputs(torch.from_numpy(observation[:1]).to(weights.vector.device))
    is_plain = like.vectors.is_cpu and like.vectors.dtype == torch.float32 and not like.codes.numel()
    if is_plain and max(*network.actor.widths, *network.critic.widths) <= WIDEST_FOR_KERNELS:
        return KernelPasses(network, weights, rows)
    return TorchPasses(network, Inputs(*(part.new_empty((rows, *part.shape[1:])) for part in like)), workers)


class KernelPasses:
    is_threaded = False

    def __init__(self, network: ActorCritic, weights: Weights, rows: int) -> None:
        self._network, self._axes = network, len(network.log_deviation)
        self._weights = weights.vector.numpy()[self._axes :]
        self._dense = dense.blank(np.stack([network.actor.widths, network.critic.widths]))
        self._inputs: Floats = np.empty((rows, len(network.columns)), np.float32)
        self._scaling: dense.Scaling | None = None

    def refresh(self) -> None:
        dense.pack(self._dense, self._weights)
        self._scaling = None

    def look(self, observation: Floats, first_row: int | None = None) -> tuple[Floats, Floats]:
        count, moments = len(observation), self._network.normaliser
        scaling = self._scaling = self._scaling or dense.Scaling(
            self._network.columns.numpy(),
            moments.mean.float().numpy(),
            normalisers.scale_of(moments.variance).numpy(),
            normalisers.CLIP,
        )
        if first_row is None:
            inputs = np.empty((count, self._inputs.shape[1]), np.float32)
        else:
            inputs = self._inputs[first_row : first_row + count]
        means, values = np.empty((count, self._axes), np.float32), np.empty(count, np.float32)
        dense.look(self._dense, scaling, observation, inputs, means, values)
        return means, values

    def chunks(self, rows: Integers) -> Sequence[Integers]:
        is_cut = len(rows) * len(self._weights) >= 2 * SMALLEST_CHUNK_PRODUCTS
        return _cut(rows, max(1 + is_cut, math.ceil(len(rows) / KERNEL_CHUNK)))

    def gradients(self, samples: Samples, objective: Objective, rows: Integers) -> list[Tensor]:
        totals, gradients = _no_totals(self._axes), np.empty_like(self._weights)
        dense.find_gradients(self._dense, self._inputs, rows, samples, objective, totals, gradients)
        return [torch.from_numpy(np.concatenate([*totals, gradients], dtype=np.float32))]


class TorchPasses:
    is_threaded = True

    def __init__(self, network: ActorCritic, inputs: Inputs, workers: Workers) -> None:
        self._network, self._inputs, self._workers = network, inputs, workers
        self._device, self._weights = inputs.vectors.device, list(network.parameters())[1:]

    def refresh(self) -> None:
        """It reads the network itself."""

    def look(self, observation: Floats, first_row: int | None = None) -> tuple[Floats, Floats]:
        size = self._network.CHUNK if self._inputs.vectors.is_cpu else GPU_CHUNK

        @torch.no_grad()
        def look_at(first: int) -> tuple[Tensor, Tensor]:
            inputs = self._network.inputs(
                torch.from_numpy(observation[first : first + size]).to(self._device)
            )
            if first_row is not None:
                for kept, part in zip(self._inputs, inputs):
                    kept[first_row + first : first_row + first + len(part)] = part
            return self._network.forward(inputs)

        means, values = zip(*self._workers.map(look_at, range(0, len(observation), size)))
        return torch.cat(means).cpu().numpy(), torch.cat(values).cpu().numpy()

    def chunks(self, rows: Integers) -> Sequence[Integers]:
        size = len(rows) / self._network.CHUNK
        return _cut(rows, max(2, math.ceil(size)) if self._inputs.vectors.is_cpu and size >= 0.5 else 1)

    def gradients(self, samples: Samples, objective: Objective, rows: Integers) -> list[Tensor]:
        device, totals = self._device, _no_totals(len(objective.sharpness))
        mean, value = self._network(self._inputs.rows(torch.from_numpy(rows).to(device)))
        slopes = [output.detach().to("cpu", copy=True).contiguous() for output in (mean, value)]
        to_slopes(slopes[0].numpy(), slopes[1].numpy().reshape(-1, 1), rows, samples, objective, totals)
        gradients = torch.autograd.grad((mean, value), self._weights, [slope.to(device) for slope in slopes])
        first = torch.from_numpy(np.concatenate(totals, dtype=np.float32)).to(device)
        return [torch.cat([first, *(gradient.flatten() for gradient in gradients)])]


def _no_totals(axes: int) -> Totals:
    return Totals(np.zeros(len(DIAGNOSTICS)), np.zeros(axes))


def _cut(rows: Integers, count: int) -> list[Integers]:
    return [rows[share] for share in even_slices(len(rows), count)]
