"""Computes AP with pycocotools, and each group's confidence threshold from its precision-recall curve."""

import contextlib
import io
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.ops import batched_nms, box_convert
from tqdm import tqdm

from speck_training.data.dataset import IGNORE_LABEL, AnnotatedImage, Dataset, FloatArray
from speck_training.data.images import Pixels, read_pixels
from speck_training.networks.detector import DetectFunction
from speck_training.networks.nms import MAX_DETECTIONS, NMS_IOU_THRESHOLD

SIZE_RANGES = {"AP": (0, 1e5), "APvt": (0, 8), "APt": (8, 16), "APs": (16, 32), "APm": (32, 1e5)}  # AI-TOD's, in pixels


class ImageResult(NamedTuple):
    image: AnnotatedImage
    detections: FloatArray  # [detection, (left, top, width, height, score, label)] in the image's original pixels


@torch.no_grad()
def detect_in_pixels(detect_objects: DetectFunction, pixels: Pixels) -> FloatArray:
    """Returns [detection, (left, top, width, height, score, label)] by descending score."""
    boxes, scores, labels = detect_objects(torch.from_numpy(pixels).permute(2, 0, 1))
    corners = box_convert(boxes, "cxcywh", "xyxy").double().numpy().reshape(-1, 2, 2)
    top_left, bottom_right = corners.clip(0).swapaxes(0, 1)  # rounding can give slightly negative coordinates
    return np.column_stack([top_left, bottom_right - top_left, scores.numpy(), labels.numpy()])


def detect_in_images(
    detect_objects: DetectFunction, images: list[AnnotatedImage], long_side: float | None
) -> list[ImageResult]:
    results = []
    for image in tqdm(images, "Detecting", leave=False, disable=None):
        pixels = read_pixels(image.path, long_side)
        detections = detect_in_pixels(detect_objects, pixels)
        detections[:, :4] *= np.tile(np.divide(image.size, pixels.shape[1::-1]), 2)
        results.append(ImageResult(image, detections))
    return results


def detect_in_datasets(detect_objects: DetectFunction, datasets: list[Dataset]) -> list[ImageResult]:
    """Resizes to the geometric mean of each dataset's long sides, and drops classes that it does not annotate."""
    results = []
    for dataset in datasets:
        long_side = None
        if ranges := dataset.config.long_side_ranges:
            long_side = math.exp(
                np.average([np.log(item.bounds).mean() for item in ranges], weights=[item.weight for item in ranges])
            )
        for image, detections in detect_in_images(detect_objects, dataset.images, long_side):
            is_annotated = np.array(dataset.annotated_class_mask)[detections[:, 5].astype(int)]
            results.append(ImageResult(image, detections[is_annotated]))
    return results


def _run_coco_evaluation(
    results: list[ImageResult],
    class_categories: list[int],
    size_ranges: list[tuple[float, float]],
    iou_thresholds: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Returns the precision and the score threshold, as [IoU, recall, category, size range]."""
    ground_truth = [
        {"image_id": image_id, "category_id": class_categories[label], "bbox": [*box[:2], *(box[2:] - box[:2])]}
        for image_id, (image, _) in enumerate(results)
        for box, label in zip(image.boxes, image.labels, strict=True)
        if label != IGNORE_LABEL
    ]
    predictions = [
        {"image_id": image_id, "category_id": class_categories[int(label)], "bbox": box, "score": score}
        for image_id, (_, detections) in enumerate(results)
        for *box, score, label in detections.tolist()
    ]

    def create_coco_index(annotations: list[Any]) -> COCO:
        coco: Any = COCO()
        coco.dataset = {
            "images": [{"id": image_id} for image_id in range(len(results))],
            "categories": [{"id": category} for category in set(class_categories)],
            "annotations": [
                annotation | {"id": annotation_id, "area": math.prod(annotation["bbox"][2:]), "iscrowd": 0}
                for annotation_id, annotation in enumerate(annotations, 1)
            ],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        evaluator: Any = COCOeval(create_coco_index(ground_truth), create_coco_index(predictions), "bbox")
        evaluator.params.maxDets, evaluator.params.iouThrs = [MAX_DETECTIONS], iou_thresholds
        evaluator.params.areaRng = [[min_size**2, max_size**2] for min_size, max_size in size_ranges]
        evaluator.evaluate()
        evaluator.accumulate()
    return evaluator.eval["precision"][..., 0], evaluator.eval["scores"][..., 0]


def _compute_mean_percent(precision: FloatArray) -> float | None:
    """Returns None if there is no ground truth, which pycocotools marks with -1."""
    return round(100 * float(precision[precision >= 0].mean()), 2) if (precision >= 0).any() else None


def compute_average_precision(results: list[ImageResult], class_names: list[str]) -> dict[str, Any]:
    """A detection in an ignore region counts as a false positive, as in most published results."""
    categories, iou_thresholds = list(range(len(class_names))), np.linspace(0.5, 0.95, 10)
    precision, _ = _run_coco_evaluation(results, categories, list(SIZE_RANGES.values()), iou_thresholds)
    by_class = {
        name: {
            "AP": _compute_mean_percent(precision[:, :, index, 0]),
            "AP50": _compute_mean_percent(precision[0, :, index, 0]),
        }
        for index, name in enumerate(class_names)
    }
    by_size = {name: _compute_mean_percent(precision[..., index]) for index, name in enumerate(SIZE_RANGES)}
    return {**by_size, "AP50": _compute_mean_percent(precision[0, ..., 0]), "classes": by_class}


def find_operating_points(results: list[ImageResult], class_groups: list[str]) -> dict[str, dict[str, float]]:
    """Returns the point of maximum F1 at IoU 0.5, for each group that has a true positive."""
    group_names = list(dict.fromkeys(class_groups))
    categories, group_results = [group_names.index(group) for group in class_groups], []
    for image, detections in results:
        rows = torch.from_numpy(detections)
        boxes, group_indices = box_convert(rows[:, :4], "xywh", "xyxy"), torch.tensor(categories)[rows[:, 5].long()]
        kept_indices = batched_nms(boxes, rows[:, 4], group_indices, NMS_IOU_THRESHOLD).numpy()
        group_results.append(ImageResult(image, detections[kept_indices]))
    precisions, thresholds = _run_coco_evaluation(group_results, categories, [SIZE_RANGES["AP"]], np.array([0.5]))
    recall, points = np.linspace(0, 1, precisions.shape[1]), {}
    for category, name in enumerate(group_names):
        precision = precisions[0, :, category, 0]
        if precision.max() > 0:
            index = np.argmax(precision * recall / (precision + recall + 1e-9))
            point = {
                "confidence": thresholds[0, index, category, 0],
                "precision": precision[index],
                "recall": recall[index],
            }
            points[name] = {key: round(float(value), 3) for key, value in point.items()}
    return points


def print_average_precision(title: str, scores: dict[str, Any]) -> None:
    for prefix, values in {
        title: scores,
        **{f"  {name}": values for name, values in scores["classes"].items()},
    }.items():
        summary = "  ".join(f"{key} {value:.1f}" for key, value in values.items() if isinstance(value, float))
        print(f"{prefix}: {summary or 'no ground truth'}")
