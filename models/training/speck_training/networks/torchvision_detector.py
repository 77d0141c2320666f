"""The paper's detectors: torchvision's RetinaNet and Faster R-CNN, with a configurable box metric."""

from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from torch import Tensor
from torchvision.models.detection import FasterRCNN, RetinaNet
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.retinanet import RetinaNetHead
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import box_convert
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from speck_training.data.mosaic import CELL_SIZE, Batch
from speck_training.data.rendering import PAD_VALUE
from speck_training.errors import InputError
from speck_training.metrics import METRICS, Metric, MetricName
from speck_training.networks.detector import Detector
from speck_training.networks.losses import BOX_LOSS_WEIGHT, Losses
from speck_training.networks.nms import MAX_DETECTIONS, MIN_SCORE, Detections
from speck_training.recipe import ArchitectureConfig, DetectorType

DEFAULT_BACKBONE = "resnet50.a1_in1k"
PYRAMID_CHANNELS, ANCHORS_PER_CELL = 256, 9
RETINANET_MAX_STRIDE, FASTER_RCNN_MAX_STRIDE = 128, 64
GCD_PROPOSAL_THRESHOLDS = (0.8, 0.2)  # the paper's minimum for a positive and maximum for a negative
IOU_PROPOSAL_THRESHOLDS = (0.7, 0.3)  # torchvision's defaults


def convert_to_cxcywh(corner_boxes: Tensor) -> Tensor:
    boxes: Tensor = box_convert(corner_boxes, "xyxy", "cxcywh")
    return boxes


def compute_quality_matrix(metric: Metric, target_boxes: Tensor, anchors: Tensor) -> Tensor:
    """Has the signature of torchvision's `box_iou` after `metric`: corner boxes in, [target, anchor] out."""
    return metric.compute_quality(convert_to_cxcywh(anchors.float())[None], convert_to_cxcywh(target_boxes)[:, None])


class NoResizeTransform(GeneralizedRCNNTransform):  # type: ignore[misc]
    """Normalizes and pads only, because the caller sets the scale."""

    def resize(self, image: Tensor, target: Any = None) -> tuple[Tensor, Any]:
        return image, target


class MetricRetinaNet(RetinaNet):  # type: ignore[misc]
    assigner: Metric
    box_metric: Metric

    def compute_loss(self, targets: list[Any], outputs: dict[str, Tensor], anchors: list[Tensor]) -> Losses:
        outputs, batch_matches, batch_box_losses = {name: output.float() for name, output in outputs.items()}, [], []
        for target, image_anchors, deltas in zip(targets, anchors, outputs["bbox_regression"], strict=True):
            matches = torch.full([len(image_anchors)], -1, device=image_anchors.device)
            if len(target["boxes"]):
                matches = self.proposal_matcher(compute_quality_matrix(self.assigner, target["boxes"], image_anchors))
            is_positive = matches >= 0
            predicted_boxes = self.box_coder.decode_single(deltas[is_positive], image_anchors[is_positive])
            matched_boxes = target["boxes"][matches[is_positive]]
            batch_box_losses.append(
                self.box_metric.compute_loss(*map(convert_to_cxcywh, (predicted_boxes, matched_boxes)))
            )
            batch_matches.append(matches)
        box_losses = torch.cat(batch_box_losses)
        return {
            "class": self.head.classification_head.compute_loss(targets, outputs, batch_matches),
            # The paper applies its weight to 1 - GCD, without the exponent.
            "box": BOX_LOSS_WEIGHT / METRICS["gcd"].exponent * box_losses.sum() / max(1, len(box_losses)),
        }


def create_resnet_fpn(name: str, pretrained: bool, **options: Any) -> Any:
    architecture_name = name.split(".")[0]
    if architecture_name not in torchvision.models.resnet.__all__:
        raise InputError(f'The backbone of a torchvision detector must be a torchvision ResNet, not "{name}".')
    backbone = resnet_fpn_backbone(
        backbone_name=architecture_name, weights=None, norm_layer=torch.nn.BatchNorm2d, trainable_layers=5, **options
    )
    if pretrained:
        backbone.body.load_state_dict(timm.create_model(name, pretrained=True, num_classes=0).state_dict())
    return backbone


def create_retinanet_fpn(name: str, pretrained: bool, p6_in_channels: int = PYRAMID_CHANNELS) -> Any:
    extra_blocks = LastLevelP6P7(p6_in_channels, PYRAMID_CHANNELS)
    return create_resnet_fpn(name, pretrained, returned_layers=[2, 3, 4], extra_blocks=extra_blocks)


