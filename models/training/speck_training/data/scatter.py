"""Synthesizes a COCO dataset by pasting segmented objects, at random rotations, on images of empty terrain.

A rotated side view of a person resembles a nadir view of a lying one. Unlabeled distractors are pasted the same way,
so that paste edges and shadows do not predict an object.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from speck_training.data import compositing
from speck_training.data.compositing import TILE_SIZE, PastedObject, Sunlight, Tile, shuffle_channels
from speck_training.data.cutouts import (
    CUTOUT_SIZE,
    MIN_OBJECT_SIZE,
    Cutout,
    extract_blobs,
    extract_objects,
    generate_stone,
)
from speck_training.data.dataset import Dataset, FloatArray, compute_overlap_mask
from speck_training.data.images import Pixels, find_images, read_image_size, read_pixels
from speck_training.data.mining import DEFAULT_MIN_SCORE, BoxFinder
from speck_training.errors import InputError
from speck_training.files import require_empty_directory

TILES_PER_AXIS = 2  # kept from each terrain image, which bounds the memory use
OBJECTS_PER_CROP, MAX_DISTRACTORS_PER_CROP = 3, 50
BLOB_PROBABILITY = 0.6  # that a distractor is a mined blob, not a stone
JPEG_QUALITY_RANGE = (80, 98)


@dataclass(frozen=True)
class ScatterOptions:
    crop_count: int = 3000
    objects_per_image: int | None = None
    """If set, the output is each whole terrain image with up to this many objects, and `crop_count` is unused."""
    max_long_side: int | None = None
    find_false_positives: BoxFinder | None = None
    shade_probability: float = 0
    ignore_low_contrast: bool = False


class SyntheticImage(NamedTuple):
    pixels: Pixels
    objects: list[PastedObject]
    ignore_regions: FloatArray  # [region, (left, top, right, bottom)]


def extract_tiles(pixels: Pixels) -> list[Pixels]:
    """Returns up to TILES_PER_AXIS ** 2 evenly spaced tiles."""
    counts = np.minimum(np.array(pixels.shape[:2]) // TILE_SIZE, TILES_PER_AXIS)
    origins = [
        ((np.add(index, 0.5) * pixels.shape[:2] / counts) - TILE_SIZE / 2).astype(int) for index in np.ndindex(*counts)
    ]
    return [pixels[top : top + TILE_SIZE, left : left + TILE_SIZE].copy() for top, left in origins]


def has_clothing_colors(pixels: Pixels, box: FloatArray) -> bool:
    """Returns whether over 2% of the box is red or blue, which suggests a real person rather than terrain."""
    left, top, right, bottom = box.astype(int)
    lab = (
        cv2.cvtColor(np.ascontiguousarray(pixels[top : bottom + 1, left : right + 1]), cv2.COLOR_RGB2Lab).astype(int)
        - 128
    )
    return bool(((lab[..., 1] > 20) | (lab[..., 2] < -16)).mean() > 0.02)


class SceneGenerator:
    def __init__(self, object_pools: list[list[Cutout]], terrain_paths: list[Path], options: ScatterOptions) -> None:
        """Each of `object_pools` is sampled equally often."""
        self.object_pools, self.options, self.rng = object_pools, options, np.random.default_rng(0)
        self.tiles, self.blobs, self.ignore_regions = list[Pixels](), list[Cutout](), dict[Path, FloatArray]()
        for path in tqdm(terrain_paths, "Reading terrain", leave=False, disable=None):
            pixels, self.ignore_regions[path] = self.read_terrain(path), np.zeros((0, 4))
            self.tiles += extract_tiles(pixels)
            if options.find_false_positives:
                detections = options.find_false_positives(pixels)
                detections = detections[(detections[:, 4] >= DEFAULT_MIN_SCORE) & (detections[:, 2:4] >= 1).all(1)]
                boxes = np.hstack([detections[:, :2], detections[:, :2] + detections[:, 2:4]])
                is_colorful = np.array([has_clothing_colors(pixels, box) for box in boxes], bool)
                self.blobs += extract_blobs(pixels, boxes[~is_colorful])
                self.ignore_regions[path] = (boxes + np.tile(detections[:, 2:4], 2) * (-0.5, -0.5, 0.5, 0.5))[
                    is_colorful
                ]

    def read_terrain(self, path: Path) -> Pixels:
        max_long_side = self.options.max_long_side
        return read_pixels(path, max_long_side and min(max_long_side, max(read_image_size(path))))

    def choose_item[Item](self, items: list[Item]) -> Item:
        return items[self.rng.integers(len(items))]

    def sample_patch(self, source: Pixels, height: int, width: int) -> Pixels:
        top, left = self.rng.integers(np.array(source.shape[:2]) - (height, width) + 1)
        return source[top : top + height, left : left + width]

    def sample_object(self) -> Cutout:
        cutout = self.choose_item(self.choose_item(self.object_pools))
        return cutout._replace(pixels=shuffle_channels(cutout.pixels, self.rng))

    def sample_distractor(self) -> Cutout:
        if self.blobs and self.rng.random() < BLOB_PROBABILITY:
            return self.choose_item(self.blobs)
        return generate_stone(self.sample_patch(self.choose_item(self.tiles), CUTOUT_SIZE, CUTOUT_SIZE), self.rng)

    def populate_tile(
        self, tile: Tile, terrain: Pixels, distractor_count: int, object_count: int, sunlight: Sunlight
    ) -> list[PastedObject]:
        """Also pastes an object's silhouette filled with `terrain`, so that the outline alone is a negative."""
        silhouette = self.sample_object().mask
        cutouts = [Cutout(self.sample_patch(terrain, *silhouette.shape), silhouette)]
        cutouts += [self.sample_distractor() for _ in range(distractor_count)]
        cutouts += [self.sample_object() for _ in range(object_count)]
        objects = compositing.paste_cutouts(tile, cutouts, sunlight, self.rng)
        if self.rng.random() < self.options.shade_probability:
            compositing.add_tree_shade(tile, self.rng)
        tile.clip(0, 255, out=tile)
        return objects

    def generate_crops(self) -> Iterator[SyntheticImage]:
        for _ in range(self.options.crop_count):
            terrain = shuffle_channels(self.choose_item(self.tiles), self.rng)
            tile = terrain * np.float32(np.exp(self.rng.uniform(-0.1, 0.7)))
            distractor_count = int(MAX_DISTRACTORS_PER_CROP * self.rng.random() ** 2)
            objects = self.populate_tile(
                tile, terrain, distractor_count, OBJECTS_PER_CROP, Sunlight.sample_random(self.rng)
            )
            yield SyntheticImage(tile.astype(np.uint8), objects, np.zeros((0, 4)))

    def generate_whole_images(self) -> Iterator[SyntheticImage]:
        """Pastes one object on each of `objects_per_image` random tiles that overlap no ignore region."""
        for path, ignore_regions in self.ignore_regions.items():
            terrain, sunlight, objects = self.read_terrain(path), Sunlight.sample_random(self.rng), []
            pixels, (row_count, column_count) = terrain.copy(), np.array(terrain.shape[:2]) // TILE_SIZE
            for index in self.rng.permutation(row_count * column_count)[: self.options.objects_per_image]:
                top, left = (TILE_SIZE * int(value) for value in divmod(index, column_count))
                if compute_overlap_mask(ignore_regions, [left, top, left + TILE_SIZE, top + TILE_SIZE]).any():
                    continue
                region = np.s_[top : top + TILE_SIZE, left : left + TILE_SIZE]
                tile = pixels[region].astype(np.float32)
                distractor_count = int(self.rng.integers(1, 4)) + 12 * (self.rng.random() < 0.12)
                for box in self.populate_tile(tile, terrain, distractor_count, 1, sunlight):
                    objects.append(box._replace(left=left + box.left, top=top + box.top))
                pixels[region] = tile
            yield SyntheticImage(pixels, objects, ignore_regions)


