import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from scenes import CLASS_NAMES, HEIGHT, WIDTH, draw_scene, write_coco, write_visdrone, write_yolo
from speck_training.data.dataset import IGNORE_LABEL, load_datasets
from speck_training.data.images import read_pixels
from speck_training.errors import InputError
from speck_training.recipe import DatasetConfig

DATASET_WRITERS = [write_yolo, write_visdrone, write_coco]
TEXT_ENCODERS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


def load_dataset(directory, class_names=(), **keys):
    return load_datasets([DatasetConfig(folder=directory, **keys)], list(class_names))[0][0]


def assert_scene_annotations(dataset):
    assert dataset.images
    for seed, image in enumerate(dataset.images):
        rows = np.array(draw_scene(seed)[1])
        assert (image.size, image.labels.tolist()) == ((WIDTH, HEIGHT), rows[:, 0].tolist())
        np.testing.assert_allclose(image.boxes, np.hstack([rows[:, 1:3], rows[:, 1:3] + rows[:, 3:]]))


def edit_coco_file(directory, edit_document):
    path = write_coco(directory, [0]) / "labels.json"
    document = json.loads(path.read_text())
    edit_document(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("encoder_name", TEXT_ENCODERS)
@pytest.mark.parametrize("write_dataset", DATASET_WRITERS)
def test_annotations_are_independent_of_the_text_encoding(tmp_path, write_dataset, encoder_name):
    for path in write_dataset(tmp_path, range(2)).rglob("*"):
        if path.suffix in (".txt", ".json", ".yaml"):
            path.write_bytes(TEXT_ENCODERS[encoder_name](path.read_text()))
    (tmp_path / "images/._000.png").write_text("a macOS resource fork")
    assert_scene_annotations(load_dataset(tmp_path))


@pytest.mark.parametrize("write_dataset", DATASET_WRITERS)
def test_annotations_are_independent_of_file_name_case(tmp_path, write_dataset):
    for path in sorted(write_dataset(tmp_path, range(2)).rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.capitalize() if path.is_dir() else path.name.upper()))
    assert_scene_annotations(load_dataset(tmp_path))


@pytest.mark.parametrize(
    "format_line",
    [
        lambda cells: ";".join(cells).replace(".", ","),
        lambda cells: "\t".join(cells).replace(".", ","),
        lambda cells: ";".join(f'"{cell}"' for cell in cells),
        lambda cells: ";".join(cells) + ";;\n;;;;;;",
    ],
    ids=["semicolons", "tabs", "quotes", "empty cells"],
)
@pytest.mark.parametrize(
    ("write_dataset", "file_name"), [(write_yolo, "labels/000.txt"), (write_visdrone, "annotations/000.txt")]
)
def test_annotations_are_independent_of_spreadsheet_formatting(tmp_path, write_dataset, file_name, format_line):
    path = write_dataset(tmp_path, [0]) / file_name
    path.write_text("\n".join(format_line(line.replace(",", " ").split()) for line in path.read_text().splitlines()))
    assert_scene_annotations(load_dataset(tmp_path))


@pytest.mark.parametrize("line", ["10,5;2;3;4;1;4", "10,5\t2\t3\t4\t1\t4", '"10,5",2,3,4,1,4', "10.5, 2, 3, 4, 1, 4,"])
def test_visdrone_accepts_fractional_pixels(tmp_path, line):
    (write_visdrone(tmp_path, [0]) / "annotations/000.txt").write_text(line)
    assert load_dataset(tmp_path).images[0].boxes.tolist() == [[10.5, 2, 13.5, 6]]


@pytest.mark.parametrize("content", ["\ufeffbuoy\r\n\r\ntent\r\n", '"buoy",,\n"tent",,\n,,\n', " buoy\xa0\ntent\t"])
def test_class_list_is_independent_of_spreadsheet_formatting(tmp_path, content):
    (write_yolo(tmp_path, [0]) / "data.yaml").unlink()
    (tmp_path / "classes.txt").write_bytes(content.encode())
    assert load_datasets([DatasetConfig(directory=tmp_path)], [])[1] == CLASS_NAMES


