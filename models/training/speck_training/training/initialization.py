"""Creates the detector that a run starts from, and converts it to the configured architecture."""

from pathlib import Path

import torch

from speck_training.compression.pruning import can_prune_to, prune_detector
from speck_training.compression.slimming import slim_backbone
from speck_training.data.mosaic import MosaicSampler
from speck_training.errors import InputError
from speck_training.networks.detector import Detector, SpeckDetector
from speck_training.networks.serialization import create_detector, load_detector
from speck_training.recipe import ArchitectureConfig, DetectorType, ModelConfig
from speck_training.training.stem_distillation import distill_stem

SLIMMING_IMAGE_COUNT, SLIMMING_IMAGE_SIZE = 64, 256
STEM_IMAGE_COUNT, STEM_IMAGE_SIZE = 4800, 128
PRUNING_BATCH_COUNT = 16
MAX_PRUNING_IMAGE_SIZE, MAX_PRUNING_BATCH_SIZE = 320, 8  # pruning keeps every activation in host memory


def create_untrained_detector(config: ModelConfig, class_names: list[str], sampler: MosaicSampler) -> Detector:
    """A pretrained backbone keeps its original stem, which `convert_architecture` then distills."""
    architecture, detector_type = config.architecture or ArchitectureConfig(), sampler.recipe.detector_type
    if not config.pretrained or detector_type != "speck":
        return create_detector(detector_type, architecture, class_names, config.pretrained)
    if architecture.backbone_channels:
        raise InputError(
            "shape.channels cannot apply to a pretrained backbone. Train without it, then prune with start."
        )
    detector = SpeckDetector(architecture.remove_light_stem(), class_names, pretrained=True)
    if architecture.inner_channel_ratio < 1:
        images = sampler.sample_calibration_images(SLIMMING_IMAGE_COUNT, SLIMMING_IMAGE_SIZE)
        slim_backbone(
            detector.network.backbone, architecture.inner_channel_ratio, detector.network.normalize_images(images)
        )
    return detector


def load_initial_detector(path: Path, detector_type: DetectorType, class_names: list[str]) -> Detector:
    source = load_detector(path)
    if source.detector_type != detector_type:
        raise InputError(
            f'{path} contains a "{source.detector_type}" detector, but the recipe trains a "{detector_type}".'
        )
    detector = create_detector(detector_type, source.architecture, class_names)
    detector.transfer_weights(source.state_dict(), source.class_names)
    return detector


def convert_architecture(source: Detector, architecture: ArchitectureConfig, sampler: MosaicSampler) -> Detector:
    if isinstance(source, SpeckDetector) and source.architecture.backbone == architecture.backbone:
        target = SpeckDetector(architecture, source.class_names)
        if source.architecture == architecture.remove_light_stem():
            distill_stem(source, target, sampler.sample_calibration_images(STEM_IMAGE_COUNT, STEM_IMAGE_SIZE))
            return target
        if can_prune_to(source, target):
            image_size = min(sampler.recipe.image_sizes[0], MAX_PRUNING_IMAGE_SIZE)
            batch_size = min(sampler.recipe.batch_size, MAX_PRUNING_BATCH_SIZE)
            batches = [
                sampler.sample_calibration_batch(index, image_size, batch_size) for index in range(PRUNING_BATCH_COUNT)
            ]
            prune_detector(source, target, batches)
            return target
    raise InputError("shape must have the same layers as start, each with at most as many channels.")


def initialize_detector(config: ModelConfig, class_names: list[str], sampler: MosaicSampler) -> Detector:
    """Models with equal configs get equal weights. `sampler` must be on the CPU."""
    torch.manual_seed(sampler.recipe.seed)
    if config.initial_weights_path:
        detector = load_initial_detector(config.initial_weights_path, sampler.recipe.detector_type, class_names)
    else:
        detector = create_untrained_detector(config, class_names, sampler)
    if config.architecture and config.architecture != detector.architecture:
        return convert_architecture(detector, config.architecture, sampler)
    return detector
