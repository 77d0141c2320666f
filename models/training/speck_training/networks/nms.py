"""GCD-NMS with box voting and rescoring, equal to the app's within one class."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from speck_training.metrics import compute_gcd

NMS_IOU_THRESHOLD = 0.5
MIN_SCORE = 0.02  # the default of the app's evaluation script
MIN_VOTING_SCORE = 0.1  # only higher scores count as votes, and rescoring never goes below it
MAX_CANDIDATES, MAX_DETECTIONS = 5000, 500
BLOCK_SIZE = 64  # rows of the similarity matrix that are computed at once


class NmsConfig(NamedTuple):
    gcd_threshold: float = 0.72
    expected_votes: float | None = 6
    """The manifest's `usualVotes`. None disables rescoring."""


DEFAULT_NMS_CONFIG = NmsConfig()


class Detections(NamedTuple):
    boxes: Tensor  # (cx, cy, w, h)
    scores: Tensor
    labels: Tensor


def rescore_by_votes(scores: Tensor, votes: Tensor, expected_votes: float) -> Tensor:
    """Scales the odds above MIN_VOTING_SCORE by sqrt(votes / expected_votes)."""
    margin = (scores - MIN_VOTING_SCORE) * (votes / expected_votes).sqrt()
    return torch.where(margin > 0, MIN_VOTING_SCORE + (1 - MIN_VOTING_SCORE) * margin / (margin + 1 - scores), scores)


def apply_nms(logits: Tensor, boxes: Tensor, config: NmsConfig = DEFAULT_NMS_CONFIG) -> Detections:
    """Returns detections by descending score. A kept box is the weighted mean of itself and the boxes it suppresses."""
    rows, labels = (logits > math.log(MIN_SCORE / (1 - MIN_SCORE))).nonzero().unbind(1)
    scores, order = logits[rows, labels].sigmoid().topk(min(len(rows), MAX_CANDIDATES))
    boxes, scores, labels = boxes[rows[order]].cpu(), scores.cpu(), labels[order].cpu()
    voted_boxes, votes, is_kept = boxes.clone(), torch.zeros_like(scores), torch.zeros(len(boxes), dtype=torch.bool)
    for label in labels.unique():
        remaining = (labels == label).nonzero()[:, 0]
        while len(remaining):
            block = remaining[:BLOCK_SIZE]
            similarity = compute_gcd(boxes[block, None], boxes[remaining])
            cluster_masks = (similarity >= config.gcd_threshold).numpy()
            is_unclustered = torch.ones(len(remaining), dtype=torch.bool).numpy()
            for row, cluster_mask in enumerate(cluster_masks):
                cluster_mask &= is_unclustered & is_unclustered[row]
                is_unclustered &= ~cluster_mask
            weights = (scores[remaining] * similarity).square() * torch.from_numpy(cluster_masks)
            is_kept[block] = has_cluster = weights.sum(1) > 0
            voted_boxes[block[has_cluster]] = (
                weights[has_cluster] @ boxes[remaining] / weights[has_cluster].sum(1, keepdim=True)
            )
            votes[block] = (weights * (scores[remaining] > MIN_VOTING_SCORE)).sum(1) / scores[block].square()
            remaining = remaining[BLOCK_SIZE:][is_unclustered[BLOCK_SIZE:]]
    if config.expected_votes:
        scores = rescore_by_votes(scores, votes, config.expected_votes)
    scores, order = scores[is_kept].topk(min(int(is_kept.sum()), MAX_DETECTIONS))
    return Detections(voted_boxes[is_kept][order], scores, labels[is_kept][order])