def test_empty_class_list_is_rejected(tmp_path):
    (write_yolo(tmp_path, [0]) / "data.yaml").unlink()
    (tmp_path / "classes.txt").touch()
    with pytest.raises(InputError, match=r"classes\.txt lists no class names"):
        load_dataset(tmp_path)


def test_yolo_split_uses_labels_and_class_names_from_parent_directories(tmp_path):
    write_yolo(tmp_path / "flat", [0])
    for name in ("images", "labels"):
        (tmp_path / "dataset" / name).mkdir(parents=True)
        (tmp_path / "flat" / name).rename(tmp_path / "dataset" / name / "train")
    (tmp_path / "dataset/data.yaml").write_text("names:\n  0: no\n  1: 007\n")
    (dataset,), class_names = load_datasets([DatasetConfig(directory=tmp_path / "dataset/images/train")], [])
    assert class_names == ["no", "007"]
    assert_scene_annotations(dataset)


def test_yolo_polygon_becomes_its_bounding_box(tmp_path):
    (write_yolo(tmp_path, [0]) / "labels/000.txt").write_text("1 0.25 0.5 0.5 0.25 0.75 0.5")
    assert load_dataset(tmp_path).images[0].boxes.tolist() == [[48, 32, 144, 64]]


@pytest.mark.parametrize("image_format", ["png", "jpeg", "tiff", "webp", "avif"])
@pytest.mark.parametrize("write_dataset", DATASET_WRITERS)
def test_exif_orientation_is_applied(tmp_path, write_dataset, image_format):
    path, (expected, _), exif = write_dataset(tmp_path, [0]) / "images/000.png", draw_scene(0), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    options = {} if image_format == "tiff" else {"quality": 100}
    expected.transpose(Image.Transpose.ROTATE_90).save(path, image_format, exif=exif, **options)
    assert_scene_annotations(load_dataset(tmp_path))
    assert np.abs(read_pixels(path).astype(int) - expected).mean() < 3


@pytest.mark.parametrize(
    ("mode", "file_name"),
    [
        ("RGBA", "000.png"),
        ("P", "000.gif"),
        ("CMYK", "000.JPG"),
        ("RGB", "000.jfif"),
        ("RGB", "000.bmp"),
        ("LA", "000.png"),
    ],
)
def test_image_modes_and_formats_decode_to_rgb(tmp_path, mode, file_name):
    (write_yolo(tmp_path, [0]) / "images/000.png").unlink()
    image = draw_scene(0)[0]
    image.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / "images" / file_name, quality=100)
    dataset, expected = load_dataset(tmp_path), image.convert("L").convert("RGB") if mode == "LA" else image
    assert_scene_annotations(dataset)
    assert np.abs(read_pixels(dataset.images[0].path).astype(int) - expected).mean() < 3


