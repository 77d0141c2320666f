import io
import json
import sys

import pytest

from scenes import (
    CLASS_NAMES,
    PROJECT_ROOT,
    RELEASED_WEIGHTS,
    TINY_SHAPE,
    create_recipe,
    draw_scene,
    load_recipe_datasets,
    write_yolo,
)
from speck_training import pipeline
from speck_training.cli import build_recipe, create_parser, main
from speck_training.networks.detector import SpeckDetector
from speck_training.networks.serialization import load_detector, save_detector
from speck_training.recipe import ArchitectureConfig

BUNDLED_RECIPE = str(PROJECT_ROOT / "models/training/recipes/bundled.toml")


def parse_train_arguments(*arguments):
    return build_recipe(create_parser().parse_args(["train", *arguments, "--out", "run"]))


def test_options_override_every_model_of_a_recipe():
    recipe = parse_train_arguments(BUNDLED_RECIPE, "--rate", "0.5", "--steps", "7")
    assert {config.learning_rate for config in recipe.resolve_models().values()} == {0.5}
    assert (recipe.max_steps, recipe.max_minutes) == (7, None)


def test_model_option_selects_one_resolved_model():
    name, expected = list(parse_train_arguments(BUNDLED_RECIPE).resolve_models().items())[1]
    assert parse_train_arguments(BUNDLED_RECIPE, "--model", name).resolve_models() == {name: expected}


def test_each_model_of_a_run_is_exported_to_its_own_directory(scene_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "CALIBRATION_IMAGE_COUNT", 2)
    (tmp_path / "recipe.toml").write_text(
        f"start = '{RELEASED_WEIGHTS}'\nsteps = 2\nsides = [64]\nonline_teacher = true\n"
        f"data = [{{ folder = '{scene_directory}' }}]\n"
        "[models]\nfirst = {}\nsecond = { card = { name = 'Student' } }"
    )
    main(["train", str(tmp_path / "recipe.toml"), "--out", str(tmp_path / "run")])
    for model_id, name in (("first", "First"), ("second", "Student")):
        manifest = json.loads((tmp_path / "run" / model_id / "model/manifest.json").read_text())
        assert (manifest["id"], manifest["name"]) == (model_id, name)
        assert load_detector(tmp_path / "run" / model_id / "weights.pt").class_names == CLASS_NAMES


def test_blend_interpolates_weights_and_rejects_different_classes(tmp_path):
    initial, tuned, other, blended = (str(tmp_path / f"{name}.pt") for name in ("initial", "tuned", "other", "blended"))
    for name, class_names, value in (
        ("initial", CLASS_NAMES, 1),
        ("tuned", CLASS_NAMES, 5),
        ("other", CLASS_NAMES[::-1], 5),
    ):
        detector = SpeckDetector(ArchitectureConfig(**TINY_SHAPE), class_names)
        for tensor in detector.state_dict().values():
            tensor.fill_(value)
        save_detector(detector, tmp_path / f"{name}.pt")
    main(["blend", initial, tuned, "--share", "0.75", "--out", blended])
    assert all(
        (tensor == 4).all() for tensor in load_detector(blended).state_dict().values() if tensor.is_floating_point()
    )
    with pytest.raises(SystemExit, match="differ in their shape or classes"):
        main(["blend", initial, other, "--out", blended])


def test_mine_writes_a_dataset_without_objects(tmp_path):
    (tmp_path / "images").mkdir()
    draw_scene(50)[0].save(tmp_path / "images/a.png")
    main(
        [
            "mine",
            str(RELEASED_WEIGHTS),
            str(tmp_path / "images"),
            "--out",
            str(tmp_path / "mined"),
            "--least-score",
            "0.5",
        ]
    )
    (dataset,), _ = load_recipe_datasets(
        create_recipe(tmp_path / "mined", {"covers": "all"}, card={"classes": {"buoy": {}}})
    )
    assert {len(image.labels) for image in dataset.images} == {0}
    assert dataset.annotated_class_mask == [True]


def test_class_names_are_printed_on_an_ascii_console(tmp_path, monkeypatch):
    detector = load_detector(RELEASED_WEIGHTS)
    detector.class_names = ["bou\xe9e", "tent"]
    save_detector(detector, tmp_path / "weights.pt")
    (write_yolo(tmp_path / "dataset", [0]) / "data.yaml").write_text(f"names: {detector.class_names}", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "ascii", write_through=True))
    main(["evaluate", str(tmp_path / "weights.pt"), str(tmp_path / "dataset")])
    assert rb"3 bou\xe9e" in output.getvalue()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", "0"], "steps: Input should be greater than 0"),
        (["--backbone", "resnet19"], "no model named"),
        (["--start", __file__], "not a PyTorch weight file"),
        (["--start", "missing.pt"], "No such file"),
        (["--model", "boats"], 'no model named "boats"'),
    ],
)
def test_invalid_options_exit_with_a_message(scene_directory, tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        main(["train", str(scene_directory), "--out", str(tmp_path), *options])
