"""Finds and decodes image files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from speck_training.errors import InputError
from speck_training.files import list_files

type Pixels = NDArray[np.uint8]  # [height, width, RGB]
type Size = tuple[int, int]  # (width, height)

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}
UNSUPPORTED_SUFFIXES = {".heic", ".heif", ".dng", ".jxl"}
TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)


def find_images(directory: Path) -> list[Path]:
    """Searches recursively. A file in an unsupported format is an error unless it has a supported copy."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory.")
    paths = list_files(directory, "**/*")
    image_paths = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
    stems = {path.stem for path in image_paths}
    for path in paths:
        if path.suffix.lower() in UNSUPPORTED_SUFFIXES and path.stem not in stems:
            raise InputError(f"{path} is in an unsupported format. Convert it to JPEG or PNG.")
    if not image_paths:
        raise InputError(f"{directory} contains no images.")
    return image_paths


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.mode.startswith(("I", "F")):
                raise InputError(f"{path} has more than 8 bits per channel. Convert it to 8 bits.")
            yield image
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be decoded as an image: {error}") from error


def read_image_size(path: Path) -> Size:
    """Returns the size after the EXIF orientation is applied."""
    with _open_image(path) as image:
        is_transposed = image.getexif().get(ExifTags.Base.Orientation, 1) in TRANSPOSING_ORIENTATIONS
        # Pillow already reports the oriented size of a TIFF.
        return (image.height, image.width) if is_transposed and image.format != "TIFF" else image.size


def scale_size(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def read_pixels(path: Path, long_side: float | None = None) -> Pixels:
    """Applies the EXIF orientation, and resizes to `long_side` if it is given."""
    with _open_image(path) as source:
        image = ImageOps.exif_transpose(source).convert("RGB")
    size = scale_size(image.size, long_side / max(image.size)) if long_side else image.size
    return np.array(image.resize(size, Image.Resampling.BILINEAR))
