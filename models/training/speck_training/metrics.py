"""GCD and the metrics that the paper compares it with.

Each function takes broadcastable (cx, cy, w, h) boxes on the last axis. A similarity is 1 for equal boxes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

NWD_NORMALIZER = 12.8  # the mean object size of AI-TOD in pixels, as in the NWD paper


def _compute_safe_sqrt(values: Tensor) -> Tensor:
    """Clamps `values`, because the gradient of sqrt is infinite at 0."""
    return values.clamp(min=1e-14).sqrt()


def _compute_wasserstein_terms(a: Tensor, b: Tensor) -> Tensor:
    return (a[..., :2] - b[..., :2]).square() + (a[..., 2:] - b[..., 2:]).square() / 4


def compute_gcd_squared_distance(a: Tensor, b: Tensor) -> Tensor:
    """Sums the squared center and size errors, normalized by the width and height of both boxes."""
    return (_compute_wasserstein_terms(a, b) * (a[..., 2:] ** -2 + b[..., 2:] ** -2) / 2).sum(-1)


def compute_gcd(a: Tensor, b: Tensor) -> Tensor:
    return torch.exp(-_compute_safe_sqrt(compute_gcd_squared_distance(a, b)))


def compute_wd(a: Tensor, b: Tensor) -> Tensor:
    return 1 / (1 + _compute_safe_sqrt(_compute_wasserstein_terms(a, b).sum(-1)).log1p())


def compute_nwd(a: Tensor, b: Tensor) -> Tensor:
    return torch.exp(-_compute_safe_sqrt(_compute_wasserstein_terms(a, b).sum(-1)) / NWD_NORMALIZER)


def compute_kld(a: Tensor, b: Tensor) -> Tensor:
    """Uses the KL divergence of the prediction `a` from the ground truth `b`, so it is not symmetric."""
    variance_ratio = (a[..., 2:] / b[..., 2:]).square()
    center_term = 4 * ((a[..., :2] - b[..., :2]) / b[..., 2:]).square()
    return 1 / (1 + ((center_term + variance_ratio - variance_ratio.log() - 1).sum(-1) / 2).log1p())


def compute_area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def _compute_overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the IoU, the area of the union, and the size of the enclosing box."""
    a_min, a_max = a[..., :2] - a[..., 2:] / 2, a[..., :2] + a[..., 2:] / 2
    b_min, b_max = b[..., :2] - b[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2
    intersection = compute_area((a_max.minimum(b_max) - a_min.maximum(b_min)).clamp(min=0))
    union = compute_area(a[..., 2:]) + compute_area(b[..., 2:]) - intersection
    return intersection / union, union, a_max.maximum(b_max) - a_min.minimum(b_min)


def compute_iou(a: Tensor, b: Tensor) -> Tensor:
    return _compute_overlap(a, b)[0]


def compute_giou(a: Tensor, b: Tensor) -> Tensor:
    iou, union, enclosing_size = _compute_overlap(a, b)
    return iou - 1 + union / compute_area(enclosing_size)


def compute_diou(a: Tensor, b: Tensor) -> Tensor:
    iou, _, enclosing_size = _compute_overlap(a, b)
    return iou - (a[..., :2] - b[..., :2]).square().sum(-1) / enclosing_size.square().sum(-1)


@dataclass(frozen=True)
class Metric:
    compute_similarity: Callable[[Tensor, Tensor], Tensor]
    exponent: int = 1
    """Maps the similarity to the scale of IoU, so that the same loss weights apply to every metric."""

    def compute_quality(self, a: Tensor, b: Tensor) -> Tensor:
        return self.compute_similarity(a, b).clamp(min=0) ** self.exponent

    def compute_loss(self, a: Tensor, b: Tensor) -> Tensor:
        return self.exponent * (1 - self.compute_similarity(a, b))


MetricName = Literal["gcd", "iou", "giou", "diou", "kld", "wd", "nwd"]
METRICS: dict[MetricName, Metric] = {
    "gcd": Metric(compute_gcd, exponent=2),
    "iou": Metric(compute_iou),
    "giou": Metric(compute_giou),
    "diou": Metric(compute_diou),
    "kld": Metric(compute_kld),
    "wd": Metric(compute_wd),
    "nwd": Metric(compute_nwd, exponent=2),
}
