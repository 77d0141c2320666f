"""Detection and distillation losses: quality focal loss for classes, and a box metric for boxes."""

import torch
from torch import Tensor
from torch.nn import functional as F

from speck_training.data.mosaic import CELL_SIZE, Batch
from speck_training.metrics import Metric
from speck_training.networks.anchors import decode_boxes
from speck_training.networks.assignment import CandidateAnchors, select_positives
from speck_training.networks.retinanet import NetworkOutputs

BOX_LOSS_WEIGHT = 2
EASY_NEGATIVE_LOGIT = -4.7  # most negatives are below this, where the gradient is under 3e-6

type Losses = dict[str, Tensor]


def compute_quality_focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    cross_entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return cross_entropy * (logits.sigmoid() - targets).square()


def get_annotated_anchors(batch: Batch, anchors: Tensor) -> Tensor:
    """Returns a mask [image, anchor, class] of where the labels are exhaustive."""
    cell_x, cell_y = (anchors[:, :2] / CELL_SIZE).long().unbind(-1)
    return batch.annotated_mask[:, cell_y, cell_x]


def compute_detection_losses(
    outputs: NetworkOutputs,
    batch: Batch,
    anchors: Tensor,
    candidates: CandidateAnchors,
    assigner: Metric,
    box_metric: Metric,
    skip_easy_negatives: bool = True,
) -> Losses:
    """`skip_easy_negatives` is faster on a CPU, but makes the shapes depend on the data."""
    logits, deltas = (output.float().flatten(0, 1) for output in outputs)
    boxes, labels = batch.boxes[:, None], batch.labels[:, None]

    def decode_rows(rows: Tensor) -> Tensor:
        return decode_boxes(deltas.index_select(0, rows.flatten()).view(*rows.shape, 4), anchors[rows % len(anchors)])

    with torch.no_grad():
        quality = assigner.compute_quality(decode_rows(candidates.rows), boxes)
        rows, weights = select_positives(candidates, logits[candidates.rows, labels].sigmoid(), quality, len(logits))
        flat_indices = (rows * logits.shape[1] + labels).flatten()
        class_targets = logits.new_zeros(logits.numel()).scatter_reduce(0, flat_indices, weights.flatten(), "amax")
        class_targets = class_targets.view_as(logits)
        is_annotated = get_annotated_anchors(batch, anchors).flatten(0, 1)
        normalizer = weights.sum().clamp(min=len(batch.images))  # limits the gradient of a batch with few targets
    if skip_easy_negatives:
        hard_rows = (logits.detach().amax(1) > EASY_NEGATIVE_LOGIT).index_fill_(0, rows.flatten(), True).nonzero()[:, 0]
        logits, class_targets, is_annotated = (
            tensor.index_select(0, hard_rows) for tensor in (logits, class_targets, is_annotated)
        )
    class_losses = compute_quality_focal_loss(logits, class_targets) * (is_annotated | (class_targets > 0))
    box_losses = box_metric.compute_loss(decode_rows(rows), boxes) * weights
    return {"class": class_losses.sum() / normalizer, "box": BOX_LOSS_WEIGHT * box_losses.sum() / normalizer}


def compute_distillation_losses(
    student: NetworkOutputs,
    teacher: NetworkOutputs,
    anchors: Tensor,
    box_metric: Metric,
    preserved_mask: Tensor | None = None,
) -> Losses:
    """`teacher` must be detached. With `preserved_mask` [image, anchor, class], only those scores are distilled.

    They take the KL divergence weighted by the higher score: the focal loss is too flat near its target to hold them.
    """
    logits, teacher_logits = student[0].float(), teacher[0].float()
    scores = teacher_logits.sigmoid()
    if preserved_mask is None:
        weights, class_losses = scores.amax(-1) ** 3, compute_quality_focal_loss(logits, scores) / 2
    else:
        divergences = F.softplus(logits) - F.softplus(teacher_logits) - scores * (logits - teacher_logits)
        class_losses = divergences * preserved_mask * scores.maximum(logits.detach().sigmoid())
        weights = (scores * preserved_mask).amax(-1) ** 3
    box_losses = box_metric.compute_loss(
        decode_boxes(student[1].float(), anchors), decode_boxes(teacher[1].float(), anchors)
    )
    normalizer = weights.sum().clamp(min=len(scores))
    return {"teacher class": class_losses.sum() / normalizer, "teacher box": (box_losses * weights).sum() / normalizer}
