"""Trains a light stem to reproduce the features of a ResNet's stem and first stage."""

from typing import Any

import torch
from torch import Tensor, nn

from speck_training.networks.detector import SpeckDetector, create_autocast
from speck_training.training.optimizer import Optimizer

EPOCH_COUNT, BATCH_SIZE, LEARNING_RATE = 8, 8, 8e-3


def get_stem_layers(backbone: Any) -> nn.Sequential:
    """Includes the block after the stem, so that the loss covers only the features that this block uses."""
    return nn.Sequential(
        backbone.conv1, backbone.bn1, backbone.act1, backbone.maxpool, backbone.layer1, backbone.layer2[0]
    )


def distill_stem(source: SpeckDetector, target: SpeckDetector, images: Tensor) -> None:
    """Copies `source` into `target`, which differs only by its light stem, and trains that stem on uint8 `images`."""
    target.load_state_dict(source.state_dict(), strict=False)
    teacher, student = get_stem_layers(source.network.backbone).eval(), get_stem_layers(target.network.backbone).train()
    student.to(memory_format=torch.channels_last)
    batches = [
        source.network.normalize_images(batch).contiguous(memory_format=torch.channels_last)
        for batch in images.split(BATCH_SIZE)
    ]
    with torch.no_grad(), create_autocast(images.device):
        examples = [(batch, teacher(batch)) for batch in batches] * EPOCH_COUNT
    optimizer = Optimizer(student)
    for step, (batch, teacher_features) in enumerate(examples):
        with create_autocast(images.device):
            features = student(batch)
        ((features.float() - teacher_features).square().mean() / teacher_features.float().var()).backward()
        progress = step / len(examples)
        optimizer.step(torch.tensor(LEARNING_RATE * min(0.05 + 30 * progress, 1, 1.5 * (1 - progress))))
