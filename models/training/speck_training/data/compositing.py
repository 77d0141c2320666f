"""Pastes cutouts on one square tile of terrain, with shadows, and measures their contrast."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from speck_training.data.cutouts import CUTOUT_SIZE, Cutout, Mask
from speck_training.data.dataset import FloatArray
from speck_training.data.effects import sample_log_uniform
from speck_training.data.images import Pixels

TILE_SIZE = 256
OBJECT_SIZE_RANGE, DISTRACTOR_SIZE_RANGE = (22, 84), (10, 80)
SHADOW_TINT = np.array([1, 0.97, 0.88])  # RGB attenuation; skylight is blue
LAB_WEIGHTS = np.array([0.3, 1, 1])  # lightness varies most in natural terrain
CONTRAST_MARGIN = 60  # pixels around a box that are its background
MIN_CHROMA, MIN_CHROMATIC_DISTANCE, MIN_DISTANCE = 13, 16, 14  # the distances are squared Mahalanobis distances

type Tile = NDArray[np.float32]  # [TILE_SIZE, TILE_SIZE, RGB] in 0-255


class PastedObject(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    label: int


class Sunlight(NamedTuple):
    shadow_offset: FloatArray  # (x, y), relative to the object's size
    shadow_opacity: float

    @classmethod
    def sample_random(cls, rng: Generator) -> Self:
        return cls(rng.uniform(-0.3, 0.3, 2), rng.uniform(0, 0.75))


def shuffle_channels(pixels: Pixels, rng: Generator) -> Pixels:
    """Permutes the color channels with probability 0.4."""
    return np.ascontiguousarray(pixels[..., rng.permutation(3)]) if rng.random() < 0.4 else pixels


def transform_cutout(cutout: Cutout, rng: Generator) -> tuple[Tile, Mask]:
    """Returns the pixels and the soft mask on a tile, at a random size, rotation and position."""
    scale = sample_log_uniform(DISTRACTOR_SIZE_RANGE if cutout.label is None else OBJECT_SIZE_RANGE, rng) / CUTOUT_SIZE
    # An upright person is foreshortened in a nadir view.
    axis_scales = scale * np.array([rng.uniform(0.9, 1.3), rng.uniform(0.55, 1.1)])
    size = np.maximum(np.round(cutout.mask.shape[::-1] * axis_scales), 2).astype(int)
    rgba = cv2.resize(np.dstack([cutout.pixels, cutout.mask]), size.tolist(), interpolation=cv2.INTER_AREA)
    matrix = cv2.getRotationMatrix2D((size / 2).tolist(), rng.uniform(0, 360), 1)
    matrix[:, 2] += rng.uniform(0.08, 0.92, 2) * TILE_SIZE - size / 2
    rgba = cv2.warpAffine(rgba, matrix, (TILE_SIZE, TILE_SIZE))
    return np.asarray(rgba[..., :3]), np.asarray(cv2.GaussianBlur(rgba[..., 3], (3, 3), rng.uniform(0.3, 0.8)))


def compute_shadow_mask(mask: Mask, offset: FloatArray) -> Mask:
    translations = [np.column_stack([np.eye(2), offset * fraction]) for fraction in (0.33, 0.67, 1)]
    return np.asarray(np.maximum.reduce([cv2.warpAffine(mask, matrix, mask.shape) for matrix in translations]))


def paste_cutouts(tile: Tile, cutouts: list[Cutout], sunlight: Sunlight, rng: Generator) -> list[PastedObject]:
    """Modifies `tile`, and returns the boxes of the labeled cutouts. A cutout that would cover one is skipped."""
    is_occupied, objects = np.zeros(tile.shape[:2], bool), []
    for cutout in cutouts:
        pixels, mask = transform_cutout(cutout, rng)
        left, top, width, height = cv2.boundingRect((mask > 0.4).astype(np.uint8))
        region = np.s_[top : top + height, left : left + width]
        if not width or is_occupied[region].any():
            continue
        # The square root matches the exposure of the terrain halfway.
        gain = ((tile[region].mean() + 1) / (cutout.pixels.mean() + 1)) ** 0.5 * np.exp(rng.uniform(-0.2, 0.35))
        shadow_mask = compute_shadow_mask(mask, sunlight.shadow_offset * max(width, height))
        tile *= 1 - (sunlight.shadow_opacity * SHADOW_TINT).astype(np.float32) * shadow_mask[..., None]
        tile += mask[..., None] * (pixels * np.float32(gain) - tile)
        if cutout.label is not None:
            is_occupied[region] = True
            objects.append(PastedObject(left, top, width, height, cutout.label))
    return objects


def add_tree_shade(tile: Tile, rng: Generator) -> None:
    """Darkens `tile` with a dappled, bluish shadow that fades out before its border."""
    octaves = ((3, 1), (8, 0.5), (int(rng.integers(16, 40)), 0.45))
    noise = np.sum(
        [
            cv2.resize(rng.normal(0, std, (size, size)), tile.shape[:2], interpolation=cv2.INTER_CUBIC)
            for size, std in octaves
        ],
        0,
    )
    radius = np.hypot(*(np.indices(tile.shape[:2]) / TILE_SIZE * 2 - 1))
    opacity = np.clip((noise + 1.3 - 5 * radius**4) * 2.5, 0, 1)[..., None]
    tile *= 1 - opacity * (1 - rng.uniform(0.35, 0.65) * np.array([1, 1.08, 1.45]) ** rng.uniform(0.2, 1))


def has_sufficient_contrast(image: Pixels, box: PastedObject) -> bool:
    """Returns whether enough pixels in `box` are outliers of the surrounding Lab distribution."""
    left, top = max(0, box.left - CONTRAST_MARGIN), max(0, box.top - CONTRAST_MARGIN)
    window = image[top : box.top + box.height + CONTRAST_MARGIN, left : box.left + box.width + CONTRAST_MARGIN]
    lab = cv2.cvtColor(np.ascontiguousarray(window), cv2.COLOR_RGB2Lab) * LAB_WEIGHTS
    is_foreground = np.zeros(lab.shape[:2], bool)
    is_foreground[box.top - top :, box.left - left :][: box.height, : box.width] = True
    foreground, background = lab[is_foreground], lab[~is_foreground]
    offsets = foreground - background.mean(0)
    distances = (offsets @ np.linalg.inv(np.cov(background.T) + 2 * np.eye(3)) * offsets).sum(1)
    is_chromatic = np.hypot(*(foreground[:, 1:] - 128).T) > MIN_CHROMA
    return bool(
        np.quantile(distances * is_chromatic, 0.85) > MIN_CHROMATIC_DISTANCE
        or np.quantile(distances, 0.8) > MIN_DISTANCE
    )
