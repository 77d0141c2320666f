"""Synthetic scenes with two classes, writers for each label format, and shared test helpers."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from speck_training.data.dataset import load_datasets
from speck_training.recipe import parse_recipe
from speck_training.training.loop import create_cpu_sampler, train_detectors
from speck_training.training.trainer import RuntimeOptions

PROJECT_ROOT = Path(__file__).parents[3]
FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
RELEASED_WEIGHTS = FIXTURE_DIRECTORY / "weights.pt"  # trained on these scenes and saved by release 0.1.0
CLASS_NAMES = ["buoy", "tent"]
WIDTH, HEIGHT = 192, 128
TINY_SHAPE = {"stem": 8, "widths": [16, 16, 16, 16], "blocks": [0, 1, 0, 0], "pyramid": 16, "box_width": 16}


def draw_scene(seed):
    """Returns an image and its (label, left, top, width, height) annotations."""
    rng = np.random.default_rng(seed)
    background = rng.integers((50, 80, 40), (100, 140, 90), (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    image = Image.fromarray(background).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)
    draw, annotations = ImageDraw.Draw(image), []
    for index, cell in enumerate(rng.permutation(12)[:6].tolist()):
        side, dx, dy = rng.integers((14, 2, 2), (28, 18, 12)).tolist()
        left, top = cell % 4 * 48 + dx, cell // 4 * 42 + dy
        right, bottom = left + side - 1, top + side - 1
        if index % 2:
            draw.polygon([(left, bottom), (right, bottom), (left + side // 2, top)], (40, 70, 240))
        else:
            draw.ellipse((left, top, right, bottom), (250, 120, 20))
        annotations.append((index % 2, left, top, side, side))
    return image, annotations


def write_images(directory, seeds, draw_image=draw_scene):
    """Yields each image's file stem and annotations."""
    (directory / "images").mkdir(parents=True)
    for seed in seeds:
        image, annotations = draw_image(seed)
        image.save(directory / "images" / f"{seed:03}.png")
        yield f"{seed:03}", annotations


def write_yolo(directory, seeds, class_names=CLASS_NAMES, draw_image=draw_scene):
    (directory / "labels").mkdir(parents=True)
    for stem, annotations in write_images(directory, seeds, draw_image):
        lines = (
            f"{label} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n"
            for label, x, y, w, h in annotations
        )
        (directory / "labels" / f"{stem}.txt").write_text("".join(lines))
    (directory / "data.yaml").write_text(f"names: {class_names}\n")
    return directory


def write_visdrone(directory, seeds):
    (directory / "annotations").mkdir(parents=True)
    for stem, annotations in write_images(directory, seeds):
        lines = (f"{x},{y},{w},{h},1,{label + 1},0,0\n" for label, x, y, w, h in annotations)
        (directory / "annotations" / f"{stem}.txt").write_text("".join(lines))
    return directory


def write_coco(directory, seeds):
    images, records = [], []
    for stem, annotations in write_images(directory, seeds):
        images.append({"id": stem, "file_name": f"images\\{stem}.png", "width": WIDTH, "height": HEIGHT})
        records += [{"image_id": stem, "category_id": label + 7, "bbox": box} for label, *box in annotations]
    categories = [{"id": label + 7, "name": name} for label, name in enumerate(CLASS_NAMES)]
    document = {"images": images, "annotations": records, "categories": categories}
    (directory / "labels.json").write_text(json.dumps(document, indent=1))
    return directory


def create_recipe(directory, dataset_keys=None, **recipe_keys):
    dataset = {"folder": directory} | (dataset_keys or {})
    return parse_recipe({"data": [dataset], "sides": [128], "batch": 2} | recipe_keys)


def load_recipe_datasets(recipe):
    return load_datasets(recipe.datasets, list(recipe.metadata.classes))


def create_sampler(recipe, cache_directory):
    return create_cpu_sampler(load_recipe_datasets(recipe)[0], recipe, cache_directory)


def run_training(recipe, run_directory):
    """Writes a checkpoint and a log line at every step. Returns the detectors by name."""
    options = RuntimeOptions(torch.device("cpu"), run_directory / "cache", checkpoint_interval_seconds=0)
    return train_detectors(recipe, *load_recipe_datasets(recipe), run_directory, options)
