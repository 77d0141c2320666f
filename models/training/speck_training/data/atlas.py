"""The image atlas: decoded training images, and the tensors that crops are sampled from."""

import hashlib
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, batched
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from tqdm import tqdm

from speck_training.data import effects
from speck_training.data.dataset import IGNORE_LABEL, AnnotatedImage, Dataset, FloatArray
from speck_training.data.images import Pixels, Size, read_pixels, scale_size
from speck_training.files import write_atomically
from speck_training.recipe import Recipe

QUANTILE_COUNT = 128
MIN_ENTRIES_PER_DATASET = 100  # a smaller dataset is repeated, so that each image occurs with and without effects
MIN_OVERLAY_GROUPS = 2
CLASS_COUNT_EXPONENT, IMAGE_COUNT_EXPONENT = -0.6, -0.4  # oversample rare classes and sparse images
ROW_LENGTH = 1 << 16  # the packed buffer is 2-D so that no axis exceeds 2**31
DECODE_BATCH_SIZE = 256  # bounds the host memory of pending uploads


class EffectFlags(NamedTuple):
    jpeg: bool
    inversion: bool
    false_colors: bool
    captions: bool
    reticles: bool


@dataclass(frozen=True)
class AtlasEntry:
    """One image of one dataset, with the effects that are applied when it is decoded."""

    image: AnnotatedImage
    dataset_index: int
    long_sides: FloatArray  # quantiles of the resized long side
    flags: EffectFlags
    effect_seed: int
    mosaic_size: int

    @cached_property
    def size(self) -> Size:
        """The stored size, which is no larger than the largest resized one."""
        return scale_size(self.image.size, min(1, math.ceil(self.long_sides[-1]) / max(self.image.size)))

    @cached_property
    def boxes(self) -> FloatArray:
        return self.image.boxes * np.tile(np.divide(self.size, self.image.size), 2)

    @cached_property
    def content_key(self) -> str:
        """Equal for entries that decode to the same pixels."""
        status = self.image.path.stat()
        inputs: list[object] = [self.image.path.resolve(), status.st_size, status.st_mtime_ns, self.size]
        if any(self.flags):
            inputs += [self.flags, self.effect_seed, self.mosaic_size, self.long_sides.tolist(), self.boxes.tolist()]
        return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]

    def decode_pixels(self) -> Pixels:
        pixels, rng = read_pixels(self.image.path, max(self.size)), np.random.default_rng(self.effect_seed)
        if self.flags.jpeg:
            pixels = effects.apply_jpeg_compression(pixels, int(rng.integers(*effects.JPEG_QUALITY_RANGE)))
        if self.flags.inversion:
            pixels = ~pixels
        if self.flags.false_colors:
            pixels = effects.apply_false_colors(pixels, rng)
        # One group of overlays per mosaic-sized area, at the median scale.
        resized_area = math.prod(self.size) * (np.median(self.long_sides) / max(self.size)) ** 2
        group_count = max(MIN_OVERLAY_GROUPS, round(resized_area / self.mosaic_size**2))
        if self.flags.captions:
            pixels = effects.draw_captions(pixels, self.boxes, group_count, rng)
        if self.flags.reticles:
            pixels = effects.draw_reticles(pixels, self.boxes, group_count, rng)
        return pixels


@cache
def _compute_quantiles(*ranges: tuple[float, float, float]) -> FloatArray:
    """Returns QUANTILE_COUNT quantiles of a mixture of log-uniform (min, max, weight) ranges."""
    total_weight = sum(weight for *_, weight in ranges)
    samples = [np.geomspace(low, high, 2 + round(1000 * weight / total_weight)) for low, high, weight in ranges]
    return np.asarray(np.quantile(np.concatenate(samples), np.linspace(0, 1, QUANTILE_COUNT)))


def create_entries(datasets: list[Dataset], recipe: Recipe) -> list[AtlasEntry]:
    """Returns the entries grouped by dataset. Each effect is assigned to its configured fraction of them."""
    entries, rng = [], np.random.default_rng(recipe.seed)
    for dataset_index, dataset in enumerate(datasets):
        config, images = dataset.config, dataset.images * math.ceil(MIN_ENTRIES_PER_DATASET / len(dataset.images))
        caption_probability = (
            recipe.caption_probability if config.caption_probability is None else config.caption_probability
        )
        stratified_samples = rng.permuted(np.tile((np.arange(len(images)) + 0.5) / len(images), (3, 1)), axis=1)
        for image, (jpeg_sample, thermal_sample, overlay_sample) in zip(
            images, stratified_samples.T.tolist(), strict=True
        ):
            flags = EffectFlags(
                jpeg=jpeg_sample < config.jpeg_probability,
                inversion=thermal_sample < config.inversion_probability,
                false_colors=1 - thermal_sample < config.false_color_probability,
                captions=overlay_sample < caption_probability,
                reticles=overlay_sample < config.reticle_probability,
            )
            long_sides = _compute_quantiles(
                *((*item.bounds, item.weight) for item in dataset.get_long_side_ranges(image))
            )
            effect_seed = int(rng.integers(1 << 32))
            entries.append(AtlasEntry(image, dataset_index, long_sides, flags, effect_seed, recipe.image_sizes[0]))
    return entries


