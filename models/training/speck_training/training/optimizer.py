"""Muon for hidden convolutions and Adam for the rest, batched into a few kernels that a CUDA graph can capture.

torch.optim.Muon accepts only 2-D parameters, updates them one at a time, and uses bfloat16 even where it is emulated.
"""

import math
from collections import defaultdict

import torch
from torch import Tensor, nn

from speck_training.networks.detector import create_autocast

MUON_MOMENTUM, MUON_WEIGHT_DECAY = 0.95, 0.1
MIN_MUON_IN_CHANNELS = 16  # input and depthwise convolutions have too few columns to orthogonalize
ADAM_BETAS, ADAM_EPSILON = (0.9, 0.99), 1e-8
ADAM_UPDATE_RMS = 0.2  # Muon's updates are scaled to this, so that both share one learning rate
PADDED_ROW_BUCKET = 256  # limits the padding of small kernels in a wide network


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Applies five Newton-Schulz iterations to [matrix, row, column]. Zero padding stays zero."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    x: Tensor = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-9)
    with create_autocast(matrices.device):
        for _ in range(5):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


def get_gradient(parameter: Tensor) -> Tensor:
    return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad


class MuonGroup:
    """Convolution kernels that are updated as one zero-padded batch of matrices."""

    def __init__(self, kernels: list[Tensor]) -> None:
        self.kernels, template = kernels, kernels[0].detach()
        row_counts, column_counts = [len(kernel) for kernel in kernels], [kernel[0].numel() for kernel in kernels]
        self.gradients = template.new_zeros(len(kernels), max(row_counts), max(column_counts))
        self.momentum = torch.zeros_like(self.gradients)
        self.scales = ADAM_UPDATE_RMS * template.new_tensor(
            [max(len(kernel), kernel[0].numel()) for kernel in kernels]
        ).sqrt().view(-1, 1, 1)

    def get_kernel_views(self, matrices: Tensor) -> list[Tensor]:
        """Returns the unpadded part of each matrix, as a channels-last kernel."""
        views = []
        for matrix, kernel in zip(matrices, self.kernels, strict=True):
            out_channels, in_channels, height, width = kernel.shape
            rows = matrix[:out_channels, : height * width * in_channels]
            views.append(rows.view(out_channels, height, width, in_channels).permute(0, 3, 1, 2))
        return views

    def step(self, learning_rate: Tensor) -> None:
        for view, kernel in zip(self.get_kernel_views(self.gradients), self.kernels, strict=True):
            view.copy_(get_gradient(kernel))
        self.momentum.lerp_(self.gradients.nan_to_num_(0, 0, 0), 1 - MUON_MOMENTUM)
        updates = orthogonalize_matrices(self.gradients.lerp(self.momentum, MUON_MOMENTUM)) * (
            self.scales * learning_rate
        )
        torch._foreach_mul_(self.kernels, 1 - learning_rate * MUON_WEIGHT_DECAY)
        torch._foreach_sub_(self.kernels, self.get_kernel_views(updates))


class AdamGroup:
    """Parameters that are updated as one flat vector."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters, self.sizes = parameters, [parameter.numel() for parameter in parameters]
        self.exp_avg, self.exp_avg_sq = (parameters[0].detach().new_zeros(sum(self.sizes)) for _ in range(2))
        self.step_count = self.exp_avg.new_zeros(())

    def step(self, learning_rate: Tensor) -> None:
        gradient = torch.cat([get_gradient(parameter).flatten() for parameter in self.parameters]).nan_to_num_(0, 0, 0)
        self.step_count += 1
        first_correction, second_correction = (1 - (self.step_count * math.log(beta)).exp() for beta in ADAM_BETAS)
        self.exp_avg.lerp_(gradient, 1 - ADAM_BETAS[0])
        self.exp_avg_sq.lerp_(gradient.square(), 1 - ADAM_BETAS[1])
        denominator = (self.exp_avg_sq / second_correction).sqrt() + ADAM_EPSILON
        updates = (learning_rate / first_correction * self.exp_avg / denominator).split(self.sizes)
        torch._foreach_sub_(
            self.parameters,
            [update.view(parameter.shape) for update, parameter in zip(updates, self.parameters, strict=True)],
        )


class Optimizer:
    def __init__(self, module: nn.Module, use_muon: bool = True, pad_kernels: bool = False) -> None:
        """`pad_kernels` batches kernels of different shapes, trading arithmetic for fewer GPU kernel launches."""
        self.module, self.kernels = module, list[Tensor]()
        kernels_by_shape, adam_parameters = defaultdict[object, list[Tensor]](list), list[Tensor]()
        for name, parameter in module.named_parameters():
            if not parameter.requires_grad:
                continue
            if (
                use_muon
                and parameter.ndim == 4
                and parameter.shape[1] >= MIN_MUON_IN_CHANNELS
                and "predict" not in name
            ):
                self.kernels.append(parameter)
                kernels_by_shape[
                    math.ceil(len(parameter) / PADDED_ROW_BUCKET) if pad_kernels else parameter.shape
                ].append(parameter)
            else:
                adam_parameters.append(parameter)
        self.muon_groups = [MuonGroup(kernels) for kernels in kernels_by_shape.values()]
        self.adam_group = AdamGroup(adam_parameters)

    @torch.no_grad()
    def step(self, learning_rate: Tensor) -> None:
        """Updates the parameters and clears their gradients. `learning_rate` is a scalar on their device."""
        for group in self.muon_groups:
            group.step(learning_rate)
        self.adam_group.step(learning_rate)
        self.module.zero_grad()

    def get_state(self) -> list[Tensor]:
        """Returns views of the state, in a layout that does not depend on `pad_kernels`."""
        momenta = {
            kernel: view
            for group in self.muon_groups
            for kernel, view in zip(group.kernels, group.get_kernel_views(group.momentum), strict=True)
        }
        adam = self.adam_group
        return [adam.step_count, adam.exp_avg, adam.exp_avg_sq, *(momenta[kernel] for kernel in self.kernels)]

    def load_state(self, state: list[Tensor]) -> None:
        for view, saved in zip(self.get_state(), state, strict=True):
            view.copy_(saved)
