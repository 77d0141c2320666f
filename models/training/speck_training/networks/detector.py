"""The detector interface, and its implementation for the compact RetinaNet."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_convert, clip_boxes_to_image

from speck_training.data.rendering import PAD_VALUE
from speck_training.metrics import compute_area
from speck_training.networks.anchors import GRID_SIZE, STRIDES, decode_boxes, generate_anchors
from speck_training.networks.nms import DEFAULT_NMS_CONFIG, Detections, NmsConfig, apply_nms
from speck_training.networks.retinanet import CompactRetinaNet, NetworkOutputs
from speck_training.recipe import ArchitectureConfig, DetectorType

MIN_INSIDE_FRACTION = 0.25  # of a predicted box's area

type DetectFunction = Callable[[Tensor], Detections]  # takes one uint8 [RGB, y, x] image


class Detector(nn.Module, ABC):
    network: nn.Module

    def __init__(self, detector_type: DetectorType, architecture: ArchitectureConfig, class_names: list[str]) -> None:
        super().__init__()
        self.detector_type, self.architecture, self.class_names = detector_type, architecture, class_names

    @abstractmethod
    def detect_objects(self, image: Tensor) -> Detections:
        """`image` is uint8 [RGB, y, x], on the detector's device."""

    def transfer_weights(self, source_state: dict[str, Any], source_class_names: list[str]) -> None:
        """Loads the state dict of a detector with other classes, skipping tensors of another shape."""
        state = self.state_dict()
        self.load_state_dict(
            state | {key: value for key, value in source_state.items() if value.shape == state[key].shape}
        )


@cache
def has_native_bfloat16(is_cuda: bool) -> bool:
    return torch.cuda.is_bf16_supported(including_emulation=False) if is_cuda else torch.cpu._is_avx512_bf16_supported()


def create_autocast(device: torch.device) -> torch.autocast:
    """Enables bfloat16 unless it would be emulated, which is slower than float32. CUDA graphs require no cast cache."""
    is_cuda = device.type == "cuda"
    return torch.autocast(
        "cuda" if is_cuda else "cpu", torch.bfloat16, has_native_bfloat16(is_cuda), cache_enabled=False
    )


def detect_with_network(
    run_network: Callable[[Tensor], NetworkOutputs], image: Tensor, nms_config: NmsConfig = DEFAULT_NMS_CONFIG
) -> Detections:
    """Runs a network with grid anchors on the padded `image`. As in the app, boxes are clipped before NMS."""
    height, width = image.shape[-2:]
    images = F.pad(image, (0, -width % STRIDES[-1], 0, -height % STRIDES[-1]), value=PAD_VALUE)[None]
    logits, deltas = run_network(images.contiguous(memory_format=torch.channels_last))
    anchors = generate_anchors(*images.shape[-2:], logits.device)
    boxes = decode_boxes(deltas[0].float(), anchors)
    corners = clip_boxes_to_image(box_convert(boxes, "cxcywh", "xyxy"), (height, width))
    clipped_boxes = box_convert(corners, "xyxy", "cxcywh")
    is_inside = compute_area(clipped_boxes[:, 2:]) > MIN_INSIDE_FRACTION * compute_area(boxes[:, 2:])
    return apply_nms(logits[0, is_inside].float(), clipped_boxes[is_inside], nms_config)


class SpeckDetector(Detector):
    network: CompactRetinaNet

    def __init__(self, architecture: ArchitectureConfig, class_names: list[str], pretrained: bool = False) -> None:
        super().__init__("speck", architecture, class_names)
        self.network = CompactRetinaNet(architecture, len(class_names), pretrained)

    def detect_objects(self, image: Tensor) -> Detections:
        return detect_with_network(self.network, image)

    def transfer_weights(self, source_state: dict[str, Any], source_class_names: list[str]) -> None:
        """Matches the class outputs by name. A new class keeps its initialization."""
        state, merged_state = self.state_dict(), dict(source_state)
        for key in ("network.classes.predict.weight", "network.classes.predict.bias"):
            source, target = (
                tensors[key].unflatten(0, (GRID_SIZE**2, -1)).clone() for tensors in (source_state, state)
            )
            for index, name in enumerate(self.class_names):
                if name in source_class_names:
                    target[:, index] = source[:, source_class_names.index(name)]
            merged_state[key] = target.flatten(0, 1)
        self.load_state_dict(merged_state)
