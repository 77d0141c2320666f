import numpy as np
import pytest

from scenes import HEIGHT, WIDTH, create_recipe, create_sampler, draw_scene, write_yolo
from speck_training.data.atlas import count_packed_bytes

ORIGINAL_PIXELS = np.asarray(draw_scene(0)[0])


@pytest.fixture
def create_atlas(tmp_path):
    directory = write_yolo(tmp_path / "dataset", [0])
    return lambda dataset_keys, **keys: (
        create_sampler(create_recipe(directory, dataset_keys, **keys), tmp_path / "cache").atlas
    )


def read_all_pixels(atlas):
    return np.stack([atlas.map_pixels(index) for index in range(len(atlas.entries))])


def test_thermal_effects_apply_to_their_fractions_even_with_one_image(create_atlas):
    pixels = read_all_pixels(create_atlas({"inversion": 0.3, "false_colours": 0.2}))
    is_original, is_inverted = ((pixels == expected).all((1, 2, 3)) for expected in (ORIGINAL_PIXELS, ~ORIGINAL_PIXELS))
    assert (is_original.mean(), is_inverted.mean()) == (0.5, 0.3)
    assert np.ptp(pixels[~is_original & ~is_inverted], axis=-1).mean() > 1.5 * np.ptp(ORIGINAL_PIXELS, axis=-1).mean()


@pytest.mark.parametrize(
    ("dataset_keys", "recipe_keys"), [({}, {"captions": 0.4}), ({"captions": 0.4}, {}), ({"reticles": 0.4}, {})]
)
def test_overlays_change_the_background_but_no_object(create_atlas, dataset_keys, recipe_keys):
    is_changed = read_all_pixels(create_atlas(dataset_keys, **recipe_keys)) != ORIGINAL_PIXELS
    assert 0.7 * 0.4 < is_changed.any((1, 2, 3)).mean() <= 0.4
    for _, left, top, width, height in draw_scene(0)[1]:
        assert not is_changed[:, top : top + height, left : left + width].any()


def test_jpeg_compression_adds_small_errors(create_atlas):
    errors = np.abs(read_all_pixels(create_atlas({"jpeg": 0.5})).astype(int) - ORIGINAL_PIXELS).mean((1, 2, 3))
    assert (errors > 0).mean() == 0.5
    assert errors.max() < 8


def test_identical_entries_are_stored_once_at_their_largest_size(create_atlas, tmp_path):
    atlas = create_atlas({"long_side": [48, WIDTH / 2]})
    assert read_all_pixels(atlas).shape[1:] == (HEIGHT // 2, WIDTH // 2, 3)
    assert len(list((tmp_path / "cache").iterdir())) == 1
    assert count_packed_bytes(atlas.entries) == WIDTH * HEIGHT


def test_cache_is_invalidated_when_an_image_changes(create_atlas, tmp_path):
    create_atlas({}).map_pixels(0)
    draw_scene(1)[0].save(tmp_path / "dataset/images/000.png")
    np.testing.assert_array_equal(create_atlas({}).map_pixels(0), draw_scene(1)[0])
