"""A compact RetinaNet: a backbone, a feature pyramid, and class and box heads that the levels share.

The layers defined here are dense convolutions and ReLU, which are fast in ONNX Runtime Web and quantize well.
Submodule attribute names are keys of weight files, so renaming one requires a migration.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.networks import backbones
from speck_training.networks.anchors import GRID_SIZE, STRIDES
from speck_training.networks.backbones import create_batch_norm, create_conv_block
from speck_training.recipe import ArchitectureConfig

PRIOR_LOGIT = math.log(0.01 / 0.99)

type NetworkOutputs = tuple[Tensor, Tensor]  # logits [image, anchor, class] and deltas [image, anchor, 4]


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            create_conv_block(channels, channels), create_conv_block(channels, channels, has_relu=False)
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.body(features), inplace=True)


class PredictionHead(nn.Module):
    """The pyramid levels share the convolutions, but each has its own batch norms."""

    def __init__(
        self, in_channels: int, channels: int, depth: int, values_per_anchor: int, initial_bias: float
    ) -> None:
        super().__init__()
        self.values_per_anchor = values_per_anchor
        self.convs = nn.ModuleList(
            nn.Conv2d(channels if index else in_channels, channels, 3, 1, 1, bias=False) for index in range(depth)
        )
        self.norms = nn.ModuleList(nn.ModuleList(create_batch_norm(channels) for _ in range(depth)) for _ in STRIDES)
        self.predict = nn.Conv2d(channels, GRID_SIZE**2 * values_per_anchor, 1)
        nn.init.normal_(self.predict.weight, std=0.01)
        self.predict.bias = nn.Parameter(torch.full([self.predict.out_channels], initial_bias))

    def forward(self, levels: list[Tensor]) -> Tensor:
        predictions = []
        for features, norms in zip(levels, self.norms, strict=True):
            for convolution, norm in zip(self.convs, norms.children(), strict=True):
                features = F.relu(norm(convolution(features)), inplace=True)
            channels_last = self.predict(features).permute(0, 2, 3, 1)
            predictions.append(channels_last.reshape(features.shape[0], -1, self.values_per_anchor))
        return torch.cat(predictions, 1)


class CompactRetinaNet(nn.Module):
    def __init__(self, config: ArchitectureConfig, class_count: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone: Any = None
        if config.backbone:
            strides = STRIDES[: len(STRIDES) - len(config.stage_channels)]
            self.backbone = backbones.create_backbone(config.backbone, strides, config.backbone_channels, pretrained)
            if (
                config.inner_channel_ratio < 1 and not pretrained
            ):  # slim_backbone selects the channels of pretrained weights
                for block in backbones.get_basic_blocks(self.backbone):
                    backbones.keep_inner_channels(
                        block, torch.arange(backbones.count_inner_channels(block, config.inner_channel_ratio))
                    )
            if config.light_stem_channels:
                backbones.install_light_stem(self.backbone, config.light_stem_channels)
            feature_channels = self.backbone.feature_info.channels()
            # The color channels share one mean and one std, so that an int8 graph can take raw bytes.
            self.pixel_mean, self.pixel_std = (
                round(255 * sum(self.backbone.pretrained_cfg[key]) / 3) for key in ("mean", "std")
            )
        else:
            self.stem, feature_channels = create_conv_block(3, config.stem_channels, stride=2), [config.stem_channels]
            self.pixel_mean, self.pixel_std = 0, 255
        self.stages = nn.ModuleList()
        for channels, block_count in zip(config.stage_channels, config.block_counts, strict=True):
            blocks = (ResidualBlock(channels) for _ in range(block_count))
            self.stages.append(nn.Sequential(create_conv_block(feature_channels[-1], channels, stride=2), *blocks))
            feature_channels.append(channels)
        pyramid_channels = config.pyramid_channels
        self.laterals = nn.ModuleList(
            create_conv_block(channels, pyramid_channels, 1, has_relu=False)
            for channels in feature_channels[-len(STRIDES) :]
        )
        self.merges = nn.ModuleList(create_conv_block(pyramid_channels, pyramid_channels) for _ in STRIDES)
        self.classes = PredictionHead(pyramid_channels, pyramid_channels, config.head_depth, class_count, PRIOR_LOGIT)
        self.boxes = PredictionHead(pyramid_channels, config.box_head_channels, config.head_depth, 4, 0.0)

    def forward(self, images: Tensor) -> NetworkOutputs:
        """`images` is [image, RGB, y, x] in 0-255, with a height and width that are multiples of 32."""
        return self.forward_normalized(self.normalize_images(images))

    def normalize_images(self, images: Tensor) -> Tensor:
        return (images.float() - self.pixel_mean) / self.pixel_std

    def forward_normalized(self, images: Tensor) -> NetworkOutputs:
        features = [self.stem(images)] if self.backbone is None else self.backbone(images)
        for stage in self.stages:
            features.append(stage(features[-1]))
        levels: list[Tensor] = []
        for index in range(-1, -1 - len(STRIDES), -1):
            lateral = self.laterals[index](features[index])
            if levels:
                lateral = lateral + F.interpolate(levels[0], scale_factor=2.0)
            levels.insert(0, self.merges[index](lateral))
        return self.classes(levels), self.boxes(levels)
