"""Samples training batches of mosaics from an atlas, using torch's global RNG.

With a PackedAtlas, all shapes are static and nothing synchronizes with the host, so a CUDA graph can capture a batch.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from speck_training.data.atlas import QUANTILE_COUNT, ImageAtlas, MappedAtlas, PackedAtlas
from speck_training.data.dataset import IGNORE_LABEL
from speck_training.data.rendering import ColorTransform, Crops, compute_crop_indices, render_mapped, render_packed
from speck_training.metrics import compute_area
from speck_training.recipe import Recipe

CELL_SIZE = 4  # the resolution of `Batch.annotated_mask`, equal to the spacing of the finest anchors
QUADRANT_COUNT = 4
MIN_VISIBLE_FRACTION = 0.25  # an object that is clipped to less of its area becomes an ignore region
PATCH_CELL_RANGE, PATCH_PLACEMENT_ATTEMPTS = (14, 28), 12
MAX_TARGETS_PER_IMAGE, REFERENCE_IMAGE_SIZE = 128, 640  # static shapes only; the limit grows with a larger area
SAMPLE_CHUNK_SIZE = 64


class Batch(NamedTuple):
    images: Tensor  # float [mosaic, RGB, y, x] in 0-255, channels last
    boxes: Tensor  # [target, (cx, cy, w, h)]
    labels: Tensor
    image_indices: Tensor
    valid_mask: Tensor  # False for padding targets
    annotated_mask: Tensor  # bool [mosaic, cell y, cell x, class]: where an unassigned anchor is a negative

    def to(self, device: torch.device) -> Self:
        return type(self)(*(field.to(device) for field in self))


class CropBoxes(NamedTuple):
    """The boxes of each crop in mosaic coordinates, clipped to the crop. The leading axes are [mosaic, crop, box]."""

    top_left: Tensor
    bottom_right: Tensor
    labels: Tensor
    is_visible: Tensor
    is_target: Tensor


def seed_cpu_rng(seed: int, step: int) -> None:
    """Hashes both arguments, because the CPU generator uses only 32 bits of its seed."""
    torch.default_generator.manual_seed(int(np.random.SeedSequence([seed, step]).generate_state(1)[0]))


def sample_layout(batch_size: int, image_size: int, patch_count: int, strength: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the corners of four quadrants and `patch_count` patches at the origin. Unused quadrants are empty."""
    device = strength.device
    split = ((torch.rand(batch_size, 1, 2, device=device) * 0.6 + 0.2) * image_size / CELL_SIZE).round() * CELL_SIZE
    split = torch.where(torch.rand(batch_size, 1, 1, device=device) < 0.2 + 0.55 * strength, split, image_size)
    quadrants = torch.arange(QUADRANT_COUNT, device=device)
    is_after_split = torch.stack([quadrants % 2, quadrants // 2], -1).bool()
    patch_cells = torch.randint(*PATCH_CELL_RANGE, (batch_size, patch_count, 2), device=device)
    patch_sizes = (CELL_SIZE * patch_cells).clamp(max=image_size).float()
    return (
        torch.cat([torch.where(is_after_split, split, 0), torch.zeros_like(patch_sizes)], 1),
        torch.cat([torch.where(is_after_split, image_size, split), patch_sizes], 1),
    )


def sample_crops(atlas: ImageAtlas, top_left: Tensor, bottom_right: Tensor, strength: Tensor) -> Crops:
    """Samples the source and the augmentation of each output rectangle."""

    def sample_uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.rand(*top_left.shape[:2], *shape, device=atlas.device) * (high - low) + low

    def sample_index(cdf: Tensor, offsets: Tensor | float = 0) -> Tensor:
        return torch.searchsorted(cdf, offsets + sample_uniform(1e-6, 1 - 1e-6)).clamp(max=len(cdf) - 1)

    dataset_indices = sample_index(atlas.dataset_cdf)

    def sample_flag(probabilities: Tensor) -> Tensor:
        return sample_uniform(0, 1) < probabilities[dataset_indices]

    is_patch = torch.arange(top_left.shape[1], device=atlas.device) >= QUADRANT_COUNT
    is_object_crop = sample_flag(atlas.object_crop_probabilities * (0.7 + 0.3 * strength)) | is_patch
    is_object_crop = is_object_crop & atlas.has_objects[dataset_indices]
    box_indices = sample_index(atlas.object_cdf, atlas.object_cdf_offsets[dataset_indices])
    local_indices = (sample_uniform(0, 1 - 1e-6) * atlas.entry_counts[dataset_indices]).long()
    uniform_entry_indices = atlas.entry_offsets[dataset_indices] + local_indices
    entry_indices = torch.where(is_object_crop, atlas.box_entry_indices[box_indices], uniform_entry_indices)

    source_size, output_size = atlas.sizes[entry_indices].float(), bottom_right - top_left
    long_side = atlas.long_sides[entry_indices, sample_uniform(0, QUANTILE_COUNT - 0.01).long()]
    step = (source_size.amax(-1) / long_side)[..., None] * (sample_uniform(-0.12, 0.12, 2) * strength).exp()
    is_rotated = sample_flag(atlas.rotation_probabilities)
    is_transposed = is_rotated & (sample_uniform(0, 1) < 0.5)
    is_flipped = (sample_uniform(0, 1, 2) < 0.5) & torch.stack([torch.ones_like(is_rotated), is_rotated], -1)
    half_size = torch.where(is_transposed[..., None], output_size.flip(-1), output_size) / 2 * step
    object_center = atlas.boxes[box_indices, :2] + sample_uniform(-0.9, 0.9, 2) * half_size
    center = torch.where(is_object_crop[..., None], object_center, sample_uniform(0, 1, 2) * source_size)
    max_offset = (source_size / 2 - half_size).abs()
    center = source_size / 2 + (center - source_size / 2).clamp(-max_offset, max_offset)

    magnitude, downscale = 0.4 + 0.6 * strength, step.mean(-1)
    is_hard_light = sample_flag(atlas.hard_light_probabilities)
    blur = sample_uniform(0, 1) ** 10 * magnitude + is_hard_light * sample_uniform(0, 0.7)
    gains = ((sample_uniform(-0.45, 0.35, 1) + sample_uniform(-0.1, 0.1, 3)) * magnitude).exp()
    color_transform = ColorTransform(
        channel_swap=sample_flag(atlas.channel_swap_probabilities).float(),
        black_level=is_hard_light * sample_uniform(0, 0.18),
        gamma=(is_hard_light * sample_uniform(-1, 0.1) + sample_uniform(-0.15, 0.15) * magnitude).exp(),
        saturation=(1 + sample_uniform(-0.6, 0.6) * magnitude) * (sample_uniform(0, 1) > 0.02),
        red_gain=gains[..., 0],
        green_gain=gains[..., 1],
        blue_gain=gains[..., 2],
        brightness=sample_uniform(-0.07, 0.1) * magnitude,
        noise_amplitude=sample_uniform(0, 1) ** 8 * 0.07 * magnitude,
    )
    return Crops(
        dataset_indices,
        entry_indices,
        top_left,
        bottom_right,
        center,
        step=torch.where(is_flipped, -step, step),
        is_transposed=is_transposed,
        filter_radius=(downscale - 1).clamp(min=0) * sample_uniform(0.2, 0.5) + blur * downscale.clamp(min=1),
        color_parameters=torch.stack(color_transform, -1),
    )


def transform_boxes(atlas: ImageAtlas, crops: Crops) -> CropBoxes:
    box_counts = atlas.box_counts[crops.entry_indices]
    slot_count = atlas.max_box_count if isinstance(atlas, PackedAtlas) else int(box_counts.max())
    slots = torch.arange(max(1, slot_count), device=atlas.device)
    rows = (atlas.box_offsets[crops.entry_indices][..., None] + slots).clamp(max=len(atlas.boxes) - 1)
    boxes, labels, is_transposed = atlas.boxes[rows], atlas.labels[rows], crops.is_transposed[..., None, None]
    low, high, step = crops.top_left[:, :, None], crops.bottom_right[:, :, None], crops.step[:, :, None]
    center, size = (boxes[..., :2] - crops.center[:, :, None]) / step, boxes[..., 2:] / step.abs()
    center = torch.where(is_transposed, center.flip(-1), center) + (low + high) / 2
    size = torch.where(is_transposed, size.flip(-1), size)
    top_left, bottom_right = (center - size / 2).clamp(low, high), (center + size / 2).clamp(low, high)
    visible_size = bottom_right - top_left
    is_visible = (slots < box_counts[..., None]) & (compute_area(visible_size) > 0)
    is_large_enough = (visible_size > 1).all(-1) & (
        compute_area(visible_size) > MIN_VISIBLE_FRACTION * compute_area(size)
    )
    return CropBoxes(
        top_left, bottom_right, labels, is_visible, is_visible & is_large_enough & (labels != IGNORE_LABEL)
    )


def place_patches(crops: Crops, boxes: CropBoxes, image_size: int, strength: Tensor) -> Crops:
    """Moves each patch to a position where it overlaps no box and no other patch.

    A patch becomes empty if there is no such position, it has no target, a target spans it, or `strength` is 0.
    """
    top_left, bottom_right = crops.top_left.clone(), crops.bottom_right.clone()
    obstacle_min, obstacle_max, is_obstacle = (
        field[:, :QUADRANT_COUNT].flatten(1, 2) for field in (boxes.top_left, boxes.bottom_right, boxes.is_visible)
    )
    for index in range(QUADRANT_COUNT, top_left.shape[1]):
        size, is_target = crops.bottom_right[:, index, None], boxes.is_target[:, index]
        spans_patch = is_target & (boxes.bottom_right[:, index] - boxes.top_left[:, index] >= size).any(-1)
        samples = torch.rand(len(size), PATCH_PLACEMENT_ATTEMPTS, 2, device=size.device)
        positions = CELL_SIZE * (samples * (image_size - size) / CELL_SIZE).round()
        overlaps_x, overlaps_y = (
            (positions[..., axis, None] < obstacle_max[:, None, :, axis])
            & ((positions + size)[..., axis, None] > obstacle_min[:, None, :, axis])
            for axis in (0, 1)
        )
        is_free = ~(overlaps_x & overlaps_y & is_obstacle[:, None]).any(-1)
        is_placed = (is_free.any(-1) & is_target.any(-1) & ~spans_patch.any(-1) & (strength > 0))[:, None]
        position = positions.take_along_dim(is_free.float().argmax(-1)[:, None, None], 1)
        top_left[:, index], bottom_right[:, index] = position[:, 0], position[:, 0] + size[:, 0] * is_placed
        obstacle_min, obstacle_max = (
            torch.cat([obstacle_min, position], 1),
            torch.cat([obstacle_max, position + size], 1),
        )
        is_obstacle = torch.cat([is_obstacle, is_placed], 1)
    return crops._replace(top_left=top_left, bottom_right=bottom_right)


def rasterize_boxes(boxes: CropBoxes, is_selected: Tensor, cell_count: int) -> Tensor:
    """Returns [mosaic, cell y, cell x]: whether a selected box overlaps the cell. Uses a summed-area table."""
    left, top = (boxes.top_left.flatten(1, 2) / CELL_SIZE).floor().long().unbind(-1)
    right, bottom = (boxes.bottom_right.flatten(1, 2) / CELL_SIZE).ceil().long().unbind(-1)
    weights, row_length = is_selected.flatten(1).float(), cell_count + 1
    differences = weights.new_zeros(len(weights), row_length**2)
    for x, y, sign in ((left, top, 1), (right, top, -1), (left, bottom, -1), (right, bottom, 1)):
        differences.scatter_add_(1, y * row_length + x, sign * weights)
    return differences.view(-1, row_length, row_length).cumsum(1).cumsum(2)[:, :-1, :-1] > 0


class MosaicSampler:
    def __init__(self, atlas: MappedAtlas | PackedAtlas, recipe: Recipe, use_compiler: bool = False) -> None:
        self.atlas, self.recipe = atlas, recipe
        self.has_static_shapes = isinstance(atlas, PackedAtlas)
        self.render_packed = (
            torch.compile(render_packed, dynamic=False) if use_compiler and self.has_static_shapes else render_packed
        )

    @torch.no_grad()
    def sample_batch(self, image_size: int, strength: Tensor, batch_size: int | None = None) -> Batch:
        """`strength` is a scalar on the atlas's device: 1 for full augmentation, 0 for weak augmentation."""
        atlas, recipe = self.atlas, self.recipe
        batch_size = batch_size or max(1, round(recipe.batch_size * (recipe.image_sizes[0] / image_size) ** 2))
        crops = sample_crops(atlas, *sample_layout(batch_size, image_size, recipe.paste_count, strength), strength)
        if recipe.paste_count:
            crops = place_patches(crops, transform_boxes(atlas, crops), image_size, strength)
        boxes = transform_boxes(atlas, crops)
        is_target = boxes.is_target.flatten()
        if isinstance(atlas, PackedAtlas):
            images = self.render_packed(atlas.pixels, atlas.pixel_offsets, atlas.sizes, crops, image_size)
            max_count = round(MAX_TARGETS_PER_IMAGE * batch_size * max(1, image_size / REFERENCE_IMAGE_SIZE) ** 2)
            rows = is_target.float().argsort(descending=True, stable=True)[:max_count]
        else:
            images, rows = render_mapped(atlas, crops, image_size), is_target.nonzero()[:, 0]

        # Every visible box that is not in the batch, including a target beyond `max_count`, is an ignore region.
        is_in_batch = torch.zeros_like(is_target).scatter(0, rows, is_target[rows]).view_as(boxes.is_target)
        cell_count = image_size // CELL_SIZE
        is_ignored = rasterize_boxes(boxes, boxes.is_visible & ~is_in_batch, cell_count)
        crop_indices = compute_crop_indices(crops, CELL_SIZE * (torch.arange(cell_count, device=atlas.device) + 0.5))
        class_masks = atlas.annotated_class_masks[crops.dataset_indices.flatten()[crop_indices]]
        top_left, bottom_right = boxes.top_left.flatten(0, 2)[rows], boxes.bottom_right.flatten(0, 2)[rows]
        return Batch(
            images=images.permute(0, 3, 1, 2),
            boxes=torch.cat([(top_left + bottom_right) / 2, (bottom_right - top_left).clamp(min=1)], -1),
            labels=boxes.labels.flatten()[rows].clamp(min=0),
            image_indices=rows // boxes.labels[0].numel(),
            valid_mask=is_target[rows],
            annotated_mask=class_masks & ~is_ignored[..., None],
        )

    def sample_calibration_batch(self, index: int, image_size: int, batch_size: int | None = None) -> Batch:
        """Returns a weakly augmented batch that depends only on the seed and the arguments. Requires a CPU atlas."""
        with torch.random.fork_rng(devices=[]):
            seed_cpu_rng(self.recipe.seed, index)
            return self.sample_batch(image_size, torch.zeros(()), batch_size)

    def sample_calibration_images(self, count: int, image_size: int) -> Tensor:
        """Returns uint8 [count, RGB, y, x] from calibration batches."""
        starts = range(0, count, SAMPLE_CHUNK_SIZE)
        batches = (
            self.sample_calibration_batch(start, image_size, min(SAMPLE_CHUNK_SIZE, count - start)) for start in starts
        )
        return torch.cat([batch.images.round().byte() for batch in batches])
