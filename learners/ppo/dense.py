"""The compact actor and critic as kernels, which take a block of rows at a time, to stay in the cache.

Autograd makes a pass over memory for each operator, which triples the time of so small a network.
"""

from typing import NamedTuple

import numpy as np

from acres_rl.learners.ppo.losses import Objective, Samples, Totals, to_slopes
from acres_rl.learners.ppo.products import ADDED, LANES, RECTIFIED, STORED, WHERE_ACTIVE, multiply, padded
from acres_rl.sim.arrays import Floats, Integers
from acres_rl.sim.kernels import allocating_kernel, called_kernel, kernel

ACTOR, CRITIC = range(2)
# A multiple of the rows of a tile.
BLOCK_ROWS = 48


class Dense(NamedTuple):
    """Both MLPs. Their `widths` (2, layers + 1) begin with the inputs, and the actor reads the first few.

    `forward` (2, layers, inputs, outputs) has the bias as a last input, and `backward` is its transpose.
    """

    widths: Integers
    forward: Floats
    backward: Floats


class Scaling(NamedTuple):
    """How an observation's `columns` become inputs, which go no further from 0 than `bound`."""

    columns: Integers
    mean: Floats
    scale: Floats
    bound: float


@allocating_kernel
def blank(widths: Integers) -> Dense:
    side = padded(widths.max() + 1)
    return Dense(widths, _aligned(widths.shape[1] - 1, side, side), _aligned(widths.shape[1] - 1, side, side))


@kernel
def pack(dense: Dense, weights: Floats) -> None:
    """`weights` has the actor's and then the critic's: each layer's matrix, and then its bias."""
    place = 0
    for mlp in range(2):
        for layer in range(dense.forward.shape[1]):
            inputs, outputs = dense.widths[mlp, layer], dense.widths[mlp, layer + 1]
            forward, backward = dense.forward[mlp, layer], dense.backward[mlp, layer]
            for unit in range(outputs):
                own = weights[place + unit * inputs :]
                for below in range(inputs):
                    forward[below, unit] = backward[unit, below] = own[below]
                forward[dense.widths[CRITIC, layer], unit] = weights[place + outputs * inputs + unit]
            place += outputs * (inputs + 1)


@kernel
def _unpack(dense: Dense, packed: Floats, weights: Floats) -> None:
    place = 0
    for mlp in range(2):
        for layer in range(packed.shape[1]):
            inputs, outputs, matrix = (
                dense.widths[mlp, layer],
                dense.widths[mlp, layer + 1],
                packed[mlp, layer],
            )
            for unit in range(outputs):
                own = weights[place + unit * inputs :]
                for below in range(inputs):
                    own[below] = matrix[below, unit]
                weights[place + outputs * inputs + unit] = matrix[dense.widths[CRITIC, layer], unit]
            place += outputs * (inputs + 1)


@allocating_kernel
def look(
    dense: Dense, scaling: Scaling, observation: Floats, inputs: Floats, means: Floats, values: Floats
) -> None:
    """Fills the last three, which have a row for each observation."""
    layers, side = dense.forward.shape[1:3]
    block = _aligned(layers + 1, BLOCK_ROWS, side)
    _scale(scaling, observation, inputs)
    rows = np.arange(len(inputs))
    for first in range(0, len(rows), BLOCK_ROWS):
        some = rows[first : first + BLOCK_ROWS]
        _forward(dense, block, inputs, some)
        for index, row in enumerate(some):
            values[row] = block[CRITIC, layers, index, 0]
            for axis in range(means.shape[1]):
                means[row, axis] = block[ACTOR, layers, index, axis]


@allocating_kernel
def find_gradients(
    dense: Dense,
    inputs: Floats,
    rows: Integers,
    samples: Samples,
    objective: Objective,
    totals: Totals,
    gradients: Floats,
) -> None:
    """Adds to `totals`, and fills `gradients` in the order of the weights."""
    layers, side = dense.forward.shape[1:3]
    block, packed = _aligned(layers + 1, BLOCK_ROWS, side), _aligned(layers, side, side)
    for first in range(0, len(rows), BLOCK_ROWS):
        some = rows[first : first + BLOCK_ROWS]
        _forward(dense, block, inputs, some)
        to_slopes(block[ACTOR, layers], block[CRITIC, layers], some, samples, objective, totals)
        _backward(dense, block, len(some), packed)
    _unpack(dense, packed, gradients)


@allocating_kernel
def _aligned(layers: int, rows: int, columns: int) -> Floats:
    """Gives zeros for each MLP, in rows that begin at a cache line."""
    size = 2 * layers * rows * columns
    room = np.zeros(size + LANES, np.float32)
    first = -np.int64(room.ctypes.data // 4) % LANES
    return room[first : first + size].reshape(2, layers, rows, columns)


@kernel
def _scale(scaling: Scaling, observation: Floats, inputs: Floats) -> None:
    bound = np.float32(scaling.bound)
    for row in range(len(inputs)):
        seen, scaled = observation[row], inputs[row]
        for index in range(len(scaled)):
            scaled[index] = seen[np.uintp(scaling.columns[index])]
        for index in range(len(scaled)):
            scaled[index] = min(
                max((scaled[index] - scaling.mean[index]) * scaling.scale[index], -bound), bound
            )


@called_kernel
def _forward(dense: Dense, block: Floats, inputs: Floats, rows: Integers) -> None:
    """`block` (2, layers + 1, rows, units) gets the activations. The inputs are only in the actor's."""
    for index, row in enumerate(rows):
        target, source = block[ACTOR, 0, index], inputs[row]
        for column in range(len(source)):
            target[column] = source[column]
    layers = dense.forward.shape[1]
    for mlp in range(2):
        for layer in range(layers):
            below, width = block[mlp if layer else ACTOR, layer], dense.widths[CRITIC, layer]
            for index in range(len(rows)):
                below[index, width] = 1
            shape = (len(rows), width + 1, dense.widths[mlp, layer + 1])
            fate = RECTIFIED if layer < layers - 1 else STORED
            multiply(block[mlp, layer + 1], below, dense.forward[mlp, layer], shape, fate)


@kernel
def _backward(dense: Dense, block: Floats, rows: int, gradients: Floats) -> None:
    """The outputs hold their slopes. Each layer's slopes take the place of its activations in turn."""
    for mlp in range(2):
        for layer in range(dense.forward.shape[1] - 1, -1, -1):
            below, slopes = block[mlp if layer else ACTOR, layer], block[mlp, layer + 1]
            inputs, outputs = dense.widths[CRITIC, layer], dense.widths[mlp, layer + 1]
            multiply(gradients[mlp, layer], below.T, slopes, (inputs + 1, rows, outputs), ADDED)
            if layer:
                multiply(below, slopes, dense.backward[mlp, layer], (rows, outputs, inputs), WHERE_ACTIVE)
