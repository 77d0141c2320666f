"""Renders crops of an atlas into mosaics. The two renderers apply the same filter and the same color transform."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from speck_training.data.atlas import ROW_LENGTH, MappedAtlas
from speck_training.data.images import Pixels

PAD_VALUE = 114
FILTER_TAPS = (-1, -0.33), (0.33, -1), (1, 0.33), (-0.33, 1)  # rotated-grid supersampling, approximating a box filter
MIN_FILTER_RADIUS = 0.02  # below this, a single tap gives the same result


class ColorTransform(NamedTuple):
    """Photometric parameters for values in 0-1."""

    channel_swap: Tensor  # 1 swaps red and blue
    black_level: Tensor
    gamma: Tensor
    saturation: Tensor
    red_gain: Tensor
    green_gain: Tensor
    blue_gain: Tensor
    brightness: Tensor
    noise_amplitude: Tensor


class Crops(NamedTuple):
    """Every field has the leading axes [mosaic, crop]. A later crop is drawn over an earlier one.

    The output point p reads the source at `center + step * (p - (top_left + bottom_right) / 2)`, with the axes of the
    last factor swapped if `is_transposed`.
    """

    dataset_indices: Tensor
    entry_indices: Tensor
    top_left: Tensor
    bottom_right: Tensor
    center: Tensor
    step: Tensor
    is_transposed: Tensor
    filter_radius: Tensor  # in source pixels
    color_parameters: Tensor  # the fields of ColorTransform, on the last axis


def compute_crop_indices(crops: Crops, positions: Tensor) -> Tensor:
    """Returns the flat index of the topmost crop on the square grid `positions`, as [mosaic, y, x]."""
    mosaic_count, crop_count = crops.entry_indices.shape
    is_inside = (positions >= crops.top_left[..., None]) & (positions < crops.bottom_right[..., None])
    indices = positions.new_zeros((1, 1, 1), dtype=torch.int64)
    for index in range(1, crop_count):
        indices = torch.where(is_inside[:, index, 0, None, :] & is_inside[:, index, 1, :, None], index, indices)
    return indices + crop_count * torch.arange(mosaic_count, device=positions.device).view(-1, 1, 1)


def apply_color_transform(channels: list[Tensor], transform: ColorTransform) -> list[Tensor]:
    """Maps R, G and B planes in 0-1 to planes in 0-255."""
    channels = [torch.lerp(plane, channels[2 - index], transform.channel_swap) for index, plane in enumerate(channels)]
    channels = [((plane - transform.black_level) / (1 - transform.black_level)).clamp(min=1e-6) for plane in channels]
    channels = [(plane.log() * transform.gamma).exp() for plane in channels]  # faster than pow on a CPU
    luma = 0.3 * channels[0] + 0.59 * channels[1] + 0.11 * channels[2]
    offset = transform.brightness + (torch.rand_like(luma) - 0.5) * (2 * transform.noise_amplitude)
    gains = transform.red_gain, transform.green_gain, transform.blue_gain
    return [
        255 * (torch.lerp(luma, plane, transform.saturation) * gain + offset).clamp(0, 1)
        for plane, gain in zip(channels, gains, strict=True)
    ]


def render_packed(pixels: Tensor, pixel_offsets: Tensor, sizes: Tensor, crops: Crops, image_size: int) -> Tensor:
    """Returns [mosaic, y, x, RGB] in 0-255, given the tensors of a PackedAtlas.

    Every pixel is computed independently with static shapes, so torch.compile can fuse the function.
    """
    positions = torch.arange(image_size, device=pixels.device) + 0.5
    crop_indices = compute_crop_indices(crops, positions)

    def gather_per_pixel(values: Tensor) -> list[Tensor]:
        return [column[crop_indices] for column in values.reshape(crops.entry_indices.numel(), -1).unbind(1)]

    middle_x, middle_y = gather_per_pixel((crops.top_left + crops.bottom_right) / 2)
    (center_x, center_y), (step_x, step_y) = gather_per_pixel(crops.center), gather_per_pixel(crops.step)
    (is_transposed,), (radius,) = gather_per_pixel(crops.is_transposed), gather_per_pixel(crops.filter_radius)
    (width, height), (offset,) = (gather_per_pixel(table[crops.entry_indices]) for table in (sizes, pixel_offsets))
    x, y = positions.view(1, 1, -1) - middle_x, positions.view(1, -1, 1) - middle_y
    u = center_x + step_x * torch.where(is_transposed, y, x) - 0.5
    v = center_y + step_y * torch.where(is_transposed, x, y) - 0.5

    def read_pixel(column: Tensor, row: Tensor) -> Tensor:
        column, row = column.long().clamp(min=0).minimum(width - 1), row.long().clamp(min=0).minimum(height - 1)
        index = offset + row * width + column
        return pixels[index // ROW_LENGTH, index % ROW_LENGTH]

    channels = [torch.zeros_like(u)] * 3
    for tap_x, tap_y in FILTER_TAPS:
        tap_u, tap_v = u + tap_x * radius, v + tap_y * radius
        for du, dv in ((0, 0), (1, 0), (0, 1), (1, 1)):
            column, row = tap_u.floor() + du, tap_v.floor() + dv
            weight = (1 - (tap_u - column).abs()) * (1 - (tap_v - row).abs()) / (len(FILTER_TAPS) * 255)
            rgba = read_pixel(column, row)
            channels = [total + weight * ((rgba >> 8 * index) & 255) for index, total in enumerate(channels)]

    channels = apply_color_transform(channels, ColorTransform(*gather_per_pixel(crops.color_parameters)))
    is_in_bounds = (u >= -0.5) & (v >= -0.5) & (u <= width - 0.5) & (v <= height - 0.5)
    return torch.stack([torch.where(is_in_bounds, plane, PAD_VALUE) for plane in channels], -1)


def _resample_crop(source: Pixels, crop: Crops, size: list[int]) -> tuple[Tensor, tuple[slice, slice]] | None:
    """Returns the in-bounds part of one crop as [RGB, y, x] in 0-1, and its (y, x) slices. None if it is empty."""
    axes = [1, 0] if crop.is_transposed else [0, 1]  # the output axis of each source axis
    radius, source_size = crop.filter_radius.item(), source.shape[1::-1]
    matrix, source_slices, output_slices = np.zeros((2, 3)), [slice(0)] * 2, [slice(0)] * 2
    for axis, (output_axis, center, step) in enumerate(
        zip(axes, crop.center.tolist(), crop.step.tolist(), strict=True)
    ):
        coordinates = center + step * (np.arange(size[output_axis]) + 0.5 - size[output_axis] / 2) - 0.5
        indices = np.flatnonzero((coordinates >= -0.5) & (coordinates <= source_size[axis] - 0.5))
        if not len(indices):
            return None
        low, high = sorted(coordinates[indices[[0, -1]]])
        source_slices[axis] = slice(max(0, int(low - radius)), int(high + radius) + 2)
        output_slices[output_axis] = slice(int(indices[0]), int(indices[-1]) + 1)
        matrix[axis, [output_axis, 2]] = step, coordinates[indices[0]] - source_slices[axis].start

    window, output_size = source[source_slices[1], source_slices[0]], [part.stop - part.start for part in output_slices]
    taps = FILTER_TAPS if radius > MIN_FILTER_RADIUS else ((0, 0),)
    total = np.zeros((*output_size[::-1], 3), np.float32)
    for tap_x, tap_y in taps:
        tap_matrix = matrix + radius * np.array([[0, 0, tap_x], [0, 0, tap_y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        total += cv2.warpAffine(window, tap_matrix, output_size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    planes = np.ascontiguousarray(total.transpose(2, 0, 1)) / (255 * len(taps))
    return torch.from_numpy(planes), (output_slices[1], output_slices[0])


def render_mapped(atlas: MappedAtlas, crops: Crops, image_size: int) -> Tensor:
    """Equivalent to `render_packed`, but resamples one crop at a time, which is far faster on a CPU."""
    images = torch.empty(len(crops.entry_indices), image_size, image_size, 3)
    for mosaic_index, crop_index in (crops.bottom_right > crops.top_left).all(-1).nonzero().tolist():
        crop = Crops(*(field[mosaic_index, crop_index] for field in crops))
        (left, top), (right, bottom) = crop.top_left.int().tolist(), crop.bottom_right.int().tolist()
        output = images[mosaic_index, top:bottom, left:right].fill_(PAD_VALUE)
        if resampled := _resample_crop(atlas.map_pixels(int(crop.entry_indices)), crop, [right - left, bottom - top]):
            planes, output_slices = resampled
            channels = apply_color_transform(list(planes), ColorTransform(*crop.color_parameters))
            for index, plane in enumerate(channels):
                output[*output_slices, index] = plane
    return images
