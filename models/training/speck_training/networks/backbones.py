"""timm backbones, and the structural changes that make a ResNet cheaper."""

from itertools import pairwise
from typing import Any

import timm
import torch
from timm.models.resnet import BasicBlock
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.errors import InputError
from speck_training.recipe import STAGE_COUNT


def create_batch_norm(channel_count: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channel_count, momentum=0.02)


def create_conv_block(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, has_relu: bool = True
) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False)
    return nn.Sequential(convolution, create_batch_norm(out_channels), *([nn.ReLU(inplace=True)] if has_relu else []))


class SpaceToDepthConv(nn.Conv2d):
    """A 7 x 7, stride-4 convolution of RGB. In GPU training, it runs as a 2 x 2 convolution of 48 channels."""

    def __init__(self, out_channels: int) -> None:
        super().__init__(3, out_channels, kernel_size=7, stride=4, padding=3, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        if self.training and images.device.type != "cpu":
            return self.convolve_blocks(images)
        return super().forward(images)

    def convolve_blocks(self, images: Tensor) -> Tensor:
        """Equivalent to the convolution. It suits tensor cores, but takes over twice as long on a CPU."""
        padded = F.pad(images.permute(0, 2, 3, 1), (0, 0, 4, 0, 4, 0))
        blocks = padded.unflatten(2, (-1, 4)).unflatten(1, (-1, 4)).permute(0, 1, 3, 5, 2, 4).flatten(3)
        kernel = F.pixel_unshuffle(F.pad(self.weight, (1, 0, 1, 0)), 4)
        return F.conv2d(blocks.permute(0, 3, 1, 2), kernel.contiguous(memory_format=torch.channels_last))


def get_basic_blocks(backbone: nn.Module) -> list[Any]:
    blocks = [module for module in backbone.modules() if isinstance(module, BasicBlock)]
    if not blocks:
        raise InputError("slim, front and channels require a ResNet-18 or ResNet-34 backbone.")
    return blocks


def create_backbone(name: str, strides: tuple[int, ...], stage_channels: tuple[int, ...], pretrained: bool) -> Any:
    """Returns a timm feature extractor for `strides`. A non-empty `stage_channels` overrides a ResNet's."""
    if not timm.is_model(name):
        raise InputError(f'timm has no model named "{name}".')
    default_model: Any = timm.create_model(name, features_only=True)
    available_strides = default_model.feature_info.reduction()
    if not set(strides) <= set(available_strides):
        raise InputError(f"{name} has features at strides {available_strides}, but {list(strides)} are required.")
    options: dict[str, Any] = {"out_indices": [available_strides.index(stride) for stride in strides]}
    if stage_channels:
        get_basic_blocks(default_model)  # rejects other architectures
        # timm requires a channel count for the stages that it drops, too.
        options["channels"] = (stage_channels + stage_channels[-1:] * STAGE_COUNT)[:STAGE_COUNT]
    return timm.create_model(name, pretrained, features_only=True, **options)


def install_light_stem(backbone: Any, channel_counts: tuple[int, ...]) -> None:
    """Replaces a ResNet's stem and first stage, which in WASM take as long as the rest of the detector."""
    out_channels = get_basic_blocks(backbone)[0].conv2.out_channels
    first_block = nn.Sequential(
        SpaceToDepthConv(channel_counts[0]), create_batch_norm(channel_counts[0]), nn.ReLU(inplace=True)
    )
    backbone.conv1 = nn.Sequential(
        first_block, *(create_conv_block(*pair) for pair in pairwise((*channel_counts, out_channels)))
    )
    backbone.bn1 = backbone.act1 = backbone.maxpool = backbone.layer1 = nn.Identity()


def count_inner_channels(block: Any, ratio: float) -> int:
    return max(1, round(ratio * int(block.conv2.out_channels)))


def keep_inner_channels(block: Any, indices: Tensor) -> None:
    """Removes all channels but `indices` between the two convolutions of a BasicBlock."""
    block.conv1.weight = nn.Parameter(block.conv1.weight[indices])
    block.conv2.weight = nn.Parameter(block.conv2.weight[:, indices])
    block.conv1.out_channels = block.conv2.in_channels = len(indices)
    state, block.bn1 = block.bn1.state_dict(), nn.BatchNorm2d(len(indices))
    block.bn1.load_state_dict({key: value[indices] if value.ndim else value for key, value in state.items()})
