import hashlib
import json

import numpy as np
import onnxruntime
import pytest
import torch

from scenes import CLASS_NAMES, RELEASED_WEIGHTS, draw_scene
from speck_training.cli import load_model
from speck_training.data.dataset import IGNORE_LABEL, AnnotatedImage
from speck_training.errors import InputError
from speck_training.recipe import validate_fields
from speck_training.verifier.export import train_verifier
from speck_training.verifier.network import FeatureExtractor
from speck_training.verifier.samples import VerifierRecipe, classify_box, extract_crop, generate_samples


def create_small_extractor():
    torch.manual_seed(0)
    return FeatureExtractor(pretrained=False, depth=1, embed_dim=48)


def generate_scene_samples(seeds):
    for seed in seeds:
        image, annotations = draw_scene(seed)
        for label, x, y, w, h in annotations:
            yield extract_crop(np.array(image), np.array([x, y, x + w, y + h], float)), label == 0


def test_crop_centers_a_box_at_the_image_corner():
    pixels = np.zeros((50, 50, 3), np.uint8)
    pixels[1:11, 1:11] = 255
    rows, columns = np.nonzero(extract_crop(pixels, np.array([1.0, 1, 11, 11]))[..., 0] > 127)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (21, 90, 21, 90)


@pytest.mark.parametrize(("left", "expected"), [(1, True), (9, None), (22, None), (40, False), (70, False)])
def test_box_is_negative_only_away_from_objects_and_ignore_regions(tmp_path, left, expected):
    boxes = np.array([[0.0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]])
    image = AnnotatedImage(tmp_path, (100, 100), boxes, np.array([0, IGNORE_LABEL, 1]))
    assert classify_box(np.array([left, 0, left + 10, 10], float), image, [0]) is expected


def test_samples_follow_the_recipe(scene_directory):
    data = [{"folder": scene_directory, "every": 4, "per_photo": 1, "negatives": False}]
    recipe = validate_fields(VerifierRecipe, {"classes": CLASS_NAMES[:1], "data": data})
    samples = list(generate_samples(recipe, *load_model(RELEASED_WEIGHTS)))
    assert 0 < len(samples) <= len(list((scene_directory / "images").iterdir())[::4])
    assert all(is_positive and crop[56, 56, 0] > 200 for crop, is_positive in samples)


def test_exported_verifier_separates_unseen_crops(tmp_path):
    assert train_verifier(generate_scene_samples(range(12)), create_small_extractor(), tmp_path) < 0.1
    file = json.loads((tmp_path / "verifier.json").read_text())["file"]
    assert hashlib.sha256((tmp_path / file["path"]).read_bytes()).hexdigest() == file["sha256"]
    session = onnxruntime.InferenceSession(tmp_path / file["path"])
    for crop, is_positive in generate_scene_samples([100, 101]):
        logit, embedding = session.run(None, {"crop": np.dstack([crop, crop[..., 0]])[None]})
        assert (logit.item() > 0) == is_positive
        assert np.linalg.norm(embedding) == pytest.approx(1, abs=1e-4)


def test_training_without_negatives_is_refused(tmp_path):
    positives = [sample for sample in generate_scene_samples([0]) if sample[1]]
    with pytest.raises(InputError, match="found 3 and 0"):
        train_verifier(positives, create_small_extractor(), tmp_path)
