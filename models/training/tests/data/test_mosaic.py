import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from scenes import HEIGHT, WIDTH, create_recipe, create_sampler, load_recipe_datasets, write_yolo
from speck_training.data import mosaic
from speck_training.data.atlas import PackedAtlas, create_entries
from speck_training.data.mosaic import CELL_SIZE, QUADRANT_COUNT, MosaicSampler
from speck_training.data.rendering import ColorTransform, render_mapped, render_packed

FULL_STRENGTH, WEAK_STRENGTH = torch.ones(()), torch.zeros(())


def draw_rectangles(seed):
    """Red and blue rectangles on green. Unlike a triangle, a rectangle fills its box however it is clipped."""
    rng, image, annotations = np.random.default_rng(seed), Image.new("RGB", (WIDTH, HEIGHT), (20, 160, 20)), []
    for index, cell in enumerate(rng.permutation(12)[:4].tolist()):
        width, height = rng.integers(12, 30, 2).tolist()
        left, top = cell % 4 * 48 + 4, cell // 4 * 42 + 4
        color = (20, 20, 220) if index % 2 else (220, 20, 20)
        ImageDraw.Draw(image).rectangle((left, top, left + width - 1, top + height - 1), color)
        annotations.append((index % 2, left, top, width, height))
    return image, annotations


@pytest.fixture(scope="module")
def rectangle_directory(tmp_path_factory):
    return write_yolo(tmp_path_factory.mktemp("rectangles"), range(10), draw_image=draw_rectangles)


def create_packed_sampler(recipe):
    datasets, _ = load_recipe_datasets(recipe)
    return MosaicSampler(PackedAtlas(datasets, create_entries(datasets, recipe), torch.device("cpu"), 1), recipe)


def classify_pixels(images):
    """Returns each pixel's label by its dominant channel: 0 for red, 1 for blue, and -1 for green or gray."""
    red, green, blue = images.unbind(1)
    margins = torch.stack([red - green.maximum(blue), blue - green.maximum(red)])
    return torch.where(margins.amax(0) > 20, margins.argmax(0), -1)


@pytest.mark.parametrize("is_packed", [False, True])
def test_boxes_match_their_objects_under_every_augmentation(rectangle_directory, tmp_path, is_packed):
    recipe = create_recipe(rectangle_directory, {"rotation": 0.5, "hard_light": 0.3}, batch=32, pastes=3)
    sampler = create_packed_sampler(recipe) if is_packed else create_sampler(recipe, tmp_path)
    batch = sampler.sample_batch(128, FULL_STRENGTH)
    pixel_labels, is_in_box, matches = classify_pixels(batch.images), torch.zeros(32, 128, 128, dtype=torch.bool), []
    targets = (field[batch.valid_mask].tolist() for field in (batch.boxes, batch.labels, batch.image_indices))
    for (cx, cy, w, h), label, index in zip(*targets, strict=True):
        left, top, right, bottom = (round(value) for value in (cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2))
        is_in_box[index, max(0, top - 1) : bottom + 1, max(0, left - 1) : right + 1] = True
        is_grayscale = batch.images[index, :, int(cy), int(cx)].std() < 20  # desaturation removes the class color
        if min(w, h) > 6 and not is_grayscale:
            matches.append(bool((pixel_labels[index, top + 2 : bottom - 2, left + 2 : right - 2] == label).all()))
    assert len(matches) > 100
    assert np.mean(matches) > 0.98
    is_annotated = batch.annotated_mask.all(-1).repeat_interleave(CELL_SIZE, 1).repeat_interleave(CELL_SIZE, 2)
    assert not ((pixel_labels >= 0) & is_annotated & ~is_in_box).any()


def test_packed_and_mapped_renderers_give_the_same_pixels(scene_directory, tmp_path):
    dataset_keys = {"long_side": [40, 400], "rotation": 0.5, "hard_light": 0.5, "channel_swap": 0.5, "inversion": 0.3}
    recipe = create_recipe(scene_directory, dataset_keys, captions=0.3)
    mapped, packed = create_sampler(recipe, tmp_path).atlas, create_packed_sampler(recipe).atlas
    crops = mosaic.sample_crops(mapped, *mosaic.sample_layout(12, 128, 2, FULL_STRENGTH), FULL_STRENGTH)
    crops.color_parameters[..., ColorTransform._fields.index("noise_amplitude")] = 0
    expected = render_packed(packed.pixels, packed.pixel_offsets, packed.sizes, crops, 128)
    errors = (render_mapped(mapped, crops, 128) - expected).abs()
    assert errors.mean() < 0.3  # the mapped renderer rounds each tap to 8 bits
    assert (errors > 3).float().mean() < 1e-3