def scatter_objects(
    datasets: list[Dataset],
    class_names: list[str],
    selected_names: list[str],
    terrain_directory: Path,
    output_directory: Path,
    options: ScatterOptions,
) -> tuple[int, int]:
    """Writes JPEG files and labels.json, with ignore regions as crowds. Returns the image and cutout counts."""
    require_empty_directory(output_directory)
    if unknown_names := {*selected_names} - {*class_names}:
        raise InputError(f"The labels have no class named {', '.join(sorted(unknown_names))}.")
    labels, terrain_paths = [class_names.index(name) for name in selected_names], find_images(terrain_directory)
    object_pools = [extract_objects(dataset, labels) for dataset in datasets]
    for dataset, pool in zip(datasets, object_pools, strict=True):
        if not pool:
            raise InputError(
                f"{dataset.config.directory} has no segmentable object of at least {MIN_OBJECT_SIZE} pixels."
            )
    generator = SceneGenerator(object_pools, terrain_paths, options)
    if not generator.tiles:
        raise InputError(f"{terrain_directory} contains no image of at least {TILE_SIZE} x {TILE_SIZE} pixels.")

    output_directory.mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    scenes = generator.generate_whole_images() if options.objects_per_image else generator.generate_crops()
    for image_id, (pixels, objects, ignore_regions) in enumerate(tqdm(scenes, "Pasting", leave=False, disable=None)):
        path = output_directory / f"{image_id}.jpg"
        Image.fromarray(pixels).save(path, quality=int(generator.rng.integers(*JPEG_QUALITY_RANGE)))
        images.append({"id": image_id, "file_name": path.name, "width": pixels.shape[1], "height": pixels.shape[0]})
        decoded = read_pixels(path) if options.ignore_low_contrast else None  # compression lowers the contrast
        records = [
            (list(box[:4]), box.label, decoded is not None and not compositing.has_sufficient_contrast(decoded, box))
            for box in objects
        ]
        records += [
            ([left, top, right - left, bottom - top], labels[0], True)
            for left, top, right, bottom in ignore_regions.tolist()
        ]
        annotations += [
            {"image_id": image_id, "category_id": label, "bbox": bbox, "iscrowd": int(is_ignored)}
            for bbox, label, is_ignored in records
        ]
    categories = [{"id": label, "name": class_names[label]} for label in labels]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (output_directory / "labels.json").write_text(json.dumps(document))
    return len(images), sum(map(len, object_pools))
