"""The encoder that the convolutional network's actor and critic share."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from acres_rl.learners.layers import RELU_GAIN, Mlp, seeded
from acres_rl.sim.task import MapCrop

CROP_CHANNELS, CROP_FEATURES = (32, 64, 64, 64), 256
BEAM_CHANNELS, BEAM_FEATURES = (16, 32, 32), 128
VECTOR_FEATURES = 256
FEATURES = CROP_FEATURES + BEAM_FEATURES + VECTOR_FEATURES
TRUNK_WIDTHS = (512, 256)
# A beam is read as its nearness, which falls by e over this range.
NEARNESS_M = 10.0


class Encoder(nn.Module):
    """Only the convolutions compute in `precision`. Each of `planes` is a further channel of the crop."""

    channels: Tensor

    def __init__(
        self,
        crop: MapCrop,
        planes: int,
        beams: int,
        vectors: int,
        precision: torch.dtype,
        random: torch.Generator,
    ) -> None:
        super().__init__()
        self._precision = precision
        self.register_buffer("channels", torch.tensor(crop.channels).to(precision), persistent=False)
        self.crop, self.beams = nn.Sequential(), nn.Sequential()
        for pair in pairwise((crop.channels.shape[1] + planes, *CROP_CHANNELS)):
            self.crop.extend([seeded(nn.Conv2d(*pair, 3, 2, 1), random), nn.ReLU(inplace=True)])
        for pair in pairwise((1, *BEAM_CHANNELS)):
            self.beams.extend([seeded(nn.Conv1d(*pair, 5, 2, 2, padding_mode="circular"), random), nn.ReLU()])
        cells = len(crop.ahead_m) * len(crop.left_m) // 4 ** len(CROP_CHANNELS)
        self.crop_head = Mlp([cells * CROP_CHANNELS[-1]], CROP_FEATURES, RELU_GAIN, random)
        self.beam_head = Mlp(
            [beams // 2 ** len(BEAM_CHANNELS) * BEAM_CHANNELS[-1]], BEAM_FEATURES, RELU_GAIN, random
        )
        self.vectors = Mlp([vectors, VECTOR_FEATURES], VECTOR_FEATURES, RELU_GAIN, random)

    def forward(self, codes: Tensor, planes: Tensor, beams_m: Tensor, vectors: Tensor) -> Tensor:
        cells = nn.functional.embedding(codes.int(), self.channels)
        planes = planes.to(self._precision)[:, None, None].expand(*codes.shape, -1)
        with torch.autocast(codes.device.type, torch.bfloat16, self._precision == torch.bfloat16):
            crop = self.crop(torch.cat([cells, planes], dim=3).permute(0, 3, 1, 2))
            beams = self.beams((-beams_m[:, None] / NEARNESS_M).exp())
        parts = self.crop_head(crop.flatten(1).float()), self.beam_head(beams.flatten(1).float())
        return torch.cat([*parts, self.vectors(vectors)], dim=1).relu_()