def test_targets_beyond_the_static_limit_become_ignore_regions(rectangle_directory, monkeypatch):
    monkeypatch.setattr(mosaic, "MAX_TARGETS_PER_IMAGE", 1)
    batch = create_packed_sampler(create_recipe(rectangle_directory)).sample_batch(256, FULL_STRENGTH, batch_size=4)
    assert batch.valid_mask.tolist() == [True] * 4
    last_image = batch.images[-1:, :, CELL_SIZE // 2 :: CELL_SIZE, CELL_SIZE // 2 :: CELL_SIZE]
    is_object = classify_pixels(last_image)[0] >= 0
    assert 3 not in batch.image_indices
    assert is_object.any()
    assert not batch.annotated_mask[-1][is_object].any()


def test_patches_are_pasted_only_at_full_strength(rectangle_directory, tmp_path):
    atlas = create_sampler(create_recipe(rectangle_directory), tmp_path).atlas
    patch_counts = []
    for strength in (FULL_STRENGTH, WEAK_STRENGTH):
        crops = mosaic.sample_crops(atlas, *mosaic.sample_layout(32, 256, 2, strength), strength)
        crops = mosaic.place_patches(crops, mosaic.transform_boxes(atlas, crops), 256, strength)
        patch_counts.append((crops.bottom_right > crops.top_left).all(-1)[:, QUADRANT_COUNT:].sum())
    assert patch_counts[0] > 32
    assert patch_counts[1] == 0


def test_each_dataset_is_sampled_with_its_own_settings(scene_directory, rectangle_directory, tmp_path):
    (write_yolo(tmp_path / "empty", [0]) / "labels/000.txt").write_text("")
    long_side = [{"range": [96, 96], "share": 3}, {"range": [384, 384], "share": 1}]
    data = [
        {"folder": scene_directory, "share": 5, "rotation": 0, "channel_swap": 1},
        {"folder": tmp_path / "empty", "share": 2},
        {"folder": rectangle_directory, "share": 3, "rotation": 1, "long_side": long_side},
    ]
    atlas = create_sampler(create_recipe(None, data=data), tmp_path).atlas
    crops = mosaic.sample_crops(atlas, *mosaic.sample_layout(2000, 128, 0, WEAK_STRENGTH), WEAK_STRENGTH)
    dataset_indices = torch.tensor([entry.dataset_index for entry in atlas.entries])[crops.entry_indices]
    assert dataset_indices.equal(crops.dataset_indices)

    def compute_dataset_means(values):
        return [values[dataset_indices == index].float().mean().item() for index in range(3)]

    assert (dataset_indices.flatten().bincount() / 8000).tolist() == pytest.approx([0.5, 0.2, 0.3], abs=0.02)
    assert compute_dataset_means(crops.is_transposed) == pytest.approx([0, 0.06, 0.5], abs=0.03)
    assert compute_dataset_means(ColorTransform(*crops.color_parameters.unbind(-1)).channel_swap) == [1, 0, 0]
    assert compute_dataset_means(crops.step[..., 0].abs() > 1)[2] == pytest.approx(0.75, abs=0.03)


def test_hard_light_brightens_midtones_and_keeps_shadows_dark(tmp_path):
    def draw_road(seed):
        return Image.new("RGB", (WIDTH, HEIGHT), (20, 20, 20) if seed else (120, 120, 120)), []

    levels = {}
    for seed, hard_light in ((0, 0), (0, 1), (1, 1)):
        directory = write_yolo(tmp_path / f"{seed}-{hard_light}", [seed], draw_image=draw_road)
        recipe = create_recipe(directory, {"hard_light": hard_light, "long_side": [400, 400]}, batch=100)
        levels[seed, hard_light] = (
            create_sampler(recipe, tmp_path).sample_batch(64, WEAK_STRENGTH, 100).images[:, 1, 0, 0]
        )
    assert levels[0, 1].max() > 180 > levels[0, 0].max()
    assert levels[1, 1].median() < 20


def test_batch_depends_on_both_the_seed_and_the_index(scene_directory, tmp_path):
    images = [
        create_sampler(create_recipe(scene_directory, seed=seed), tmp_path).sample_calibration_batch(index, 64).images
        for seed, index in ((0, 0), (0, 0), (1, 0), (0, 1))
    ]
    assert [images[0].equal(other) for other in images[1:]] == [True, False, False]
