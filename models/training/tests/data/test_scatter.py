import numpy as np
import pytest
from PIL import Image, ImageDraw

from speck_training.cli import main
from speck_training.data import compositing, scatter
from speck_training.data.cutouts import CUTOUT_SIZE, Cutout
from speck_training.data.dataset import IGNORE_LABEL, load_datasets
from speck_training.data.images import read_pixels
from speck_training.recipe import DatasetConfig

TERRAIN_COLOR = (120, 120, 120)


@pytest.fixture
def run_scatter(tmp_path):
    """The source has a red tent, and a buoy that is too small to segment. The terrain is gray."""
    source, terrain = tmp_path / "source", tmp_path / "terrain"
    for directory in (source, terrain):
        directory.mkdir()
    image = Image.new("RGB", (200, 200), (90, 130, 80))
    ImageDraw.Draw(image).polygon([(60, 139), (119, 139), (90, 60)], (250, 10, 10))
    image.save(source / "a.png")
    (source / "a.txt").write_text("0 0.45 0.5 0.3 0.4\n1 0.9 0.9 0.05 0.05\n")
    (source / "classes.txt").write_text("tent\nbuoy\n")
    Image.new("RGB", (1100, 600), TERRAIN_COLOR).save(terrain / "a.png")

    def run_command(options):
        main(["scatter", str(source), str(terrain), "--out", str(tmp_path / "out"), *options.split()])
        (dataset,), class_names = load_datasets([DatasetConfig(directory=tmp_path / "out")], [])
        assert class_names == ["tent"]
        return dataset.images

    return run_command


def find_red_bounds(pixels):
    rows, columns = np.nonzero(np.ptp(pixels, axis=2) > 110)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_each_box_fits_its_rotated_object_and_distractors_have_none(run_scatter, monkeypatch):
    monkeypatch.setattr(scatter, "OBJECTS_PER_CROP", 1)
    images = run_scatter("--classes tent --count 12")
    assert len(images) == 12
    for image in images:
        (box,) = image.boxes
        assert box == pytest.approx(find_red_bounds(read_pixels(image.path)), abs=4)


def test_whole_image_has_one_object_on_each_selected_tile(run_scatter):
    (image,) = run_scatter("--classes tent --per-photo 5 --long-side 990 --ignore-low-contrast")
    assert (image.size, image.labels.tolist()) == ((990, 540), [0] * 5)
    pixels = read_pixels(image.path)
    for box in image.boxes:
        left, top = origin = (box[:2] // 256 * 256).astype(int)
        assert box - np.tile(origin, 2) == pytest.approx(
            find_red_bounds(pixels[top : top + 256, left : left + 256]), abs=4
        )


@pytest.mark.parametrize(("option", "expected_label"), [("", 0), ("--ignore-low-contrast", IGNORE_LABEL)])
def test_low_contrast_objects_can_become_ignore_regions(run_scatter, monkeypatch, option, expected_label):
    shape = (CUTOUT_SIZE, CUTOUT_SIZE)
    gray_cutout = Cutout(np.full((*shape, 3), TERRAIN_COLOR, np.uint8), np.ones(shape, np.float32), 0)
    monkeypatch.setattr(scatter, "extract_objects", lambda *_: [gray_cutout])
    noise = np.random.default_rng(0).integers(40, 200, (600, 1100, 1), np.uint8).repeat(3, 2)
    monkeypatch.setattr(scatter.SceneGenerator, "read_terrain", lambda *_: noise)
    (image,) = run_scatter(f"--classes tent --per-photo 4 {option}")
    assert image.labels.tolist() == [expected_label] * 4


def test_false_positives_become_distractors_unless_they_may_be_people(tmp_path):
    terrain = Image.new("RGB", (512, 256), TERRAIN_COLOR)
    ImageDraw.Draw(terrain).polygon([(100, 139), (139, 139), (120, 100)], (20, 70, 20))
    ImageDraw.Draw(terrain).rectangle((400, 100, 429, 129), (250, 10, 10))
    terrain.save(tmp_path / "a.png")
    detections = np.array([[100, 100, 40, 40, 0.5, 0], [400, 100, 30, 30, 0.4, 0], [10, 10, 30, 30, 0.05, 0]])
    options = scatter.ScatterOptions(objects_per_image=2, find_false_positives=lambda _: detections)
    cutout = Cutout(np.zeros((48, 48, 3), np.uint8), np.ones((48, 48), np.float32), 0)
    generator = scatter.SceneGenerator([[cutout]], [tmp_path / "a.png"], options)
    (blob,) = generator.blobs
    assert blob.label is None
    assert np.mean([generator.sample_distractor() is blob for _ in range(100)]) == pytest.approx(0.6, abs=0.15)
    (scene,) = generator.generate_whole_images()
    assert scene.ignore_regions.tolist() == [[385, 85, 445, 145]]
    assert len(scene.objects) == 1
    np.testing.assert_array_equal(scene.pixels[:, 256:], np.asarray(terrain)[:, 256:])


def test_tree_shade_darkens_the_center_and_leaves_no_edge():
    tile = np.full((256, 256, 3), 200, np.float32)
    compositing.add_tree_shade(tile, np.random.default_rng(0))
    red, _, blue = tile[96:160, 96:160].mean((0, 1))
    assert red < blue < 190
    assert min(tile[[0, -1]].min(), tile[:, [0, -1]].min()) == 200


@pytest.mark.parametrize(
    ("class_name", "message"), [("boat", "no class named boat"), ("buoy", "no segmentable object")]
)
def test_missing_objects_exit_with_a_message(run_scatter, tmp_path, class_name, message):
    with pytest.raises(SystemExit, match=message):
        run_scatter(f"--classes {class_name}")
    assert not (tmp_path / "out").exists()
