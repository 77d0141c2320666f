"""Hard negative mining: crops around a model's false positives in images that contain no objects."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from speck_training.data.dataset import FloatArray
from speck_training.data.images import Pixels, find_images, read_pixels
from speck_training.files import require_empty_directory

type BoxFinder = Callable[[Pixels], FloatArray]
"""Returns [detection, (left, top, width, height, score, label)] by descending score."""

CROP_SIZE = 256
MAX_CROPS_PER_IMAGE = 8
DEFAULT_MIN_SCORE = 0.12


def mine_hard_negatives(
    find_boxes: BoxFinder, image_directory: Path, output_directory: Path, long_side: int | None, min_score: float
) -> int:
    """Writes a VisDrone-format dataset without objects, with file names that sort by score. Returns the crop count."""
    require_empty_directory(output_directory)
    image_paths, crop_count = find_images(image_directory), 0
    for subdirectory in ("images", "annotations"):
        (output_directory / subdirectory).mkdir(parents=True)
    for path in tqdm(image_paths, "Mining", leave=False, disable=None):
        pixels, crop_centers = read_pixels(path, long_side), list[FloatArray]()
        detections = find_boxes(pixels)
        for detection in detections[detections[:, 4] >= min_score]:
            center = detection[:2] + detection[2:4] / 2
            is_uncovered = all(np.abs(center - other).max() > CROP_SIZE / 2 for other in crop_centers)
            if is_uncovered and len(crop_centers) < MAX_CROPS_PER_IMAGE:
                left, top = (
                    np.minimum(center - CROP_SIZE / 2, np.array(pixels.shape[1::-1]) - CROP_SIZE).clip(0).astype(int)
                )
                stem = f"{round(detection[4] * 100):03}-{path.stem}-{crop_count}"
                crop = pixels[top : top + CROP_SIZE, left : left + CROP_SIZE]
                Image.fromarray(crop).save(output_directory / "images" / f"{stem}.png")
                (output_directory / "annotations" / f"{stem}.txt").touch()
                crop_centers.append(center)
                crop_count += 1
    return crop_count
