"""Camera and controller artifacts that the datasets lack: thermal palettes, JPEG blocks, captions and reticles."""

import string

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from speck_training.data.dataset import FloatArray, compute_overlap_mask
from speck_training.data.images import Pixels

PALETTES = cv2.COLORMAP_INFERNO, cv2.COLORMAP_PLASMA, cv2.COLORMAP_MAGMA, cv2.COLORMAP_HOT, cv2.COLORMAP_TURBO
JPEG_QUALITY_RANGE = (45, 98)
CAPTION_CHARACTERS = list(string.ascii_letters + 3 * string.digits + ".:-/%" + 10 * " ")
FONT_SIZE_RANGE, CAPTION_ATTEMPTS = (8, 56), 4
RETICLE_COLORS = (255, 255, 255), (255, 255, 255), (0, 255, 0), (255, 40, 40), (255, 230, 0), (0, 0, 0)
RETICLE_TYPES = "crosshair", "crosshair", "circled crosshair", "brackets", "glyph", "glyph"
RETICLE_GLYPHS = list("1Iil8x+|0T")
RETICLE_RADIUS_RANGE, RETICLE_ATTEMPTS = (4, 27), 7


def sample_log_uniform(bounds: tuple[float, float], rng: Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def apply_false_colors(pixels: Pixels, rng: Generator) -> Pixels:
    bgr = cv2.applyColorMap(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), PALETTES[rng.integers(len(PALETTES))])
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))


def apply_jpeg_compression(pixels: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def draw_captions(pixels: Pixels, boxes: FloatArray, style_count: int, rng: Generator) -> Pixels:
    """Returns a copy with lines of random text in `style_count` styles. No line overlaps `boxes`."""
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    for _ in range(style_count):
        font_size = round(sample_log_uniform(FONT_SIZE_RANGE, rng))
        font, stroke_width = ImageFont.load_default(font_size), int(rng.integers(1 + font_size // 14))
        color = (255, 255, 255) if rng.random() < 0.6 else tuple(rng.integers(256, size=3).tolist())
        stroke_color = "black" if rng.random() < 0.3 else color
        for _ in range(CAPTION_ATTEMPTS):
            text = "".join(rng.choice(CAPTION_CHARACTERS, rng.integers(3, 20)))
            position = tuple((rng.uniform(-0.1, 0.9, 2) * image.size).round().tolist())
            if not compute_overlap_mask(boxes, draw.textbbox(position, text, font, stroke_width=stroke_width)).any():
                draw.text(position, text, color, font, stroke_width=stroke_width, stroke_fill=stroke_color)
    return np.array(image)


def _draw_reticle(pixels: Pixels, x: int, y: int, radius: int, color: tuple[int, int, int], rng: Generator) -> None:
    reticle_type, glyph = rng.choice(RETICLE_TYPES), str(rng.choice(RETICLE_GLYPHS))
    thickness, gap = int(rng.integers(1, 2 + radius // 7)), rng.choice([0, 0, 0.35])
    if reticle_type == "brackets":
        unit_lines = [[(dx / 2, dy), (dx, dy), (dx, dy / 2)] for dx in (-1, 1) for dy in (-1, 1)]
    else:
        unit_lines = [[(dx * gap, dy * gap), (dx, dy)] for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))]
    polylines = list((np.array(unit_lines) * radius + (x, y)).astype(np.int32))
    outline = [((0, 0, 0), thickness + 2)] if rng.random() < 0.3 else []
    for stroke in (*outline, (color, thickness)):
        if reticle_type == "glyph":
            origin = (x - radius // 2, y + radius // 2)
            cv2.putText(pixels, glyph, origin, cv2.FONT_HERSHEY_SIMPLEX, radius / 16, *stroke, cv2.LINE_AA)
        else:
            cv2.polylines(pixels, polylines, False, *stroke, cv2.LINE_AA)
        if reticle_type == "circled crosshair":
            cv2.circle(pixels, (x, y), radius * 2 // 3, *stroke, cv2.LINE_AA)


def draw_reticles(pixels: Pixels, boxes: FloatArray, group_count: int, rng: Generator) -> Pixels:
    """Returns a copy with `group_count` groups of crosshairs, corner brackets and glyphs. None overlaps `boxes`."""
    pixels, color = pixels.copy(), RETICLE_COLORS[rng.integers(len(RETICLE_COLORS))]
    for _ in range(group_count * RETICLE_ATTEMPTS):
        x, y = rng.integers(pixels.shape[1::-1]).tolist()
        radius = int(sample_log_uniform(RETICLE_RADIUS_RANGE, rng))
        if not compute_overlap_mask(boxes, [x - 2 * radius, y - 2 * radius, x + 2 * radius, y + 2 * radius]).any():
            _draw_reticle(pixels, x, y, radius, color, rng)
    return pixels
