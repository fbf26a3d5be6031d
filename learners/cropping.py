"""Cutting map crops on the training device, from poses."""

import torch
from torch import Tensor, nn

from acres_rl.sim.task import MapCrop


class Cropper(nn.Module):
    """The map moves to a device with the network, but is no part of a checkpoint."""

    tile_index: Tensor
    tiles: Tensor
    ahead_m: Tensor
    left_m: Tensor

    def __init__(self, crop: MapCrop) -> None:
        super().__init__()
        self._crop = crop
        for name in ("tile_index", "tiles", "ahead_m", "left_m"):
            self.register_buffer(name, torch.tensor(getattr(crop, name)), persistent=False)

    def forward(self, pose: Tensor) -> Tensor:
        """Maps (n, 4) to (n, ahead, left) class codes. In float64, it finds the simulator's very cells."""
        crop, (x_m, y_m, cos, sin) = self._crop, pose.double().T[:, :, None, None]
        ahead_m, left_m = self.ahead_m[:, None], self.left_m
        column = (x_m + ahead_m * cos - left_m * sin).sub_(crop.west_m).div_(crop.cell_m).floor_().int()
        row = (y_m + ahead_m * sin + left_m * cos).sub_(crop.south_m).div_(crop.cell_m).floor_().int()
        (rows, columns), side = self.tile_index.shape, self.tiles.shape[1]
        on_row, on_column = row.clamp(0, rows * side - 1), column.clamp(0, columns * side - 1)
        tile = self.tile_index[on_row // side, on_column // side]
        return torch.where(
            (row == on_row) & (column == on_column), self.tiles[tile, on_row % side, on_column % side], 0
        )
