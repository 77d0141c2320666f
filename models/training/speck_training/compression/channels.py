"""Channel selection and ridge regression, shared by pruning and slimming."""

from typing import NamedTuple

import torch
from torch import Tensor

RIDGE_FACTOR = 1e-3  # relative to the mean diagonal of the Gram matrix


class ChannelStatistics(NamedTuple):
    """Two [channel, channel] matrices of a feature map."""

    covariance: Tensor
    sensitivity: Tensor  # the quadratic form that maps an error in the channels to an error downstream


def flatten_by_channel(features: Tensor) -> Tensor:
    """Reshapes [batch, channel, ...] to [channel, sample]."""
    return features.transpose(0, 1).flatten(1)


def select_channels(statistics: list[ChannelStatistics], count: int) -> Tensor:
    """Returns the sorted indices of `count` channels, greedily chosen to explain the sensitivity-weighted variance."""
    covariance, sensitivity = (torch.stack(matrices).double() for matrices in zip(*statistics, strict=True))
    selected = list[int]()
    for _ in range(count):
        variance = covariance.diagonal(dim1=1, dim2=2) + 1e-9
        gain = ((covariance * (sensitivity @ covariance)).sum(1) / variance).sum(0)
        gain[selected] = -1
        selected.append(index := int(gain.argmax()))
        explained = covariance[:, index, :, None] * covariance[:, None, index] / variance[:, index, None, None]
        covariance = covariance - explained
    return torch.tensor(sorted(selected))


def solve_ridge_regression(gram: Tensor, cross_product: Tensor) -> Tensor:
    """Returns W that minimizes |XW - Y|, given `gram` = X'X and `cross_product` = X'Y."""
    gram = gram.double()
    regularized = gram + RIDGE_FACTOR * gram.diag().mean() * torch.eye(len(gram))
    solution: Tensor = torch.linalg.solve(regularized, cross_product.double())
    return solution.float()