def test_16_bit_and_truncated_images_are_rejected(tmp_path):
    path = write_yolo(tmp_path, [0]) / "images/000.png"
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"000\.png cannot be decoded.*truncated"):
        read_pixels(path)
    Image.new("I;16", (WIDTH, HEIGHT)).save(path)
    with pytest.raises(InputError, match="more than 8 bits"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("write_dataset", "file_name", "content", "message"),
    [
        (write_yolo, "labels/000.txt", "2 .5 .5 .1 .1", "line 1: class 2 is not among"),
        (write_yolo, "labels/000.txt", "0 50 50 10 10", "normalized coordinates"),
        (write_yolo, "labels/000.txt", "\n0 .5 nan .1 .1", "line 2: expected finite"),
        (write_yolo, "labels/orphan.txt", "0 .5 .5 .1 .1", "have no image"),
        (write_yolo, "labels/000.txt.txt", "0\t.5\t.5\t.1\t.1", "have no image"),
        (write_yolo, "data.yaml", "names: 2", "list of class names"),
        (write_yolo, "data.yaml", "names: {a: b}", "list of class names"),
        (write_yolo, "data.yaml", "names: [caf\xe9]", "not UTF-8"),
        (write_yolo, "data.yaml", 'names: [buoy, ""]', "list of class names"),
        (write_yolo, "images/000.png", "not an image", "cannot be decoded"),
        (write_yolo, "images/IMG_1.HEIC", "", "unsupported format"),
        (write_visdrone, "annotations/000.txt", "1,2,3,4,1,12", "category of 0 to 11"),
        (write_visdrone, "annotations/000.txt", "left,top", "expected only numbers"),
        (write_visdrone, "annotations/000.txt", '"1,234",2,3,4,1,4', "thousands separator"),
        (write_visdrone, "annotations/000.txt", "1.234;2;3;4;1;4", "thousands separator"),
        (write_visdrone, "annotations/orphan.txt", "", "have no image"),
        (write_coco, "labels.json", "{", "not valid JSON"),
        (write_coco, "labels.json", '{"annotations": []}', "not in COCO format"),
        (write_coco, "more.json", '{"annotations": []}', "several COCO files"),
    ],
)
def test_invalid_file_error_names_the_cause(tmp_path, write_dataset, file_name, content, message):
    (write_dataset(tmp_path, [0]) / file_name).write_bytes(content.encode("cp1252"))
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path)


def test_coco_class_names_are_normalized_and_numeric_strings_are_accepted(tmp_path):
    def edit_document(document):
        document["categories"][0]["name"], document["categories"][1]["name"] = "caf\xe9 van", " cafe\u0301\xa0van"
        document["images"][0]["width"] = "192"

    edit_coco_file(tmp_path, edit_document)
    assert set(load_dataset(tmp_path).images[0].labels) == {0}


@pytest.mark.parametrize("name", ["", "van\0"])
def test_coco_empty_or_unprintable_class_name_is_rejected(tmp_path, name):
    edit_coco_file(tmp_path, lambda document: document["categories"][0].update(name=name))
    with pytest.raises(InputError, match=r"categories\.0\.name.*empty or contain control characters"):
        load_dataset(tmp_path)


def test_coco_non_finite_box_is_rejected(tmp_path):
    edit_coco_file(tmp_path, lambda document: document["annotations"][1].update(bbox=[float("nan"), 0, 1, 1]))
    with pytest.raises(InputError, match=r"annotations\.1\.bbox\.0: Input should be a finite number"):
        load_dataset(tmp_path)


def test_coco_image_size_mismatch_is_rejected(tmp_path):
    draw_scene(0)[0].resize((96, 64)).save(write_coco(tmp_path, [0]) / "images/000.png")
    with pytest.raises(InputError, match=r"but it is \(96, 64\)"):
        load_dataset(tmp_path)


def test_coco_crowd_is_an_ignore_region_and_an_empty_box_is_reported(tmp_path):
    def edit_document(document):
        document["annotations"][0]["iscrowd"], document["annotations"][1]["bbox"] = 1, [500, 9, 5, 5]

    edit_coco_file(tmp_path, edit_document)
    dataset = load_dataset(tmp_path)
    assert dataset.images[0].labels.tolist() == [IGNORE_LABEL, 0, 1, 0, 1]
    assert "the box at 500, 9 has no area" in dataset.summary


def test_class_outside_the_model_must_be_renamed_or_ignored(scene_directory):
    with pytest.raises(InputError, match='has the class "tent"'):
        load_dataset(scene_directory, ["buoy"])
    assert set(load_dataset(scene_directory, ["buoy"], rename={"tent": "buoy"}).images[0].labels) == {0}
    assert set(load_dataset(scene_directory, ["buoy"], unlabelled=["tent"]).images[0].labels) == {0, IGNORE_LABEL}
    assert load_dataset(scene_directory, [*CLASS_NAMES, "boat"]).annotated_class_mask == [True, True, False]