class TorchvisionDetector(Detector):
    network: Any

    def __init__(
        self,
        detector_type: DetectorType,
        architecture: ArchitectureConfig,
        class_names: list[str],
        pretrained: bool = False,
    ) -> None:
        super().__init__(detector_type, architecture, class_names)
        name, class_count = architecture.backbone or DEFAULT_BACKBONE, len(class_names)
        if detector_type == "retinanet":
            self.label_offset, max_stride = 0, RETINANET_MAX_STRIDE
            backbone = create_retinanet_fpn(name, pretrained)
            self.network = MetricRetinaNet(
                backbone, class_count, score_thresh=MIN_SCORE, detections_per_img=MAX_DETECTIONS
            )
        else:
            self.label_offset, max_stride = 1, FASTER_RCNN_MAX_STRIDE  # label 0 is the background
            self.network = FasterRCNN(
                create_resnet_fpn(name, pretrained),
                class_count + self.label_offset,
                box_score_thresh=MIN_SCORE,
                box_detections_per_img=MAX_DETECTIONS,
                box_batch_size_per_image=128,  # the default is for full images, not crops
            )
        mean, std = self.network.transform.image_mean, self.network.transform.image_std
        # Without padding to `max_stride`, torchvision rounds the strides and the anchors depend on the image size.
        self.network.transform = NoResizeTransform(1, 1, mean, std, max_stride)

    def compute_losses(self, batch: Batch, box_loss: MetricName, assigner: MetricName | None) -> Losses:
        if self.detector_type == "retinanet":
            self.network.assigner, self.network.box_metric = METRICS[assigner or "iou"], METRICS[box_loss]
        else:
            self.set_proposal_metric(METRICS[assigner or "gcd"])
        # torchvision has no ignore regions, so their pixels are replaced with padding.
        is_annotated = batch.annotated_mask.all(-1).repeat_interleave(CELL_SIZE, 1).repeat_interleave(CELL_SIZE, 2)
        images = torch.where(is_annotated[:, None], batch.images, PAD_VALUE) / 255
        boxes, labels = box_convert(batch.boxes, "cxcywh", "xyxy"), batch.labels + self.label_offset
        masks = (batch.valid_mask & (batch.image_indices == index) for index in range(len(images)))
        losses: Losses = self.network(list(images), [{"boxes": boxes[mask], "labels": labels[mask]} for mask in masks])
        return losses

    def set_proposal_metric(self, metric: Metric) -> None:
        rpn, gcd_thresholds = self.network.rpn, [threshold**metric.exponent for threshold in GCD_PROPOSAL_THRESHOLDS]
        thresholds = gcd_thresholds if metric is METRICS["gcd"] else IOU_PROPOSAL_THRESHOLDS
        rpn.proposal_matcher.high_threshold, rpn.proposal_matcher.low_threshold = thresholds
        rpn.box_similarity = lambda target_boxes, anchors: compute_quality_matrix(metric, target_boxes, anchors)

    def detect_objects(self, image: Tensor) -> Detections:
        (result,) = self.network([image / 255])
        boxes, scores, labels = (result[key].cpu() for key in ("boxes", "scores", "labels"))
        return Detections(convert_to_cxcywh(boxes), scores, labels - self.label_offset)


def restore_retinanet(state: dict[str, Any], path: Path) -> RetinaNet:
    """Builds torchvision's RetinaNet v1 or v2 from a state dict, inferring the ResNet. `path` is for error messages."""
    state = state.get("model", state)
    logits_key, p6_key = "head.classification_head.cls_logits.weight", "backbone.fpn.extra_blocks.p6.weight"
    if logits_key not in state or p6_key not in state:
        raise InputError(f"{path} is not the state dict of a torchvision RetinaNet.")
    block_count = len({key.split(".")[3] for key in state if key.startswith("backbone.body.layer3.")})
    has_bottlenecks = "backbone.body.layer1.0.conv3.weight" in state
    names_by_block_count = {2: "resnet18", 6: "resnet50" if has_bottlenecks else "resnet34", 23: "resnet101"}
    backbone = create_retinanet_fpn(names_by_block_count.get(block_count, "resnet152"), False, state[p6_key].shape[1])
    class_count = len(state[logits_key]) // ANCHORS_PER_CELL
    has_group_norm = "head.classification_head.conv.0.1.weight" in state
    norm_layer = (lambda channels: torch.nn.GroupNorm(32, channels)) if has_group_norm else None
    head = RetinaNetHead(PYRAMID_CHANNELS, ANCHORS_PER_CELL, class_count, norm_layer=norm_layer)
    model = RetinaNet(backbone, class_count, head=head)
    try:
        model.load_state_dict(dict(state))  # without its metadata, the state of FrozenBatchNorm2d also loads
    except RuntimeError as error:
        raise InputError(
            f"{path} is not a ResNet RetinaNet with {ANCHORS_PER_CELL} anchors per cell.\n{error}"
        ) from error
    return model.eval()
