"""Loads annotated directories and maps their classes to one list."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speck_training.data.images import Size, read_image_size
from speck_training.data.label_formats import ParsedDirectory, parse_directory
from speck_training.errors import InputError
from speck_training.recipe import DatasetConfig, LongSideRange

type FloatArray = NDArray[np.float64]

IGNORE_LABEL = -1
MAX_CLASS_COUNT = 255  # the app stores a class index in a byte
DEFAULT_SCALE_RANGE = (0.7, 1.4)
MAX_UPSCALE, MAX_UPSCALED_LONG_SIDE = 2.2, 1800  # slightly above the app's upscaling of small images


@dataclass(frozen=True)
class AnnotatedImage:
    path: Path
    size: Size
    boxes: FloatArray  # [box, (left, top, right, bottom)]
    labels: NDArray[np.int64]  # class indices, or IGNORE_LABEL for an ignore region


@dataclass(frozen=True)
class Dataset:
    config: DatasetConfig
    images: list[AnnotatedImage]
    annotated_class_mask: list[bool]
    """For each class, whether every instance is annotated."""
    summary: str

    def get_long_side_ranges(self, image: AnnotatedImage) -> list[LongSideRange]:
        """Returns the distribution of the long side that `image` is resized to in training."""
        if self.config.long_side_ranges:
            return self.config.long_side_ranges
        long_side = max(image.size)
        min_side, max_side = (scale * long_side for scale in DEFAULT_SCALE_RANGE)
        return [LongSideRange(bounds=(min_side, max(max_side, min(MAX_UPSCALE * long_side, MAX_UPSCALED_LONG_SIDE))))]


def compute_overlap_mask(boxes: FloatArray, other_boxes: ArrayLike) -> NDArray[np.bool_]:
    """Returns whether (left, top, right, bottom) boxes intersect. The leading axes broadcast."""
    others = np.asarray(other_boxes)
    return np.asarray(((boxes[..., :2] < others[..., 2:]) & (boxes[..., 2:] > others[..., :2])).all(-1))


def _map_class_names(config: DatasetConfig, parsed: ParsedDirectory) -> dict[str, str]:
    """Maps the directory's class names to the model's, omitting ignored classes."""
    return {name: config.class_map.get(name, name) for name in parsed.class_names if name not in config.ignored_classes}


def _build_class_mask(config: DatasetConfig, parsed: ParsedDirectory, class_names: list[str]) -> list[bool]:
    unknown_names = {*config.class_map, *config.ignored_classes} - {*parsed.class_names}
    match config.annotated_classes:
        case "all":
            annotated_names = class_names
        case "named":
            annotated_names = list(_map_class_names(config, parsed).values())
        case annotated_names:
            unknown_names |= {*annotated_names} - {*class_names}
    if unknown_names:
        raise InputError(f"{config.directory}: the recipe names unknown classes: {', '.join(sorted(unknown_names))}.")
    return [name in annotated_names for name in class_names]


def _build_dataset(config: DatasetConfig, parsed: ParsedDirectory, class_names: list[str]) -> Dataset:
    class_mask, class_map = _build_class_mask(config, parsed, class_names), _map_class_names(config, parsed)
    images, box_counts, warnings = [], Counter[str](), list(parsed.warnings)
    for path, annotations in parsed.annotations.items():
        size, boxes, labels = read_image_size(path), [], []
        for source_name, left, top, width, height in annotations:
            name = None if source_name is None else class_map.get(source_name)
            if name is not None and name not in class_names:
                raise InputError(
                    f'{path} has the class "{name}", which is not among the model\'s ({", ".join(class_names)}). '
                    "Add it to card.classes, or list it in rename or unlabelled."
                )
            box = np.clip([left, top, left + width, top + height], 0, size * 2)
            if (box[2:] > box[:2]).all():
                boxes.append(box)
                labels.append(IGNORE_LABEL if name is None else class_names.index(name))
                box_counts[name or "unlabelled regions"] += 1
            else:
                warnings.append(f"{path.name}: the box at {left:g}, {top:g} has no area in the image, and is skipped")
        images.append(AnnotatedImage(path, size, np.array(boxes, float).reshape(-1, 4), np.array(labels, np.int64)))
    if not images:
        raise InputError(f"The labels in {config.directory} list no images.")
    count_summary = ", ".join(f"{count} {name}" for name, count in box_counts.most_common()) or "no objects"
    summary = "\n  ".join([f"{config.directory}: {len(images)} images; {count_summary}", *warnings])
    return Dataset(config, images, class_mask, summary)


def load_datasets(configs: list[DatasetConfig], class_names: list[str]) -> tuple[list[Dataset], list[str]]:
    """Returns the datasets and the class names. If `class_names` is empty, they are collected from the labels."""
    parsed_by_directory = {path: parse_directory(path) for path in dict.fromkeys(c.directory for c in configs)}
    pairs = [(config, parsed_by_directory[config.directory]) for config in configs]
    class_names = class_names or list(
        dict.fromkeys(name for pair in pairs for name in _map_class_names(*pair).values())
    )
    if not 0 < len(class_names) <= MAX_CLASS_COUNT:
        raise InputError(f"A model has 1 to {MAX_CLASS_COUNT} classes, but the labels name {len(class_names)}.")
    return [_build_dataset(*pair, class_names) for pair in pairs], class_names
