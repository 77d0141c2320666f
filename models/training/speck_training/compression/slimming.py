"""Removes channels inside the blocks of a pretrained ResNet, and refits the blocks by least squares."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.compression.channels import (
    ChannelStatistics,
    flatten_by_channel,
    select_channels,
    solve_ridge_regression,
)
from speck_training.networks.backbones import count_inner_channels, get_basic_blocks, keep_inner_channels

KERNEL_RMS = 0.06


def refit_convolution(convolution: nn.Conv2d, norm: Any, inputs: Tensor, target_outputs: Tensor) -> None:
    """Fits a 3 x 3 kernel by least squares. The running mean of the following `norm` absorbs the intercept."""
    patches = F.unfold(inputs, 3, padding=1).transpose(1, 2).flatten(0, 1)
    targets = target_outputs.permute(0, 2, 3, 1).flatten(0, 2)
    patch_mean = patches.mean(0)
    patches -= patch_mean
    solution = solve_ridge_regression(patches.T @ patches, patches.T @ targets)
    convolution.weight.copy_(solution.T.reshape(convolution.weight.shape))
    norm.running_mean += patch_mean @ solution - targets.mean(0)


def normalize_kernel_scales(backbone: nn.Module) -> None:
    """Equalizes the effective learning rates of the kernels. The batch norms keep the outputs unchanged."""
    layers: list[Any] = [module for module in backbone.modules() if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    for layer, norm in pairwise(layers):
        if isinstance(layer, nn.Conv2d):
            factor = KERNEL_RMS / layer.weight.square().mean().sqrt()
            layer.weight *= factor
            norm.running_mean *= factor
            norm.running_var.copy_(((norm.running_var + norm.eps) * factor**2 - norm.eps).clamp(min=0))


@torch.no_grad()
def slim_backbone(backbone: nn.Module, ratio: float, images: Tensor) -> None:
    """Keeps `ratio` of each block's inner channels, refitted to reproduce its output on the normalized `images`."""
    blocks, first_block_inputs = get_basic_blocks(backbone), []
    with blocks[0].register_forward_pre_hook(lambda _, inputs: first_block_inputs.append(inputs[0].clone())):
        backbone.eval()(images)
    original_features = slim_features = first_block_inputs[0]
    for block in blocks:
        shortcut = block.downsample or nn.Identity()
        inner_features = block.bn1(block.conv1(original_features)).relu()
        # The target also cancels the error that the preceding slimmed blocks add through the shortcut.
        gain = block.bn2.weight / (block.bn2.running_var + block.bn2.eps).sqrt()
        inverse_gain = gain / (gain.square() + 0.01 * gain.square().median())
        shortcut_error = shortcut(original_features) - shortcut(slim_features)
        target_outputs = block.conv2(inner_features) + shortcut_error * inverse_gain[:, None, None]
        original_features = block(original_features)
        kernel = flatten_by_channel(block.conv2.weight * gain[:, None, None, None])
        statistics = ChannelStatistics(flatten_by_channel(inner_features).cov(), kernel @ kernel.T)
        keep_inner_channels(block, select_channels([statistics], count_inner_channels(block, ratio)))
        refit_convolution(block.conv2, block.bn2, block.eval().bn1(block.conv1(slim_features)).relu(), target_outputs)
        slim_features = block(slim_features)
    normalize_kernel_scales(backbone)
