"""Task-aligned assignment of anchors to targets, with static shapes."""

from typing import NamedTuple

import torch
from torch import Tensor

from speck_training.data.mosaic import Batch
from speck_training.metrics import Metric
from speck_training.networks.anchors import GRID_SIZE, STRIDES

WINDOW_SIZE = 7  # the side, in anchors, of the search window around a target on each level
CANDIDATE_COUNT = 24  # per target, by similarity of the anchor
POSITIVE_COUNT = 9  # per target, by predicted score and box
MIN_QUALITY = 0.01  # gives a gradient to a target whose size is far from every anchor's
INVALID_SIMILARITY = -1e4


class CandidateAnchors(NamedTuple):
    """Both fields are [target, candidate]."""

    rows: Tensor  # indices into the flattened [image, anchor] axes
    valid_mask: Tensor


def find_nearby_anchors(boxes: Tensor, image_size: int) -> tuple[Tensor, Tensor]:
    """Returns the anchor indices in each box's search windows, and whether each anchor's center is in the box."""
    window_indices = torch.arange(WINDOW_SIZE**2, device=boxes.device)
    offsets = torch.stack([window_indices % WINDOW_SIZE, window_indices // WINDOW_SIZE], -1) - WINDOW_SIZE // 2
    half_size = (boxes[:, None, 2:] / 2).clamp(min=STRIDES[0] / GRID_SIZE)  # covers at least four anchors
    indices, valid_masks, level_offset = [], [], 0
    for stride in STRIDES:
        cell_count, spacing = image_size // stride, stride / GRID_SIZE
        position = (boxes[:, None, :2] / spacing).floor().long() + offsets
        is_in_box = ((position + 0.5) * spacing - boxes[:, None, :2]).abs() <= half_size
        valid_masks.append((is_in_box & (position >= 0) & (position < GRID_SIZE * cell_count)).all(-1))
        x, y = position.clamp(0, GRID_SIZE * cell_count - 1).unbind(-1)
        cell_index = y // GRID_SIZE * cell_count + x // GRID_SIZE
        indices.append(level_offset + (cell_index * GRID_SIZE + y % GRID_SIZE) * GRID_SIZE + x % GRID_SIZE)
        level_offset += (cell_count * GRID_SIZE) ** 2
    return torch.cat(indices, 1), torch.cat(valid_masks, 1)


def select_candidates(batch: Batch, anchors: Tensor, assigner: Metric) -> CandidateAnchors:
    """Independent of the predictions, so models with the same `assigner` can share the result."""
    indices, valid_mask = find_nearby_anchors(batch.boxes, batch.images.shape[-1])
    similarity = assigner.compute_similarity(anchors[indices], batch.boxes[:, None])
    similarity = torch.where(valid_mask & batch.valid_mask[:, None], similarity, INVALID_SIMILARITY)
    similarity, top_indices = similarity.topk(CANDIDATE_COUNT, 1)
    rows = batch.image_indices[:, None] * len(anchors) + indices.gather(1, top_indices)
    return CandidateAnchors(rows, similarity > INVALID_SIMILARITY)


def select_positives(
    candidates: CandidateAnchors, scores: Tensor, quality: Tensor, row_count: int
) -> tuple[Tensor, Tensor]:
    """Returns the rows and the soft class targets, as [target, positive]. The class target of an unused slot is 0."""
    quality = quality.clamp(min=MIN_QUALITY)
    alignment = torch.where(candidates.valid_mask, scores.sqrt() * quality**6 + 1e-30, 0)
    alignment, top_indices = alignment.topk(POSITIVE_COUNT, 1)
    rows, quality = candidates.rows.gather(1, top_indices), quality.gather(1, top_indices) * (alignment > 0)
    # An anchor that several targets select is assigned to the one with the highest quality.
    max_quality = quality.new_zeros(row_count).scatter_reduce(0, rows.flatten(), quality.flatten(), "amax")
    is_assigned = quality >= max_quality[rows] * (1 - 1e-5)  # a fused kernel may round the two sides differently
    alignment, quality = alignment * is_assigned, quality * is_assigned
    return rows, alignment / alignment.amax(1, keepdim=True).clamp(min=1e-30) * quality.amax(1, keepdim=True)
