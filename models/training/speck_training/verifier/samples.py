"""Collects labelled crops around a detector's detections."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from PIL import Image
from pydantic import Field, PositiveInt
from torchvision.ops import box_iou

from speck_training.data.dataset import IGNORE_LABEL, AnnotatedImage, FloatArray, compute_overlap_mask, load_datasets
from speck_training.data.images import Pixels, read_pixels
from speck_training.errors import InputError
from speck_training.evaluation import detect_in_images
from speck_training.networks.detector import DetectFunction
from speck_training.networks.nms import MIN_VOTING_SCORE
from speck_training.recipe import ClassName, DatasetConfig, PortablePath, StrictModel

CROP_SIZE = 112
CONTEXT_FACTOR = 1.6  # a crop's side, relative to the box's longer side
MIN_POSITIVE_IOU = 0.25


class VerifierDatasetConfig(StrictModel):
    directory: Annotated[PortablePath, Field(alias="folder")]
    long_side: PositiveInt | None = None
    """The size at which the detector runs. Crops come from the original."""
    ignored_classes: Annotated[list[ClassName], Field(alias="unlabelled", default_factory=list)]
    image_stride: Annotated[PositiveInt, Field(alias="every")] = 1
    max_crops_per_image: Annotated[PositiveInt, Field(alias="per_photo")] = 30
    provides_negatives: Annotated[bool, Field(alias="negatives")] = True
    """False for a dataset that has unlabelled instances of the classes."""


class VerifierRecipe(StrictModel):
    class_names: Annotated[list[ClassName], Field(alias="classes", min_length=1)]
    datasets: Annotated[list[VerifierDatasetConfig], Field(alias="data", min_length=1)]


def extract_crop(pixels: Pixels, corners: FloatArray) -> Pixels:
    """Returns the square crop around a (left, top, right, bottom) box. The image's edge pixels repeat beyond it."""
    side = CONTEXT_FACTOR * max(corners[2:] - corners[:2])
    origin = (corners[:2] + corners[2:] - side) / 2
    start = np.floor(origin).astype(int)
    columns, rows = start[:, None] + np.arange(int(side) + 2)
    region = pixels[np.ix_(rows.clip(0, pixels.shape[0] - 1), columns.clip(0, pixels.shape[1] - 1))]
    left, top = (origin - start).tolist()
    box = (left, top, left + side, top + side)
    return np.array(Image.fromarray(region).resize((CROP_SIZE, CROP_SIZE), Image.Resampling.BILINEAR, box))


def classify_box(corners: FloatArray, image: AnnotatedImage, labels: list[int]) -> bool | None:
    """Returns whether a box shows an object of `labels`, or None if it only overlaps one or an ignore region."""
    objects = image.boxes[np.isin(image.labels, labels)]
    if (box_iou(torch.from_numpy(corners[None]), torch.from_numpy(objects)) >= MIN_POSITIVE_IOU).any():
        return True
    is_ambiguous = compute_overlap_mask(image.boxes[np.isin(image.labels, [*labels, IGNORE_LABEL])], corners).any()
    return None if is_ambiguous else False


def generate_samples(
    recipe: VerifierRecipe, detect_objects: DetectFunction, class_names: list[str]
) -> Iterator[tuple[Pixels, bool]]:
    """Yields the crop of each sampled detection of the recipe's classes, and whether it is a true positive."""
    if unknown_names := {*recipe.class_names} - {*class_names}:
        raise InputError(f"The detector has no class named {', '.join(sorted(unknown_names))}.")
    labels, rng = [class_names.index(name) for name in recipe.class_names], np.random.default_rng(0)
    for config in recipe.datasets:
        dataset_config = DatasetConfig(directory=config.directory, ignored_classes=config.ignored_classes)
        (dataset,), _ = load_datasets([dataset_config], class_names)
        print(dataset.summary)
        for image, rows in detect_in_images(detect_objects, dataset.images[:: config.image_stride], config.long_side):
            rows = rows[np.isin(rows[:, 5], labels) & (rows[:, 4] >= MIN_VOTING_SCORE)]
            pixels = read_pixels(image.path)
            for row in rng.permutation(rows)[: config.max_crops_per_image]:
                corners = np.concatenate([row[:2], row[:2] + row[2:4]])
                is_positive = classify_box(corners, image, labels)
                if is_positive or (is_positive is False and config.provides_negatives):
                    yield extract_crop(pixels, corners), is_positive