class ImageAtlas:
    """The sampling tables, on one device. Subclasses store the pixels."""

    def __init__(self, datasets: list[Dataset], entries: list[AtlasEntry], device: torch.device) -> None:
        def create_tensor(values: ArrayLike, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.tensor(np.asarray(values), dtype=dtype, device=device)

        self.entries, self.device = entries, device
        configs, dataset_indices = [dataset.config for dataset in datasets], [entry.dataset_index for entry in entries]

        # Indexed by entry.
        box_counts = np.array([len(entry.boxes) for entry in entries])
        self.sizes = create_tensor([entry.size for entry in entries], torch.int64)
        self.long_sides = create_tensor([entry.long_sides for entry in entries])
        self.box_counts, self.max_box_count = create_tensor(box_counts, torch.int64), int(box_counts.max())
        self.box_offsets = create_tensor(box_counts.cumsum() - box_counts, torch.int64)

        # Indexed by box. A trailing padding row keeps the tensors indexable if there are no boxes.
        corners = np.vstack([*(entry.boxes for entry in entries), [0, 0, 1, 1]])
        labels = np.hstack([*(entry.image.labels for entry in entries), IGNORE_LABEL])
        entry_indices = np.append(np.arange(len(entries)).repeat(box_counts), len(entries) - 1)
        self.boxes = create_tensor(np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]]))
        self.labels, self.box_entry_indices = (
            create_tensor(labels, torch.int64),
            create_tensor(entry_indices, torch.int64),
        )

        is_object, object_weights = labels != IGNORE_LABEL, np.zeros(len(labels))
        class_counts, image_counts = (np.bincount(keys)[keys] for keys in (labels[is_object], entry_indices[is_object]))
        object_weights[is_object] = class_counts**CLASS_COUNT_EXPONENT * image_counts**IMAGE_COUNT_EXPONENT
        box_dataset_indices = np.take(dataset_indices, entry_indices)
        total_weights = np.bincount(box_dataset_indices, object_weights, len(datasets))
        has_objects = total_weights > 0
        # Rises by 1 over the objects of each dataset, starting at `object_cdf_offsets`.
        self.object_cdf = create_tensor(
            (object_weights / total_weights.clip(1e-30)[box_dataset_indices]).cumsum(), torch.float64
        )

        # Indexed by dataset.
        entry_counts, sampling_weights = np.bincount(dataset_indices), np.array([c.sampling_weight for c in configs])
        self.object_cdf_offsets = create_tensor(has_objects.cumsum() - has_objects, torch.float64)
        self.dataset_cdf = create_tensor(sampling_weights.cumsum() / sampling_weights.sum())
        self.entry_counts = create_tensor(entry_counts, torch.int64)
        self.entry_offsets = create_tensor(entry_counts.cumsum() - entry_counts, torch.int64)
        self.annotated_class_masks = create_tensor([dataset.annotated_class_mask for dataset in datasets], torch.bool)
        self.has_objects = create_tensor(has_objects, torch.bool)
        self.object_crop_probabilities = create_tensor([config.object_crop_probability for config in configs])
        self.rotation_probabilities = create_tensor([config.rotation_probability for config in configs])
        self.hard_light_probabilities = create_tensor([config.hard_light_probability for config in configs])
        self.channel_swap_probabilities = create_tensor([config.channel_swap_probability for config in configs])


class MappedAtlas(ImageAtlas):
    """Memory-maps each image from a disk cache, so that the datasets may exceed RAM."""

    def __init__(self, datasets: list[Dataset], entries: list[AtlasEntry], cache_directory: Path) -> None:
        super().__init__(datasets, entries, torch.device("cpu"))
        self.cache_directory = cache_directory

    def map_pixels(self, entry_index: int) -> Pixels:
        """Decodes the entry on first use."""
        entry = self.entries[entry_index]
        path = self.cache_directory / f"{entry.content_key}.npy"
        if not path.exists():
            with write_atomically(path) as temporary_path:
                np.save(temporary_path, entry.decode_pixels())
        return np.asarray(np.load(path, mmap_mode="r"))


def count_packed_bytes(entries: list[AtlasEntry]) -> int:
    return 4 * sum({entry.content_key: math.prod(entry.size) for entry in entries}.values())


class PackedAtlas(ImageAtlas):
    """Stores every distinct image in one device buffer, as one RGBA int32 per pixel."""

    def __init__(
        self, datasets: list[Dataset], entries: list[AtlasEntry], device: torch.device, thread_count: int
    ) -> None:
        super().__init__(datasets, entries, device)
        distinct_entries = {entry.content_key: entry for entry in entries}
        *start_offsets, pixel_count = accumulate(
            (math.prod(entry.size) for entry in distinct_entries.values()), initial=0
        )
        offsets = dict(zip(distinct_entries, start_offsets, strict=True))
        self.pixel_offsets = torch.tensor([offsets[entry.content_key] for entry in entries], device=device)
        self.pixels = torch.zeros(pixel_count // ROW_LENGTH + 1, ROW_LENGTH, dtype=torch.int32, device=device)

        progress_bar = tqdm(distinct_entries.values(), "Decoding", leave=False, disable=None)
        with ThreadPoolExecutor(thread_count) as executor:
            for chunk in batched(progress_bar, DECODE_BATCH_SIZE):  # noqa: B911
                for entry, pixels in zip(chunk, executor.map(AtlasEntry.decode_pixels, chunk), strict=True):
                    packed = torch.from_numpy(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA).view(np.int32).reshape(-1))
                    self.pixels.view(-1).narrow(0, offsets[entry.content_key], len(packed)).copy_(packed)
