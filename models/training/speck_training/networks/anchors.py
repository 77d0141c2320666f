"""The "grid" anchor layout: 2 x 2 anchors per cell give stride-4 density without a stride-4 head."""

from functools import lru_cache

import torch
from torch import Tensor

STRIDES = (8, 16, 32)
GRID_SIZE = 2
ANCHOR_SCALE = 2  # anchor side / stride
CENTER_STD, SIZE_STD, MAX_LOG_SIZE = 0.25, 0.5, 4


@lru_cache(maxsize=8)
def generate_anchors(height: int, width: int, device: torch.device) -> Tensor:
    """Returns (cx, cy, w, h) in output order: level, cell row, cell column, grid row, grid column."""
    levels = []
    for stride in STRIDES:
        counts = (height // stride, width // stride, GRID_SIZE, GRID_SIZE)
        row, column, grid_row, grid_column = torch.meshgrid(*map(torch.arange, counts), indexing="ij")
        cx, cy = (column + (grid_column + 0.5) / GRID_SIZE) * stride, (row + (grid_row + 0.5) / GRID_SIZE) * stride
        side = torch.full_like(cx, ANCHOR_SCALE * stride)
        levels.append(torch.stack([cx, cy, side, side], -1).reshape(-1, 4))
    return torch.cat(levels).to(device)


def decode_boxes(deltas: Tensor, anchors: Tensor) -> Tensor:
    center = anchors[..., :2] + deltas[..., :2] * CENTER_STD * anchors[..., 2:]
    size = anchors[..., 2:] * (deltas[..., 2:] * SIZE_STD).clamp(-MAX_LOG_SIZE, MAX_LOG_SIZE).exp()
    return torch.cat([center, size], -1)
