from pathlib import Path

import pytest

from scenes import PROJECT_ROOT
from speck_training.errors import InputError
from speck_training.recipe import parse_recipe, read_recipe_fields, validate_fields
from speck_training.verifier.samples import VerifierRecipe

RELEASED_KEYS_RECIPE = """\
start = "weights/start.pt"
teacher = "weights/teacher.pt"
frozen = ["backbone"]
box_loss = "giou"
assigner = "iou"
steps = 5
minutes = 6
batch = 7
sides = [96, 64]
rate = 0.01
hold = 0.2
pastes = 3
captions = 0.4
seed = 9
pretrained = false
validation = { folder = "val" }
shape = { backbone = "resnet18", slim = 0.5, front = [8], channels = [8, 16, 24], widths = [32], blocks = [1] }

[[data]]
folder = "data/café"
share = 0.9
long_side = [100, 200]
rename = { dinghy = "café boat" }
unlabelled = ["crowd"]
covers = "all"
false_colours = 0.1
hard_light = 0.3

[card]
id = "boats"
best_for = "live"
object_pixels = [4, 40]
groups = { boat = { label = "Boats", confidence = 0.2 } }
classes = { "café boat" = { label = "Boat", group = "boat", metres = [2, 40] } }
"""


def load_recipe(directory, content):
    path = directory / "recipe.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return parse_recipe(read_recipe_fields(path))


def test_keys_of_the_first_release_set_their_fields(tmp_path):
    recipe = load_recipe(tmp_path, RELEASED_KEYS_RECIPE)
    (dataset,), (model,) = recipe.datasets, recipe.resolve_models().values()
    assert (model.initial_weights_path, model.learning_rate) == (tmp_path / "weights/start.pt", 0.01)
    assert (recipe.batch_size, recipe.image_sizes, recipe.decay_start, recipe.paste_count) == (7, [96, 64], 0.2, 3)
    assert (dataset.directory, dataset.long_side_ranges[0].bounds) == (Path("data/café"), (100, 200))
    assert (dataset.false_color_probability, dataset.hard_light_probability) == (0.1, 0.3)
    assert model.architecture.backbone_channels == (8, 16, 24)
    assert model.metadata.classes["café boat"].size_range_meters == (2, 40)


@pytest.mark.parametrize(
    "encode_text",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("café boat", "cafe\u0301\xa0boat "),
        lambda text: text.replace('"weights/start.pt"', r"'weights\start.pt'").replace("data/", r"data\\"),
    ],
    ids=["bom", "utf-16 with crlf", "cr", "decomposed names", "windows paths"],
)
def test_recipe_is_independent_of_how_it_was_saved(tmp_path, encode_text):
    assert load_recipe(tmp_path, encode_text(RELEASED_KEYS_RECIPE)) == load_recipe(tmp_path, RELEASED_KEYS_RECIPE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RELEASED_KEYS_RECIPE.encode("cp1252"), "not UTF-8"),
        ('[[data]]\nfolder = "data\\new"', "backslash"),
        ("start = \u201ca.pt\u201d", "curly quotes"),
        ("rate = 0,01", "line 1"),
        ("rate = inf", "rate: Input should be a finite number"),
        ("learning_rate = 0.01", "learning_rate: Extra inputs"),
        ('extends = "recipe.toml"', "cycle"),
        ("start = 3", '"start" must be a path'),
        ('[[data]]\nfolder = ""', "data.0.folder.*must not be empty"),
        ("card = 3", '"card" must be a table'),
        ('[[data]]\nfolder = "a"\ninversion = 0.6\nfalse_colours = 0.6', "sum must be at most 1"),
        ('preserve = true\n[[data]]\nfolder = "a"', "requires a teacher"),
        ('teacher = "a.pt"\nonline_teacher = true\n[[data]]\nfolder = "a"', "mutually exclusive"),
    ],
)
def test_invalid_recipe_error_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path, content)


def test_models_inherit_top_level_keys(tmp_path):
    models = "\n[models]\nfirst = {}\nsecond = { rate = 0.5, start = 'other.pt', card = { best_for = 'photos' } }"
    first, second = load_recipe(tmp_path, RELEASED_KEYS_RECIPE + models).resolve_models().values()
    assert [(model.metadata.id, model.metadata.best_for, model.learning_rate) for model in (first, second)] == [
        ("first", "live", 0.01),
        ("second", "photos", 0.5),
    ]
    assert (second.initial_weights_path, second.box_loss) == (tmp_path / "other.pt", "giou")
    assert list(second.metadata.classes) == ["café boat"]


def test_bundled_recipes_are_valid():
    fields = {path.stem: read_recipe_fields(path) for path in (PROJECT_ROOT / "models/training/recipes").glob("*.toml")}
    verifier_fields = {key: value for key, value in fields.pop("verifier").items() if key != "card"}
    assert validate_fields(VerifierRecipe, verifier_fields).class_names == ["pedestrian", "people"]
    recipes = [parse_recipe(recipe_fields) for recipe_fields in fields.values()]
    assert {len(model.metadata.classes) for recipe in recipes for model in recipe.resolve_models().values()} == {10}
