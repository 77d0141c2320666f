"""The foreground patches that `scatter` pastes: segmented objects, segmented false positives, and synthetic stones."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from speck_training.data.dataset import Dataset, FloatArray, compute_overlap_mask
from speck_training.data.images import Pixels, read_pixels

CUTOUT_SIZE = 48  # the long side that a box is resized to for segmentation
MIN_OBJECT_SIZE, MIN_BLOB_SIZE = 28, 22  # long sides in source pixels
MAX_CUTOUTS_PER_IMAGE = 12
FILL_RATIO_RANGE = (0.36, 0.75)  # mask area / box area; outside it, the mask is incomplete or includes background
MIN_EXTENT_RATIO = 0.8  # mask extent / box side
MIN_BRIGHTNESS = 60  # GrabCut fails on darker patches

type Mask = NDArray[np.float32]


class Cutout(NamedTuple):
    pixels: Pixels
    mask: Mask
    label: int | None = None  # None for a distractor, which is pasted as background


def segment_box(image: Pixels, box: FloatArray, label: int | None) -> Cutout | None:
    """Segments the (left, top, right, bottom) `box` with GrabCut. Returns None if the mask is implausible."""
    top_left, bottom_right = box.reshape(2, 2)
    scale, margin = CUTOUT_SIZE / (bottom_right - top_left).max(), CUTOUT_SIZE // 5
    width, height = np.maximum(np.round((bottom_right - top_left) * scale), 2).astype(int).tolist()
    matrix = np.column_stack([scale * np.eye(2), margin - top_left * scale])
    size = (width + 2 * margin, height + 2 * margin)
    pixels = cv2.warpAffine(image, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    if pixels.mean() < MIN_BRIGHTNESS:
        return None
    pixel_classes, rectangle = np.zeros(pixels.shape[:2], np.uint8), (margin, margin, width, height)
    cv2.setRNGSeed(0)
    cv2.grabCut(pixels, pixel_classes, rectangle, np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_RECT)
    mask = (pixel_classes == cv2.GC_PR_FGD).astype(np.uint8)
    fill_ratio, extent_ratios = mask.sum() / (width * height), np.array(cv2.boundingRect(mask)[2:]) / (width, height)
    is_plausible = FILL_RATIO_RANGE[0] < fill_ratio < FILL_RATIO_RANGE[1] and extent_ratios.min() >= MIN_EXTENT_RATIO
    return Cutout(pixels.astype(np.uint8), mask.astype(np.float32), label) if is_plausible else None


def extract_objects(dataset: Dataset, labels: list[int]) -> list[Cutout]:
    """Segments the large objects with these `labels` that overlap neither another box nor the image border."""
    cutouts = []
    for image in dataset.images:
        top_left, bottom_right = image.boxes[:, :2], image.boxes[:, 2:]
        is_isolated = compute_overlap_mask(image.boxes[:, None], image.boxes).sum(1) == 1
        is_inside = (top_left > 0).all(1) & (bottom_right < image.size).all(1)
        is_large = (bottom_right - top_left).max(1) >= MIN_OBJECT_SIZE
        rows = np.flatnonzero(np.isin(image.labels, labels) & is_isolated & is_inside & is_large)[
            :MAX_CUTOUTS_PER_IMAGE
        ]
        if len(rows):
            pixels = read_pixels(image.path)
            cutouts += [segment_box(pixels, image.boxes[row], int(image.labels[row])) for row in rows]
    return [cutout for cutout in cutouts if cutout]


def extract_blobs(image: Pixels, boxes: FloatArray) -> list[Cutout]:
    """Segments the large false positives among `boxes` as distractors."""
    large_boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).max(1) >= MIN_BLOB_SIZE][:MAX_CUTOUTS_PER_IMAGE]
    return [cutout for box in large_boxes if (cutout := segment_box(image, box, None))]


def generate_stone(texture: Pixels, rng: Generator) -> Cutout:
    """Returns a faceted distractor, with the grain of the CUTOUT_SIZE square `texture`."""
    shape = (CUTOUT_SIZE, CUTOUT_SIZE)
    hull = np.zeros(shape, np.float32)
    vertices = rng.integers(4, CUTOUT_SIZE - 4, (rng.integers(5, 16), 2), np.int32)
    cv2.fillConvexPoly(hull, cv2.convexHull(vertices), (1,))
    relief = cv2.resize(rng.normal(0, rng.uniform(0, 0.3), (9, 9)), shape)
    mask = (cv2.blur(hull, (7, 7)) * (1 + relief) > 0.5).astype(np.float32)

    facet_centers = rng.uniform(0, CUTOUT_SIZE, (rng.integers(1, 7), 2, 1, 1))
    facet_indices = np.square(np.indices(shape) - facet_centers).sum(1).argmin(0)
    log_gains = np.where(rng.random(len(facet_centers)) < 0.2, -1.2, 0) + rng.normal(0, 0.15, len(facet_centers))
    grain = ((texture + 1.0) / (texture + 1.0).mean((0, 1))) ** rng.uniform(0.2, 1)
    color = rng.uniform(60, 200) * np.exp(rng.normal(0, 0.06, 3))
    pixels = color * grain * np.exp(log_gains[facet_indices] + relief / 2)[..., None]
    return Cutout(pixels.clip(0, 255).astype(np.uint8), mask)
