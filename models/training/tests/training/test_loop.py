import itertools
import json
import shutil
import subprocess
import sys
import time

import pytest
import torch

from scenes import CLASS_NAMES, FIXTURE_DIRECTORY, TINY_SHAPE, create_recipe, run_training
from speck_training import pipeline
from speck_training.cli import main
from speck_training.errors import InputError
from speck_training.networks.detector import SpeckDetector
from speck_training.networks.serialization import load_detector, read_torch_file, save_detector, write_torch_file
from speck_training.recipe import ArchitectureConfig


@pytest.fixture
def train_tiny_model(scene_directory, tmp_path):
    return lambda **keys: run_training(create_recipe(scene_directory, **{"shape": TINY_SHAPE} | keys), tmp_path)


def test_killed_and_resumed_run_equals_an_uninterrupted_run(scene_directory, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(pipeline, "evaluate_and_export", lambda *_: None)
    recipe_path, shape = tmp_path / "recipe.toml", "\n".join(f"{key} = {value}" for key, value in TINY_SHAPE.items())
    recipe_path.write_text(
        "steps = 30\nbatch = 4\nsides = [64, 96]\npastes = 1\ncaptions = 0.3\nonline_teacher = true\n"
        f"[[data]]\nfolder = '{scene_directory}'\n[models]\na = {{}}\nb = {{ rate = 0.004 }}\n[shape]\n{shape}"
    )
    arguments = ["train", str(recipe_path), "--threads", "1", "--device", "cpu", "--save-seconds", "0", "--out"]
    resumed, uninterrupted = tmp_path / "resumed", tmp_path / "uninterrupted"
    with subprocess.Popen(
        [sys.executable, "-m", "speck_training", *arguments, resumed], stdout=subprocess.PIPE
    ) as child:
        assert any(b"step 9 " in line for line in child.stdout)
        child.kill()
    step = read_torch_file(resumed / "checkpoint.pt")["progress"]["step"]
    assert 9 <= step < 30
    main([*arguments, str(resumed)])
    assert f"Resuming at step {step}." in capsys.readouterr().out
    main([*arguments, str(uninterrupted)])
    checkpoints = (read_torch_file(directory / "checkpoint.pt") for directory in (resumed, uninterrupted))
    states = ([checkpoint["weights"], checkpoint["other_models"][0]["weights"]] for checkpoint in checkpoints)
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_run_stops_at_its_time_limit(train_tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count(0, 10).__next__)
    train_tiny_model(minutes=1)
    log = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert [(entry["step"], list(entry["losses"])) for entry in log] == [
        (step, ["class", "box"]) for step in range(1, 7)
    ]


def test_checkpoint_with_other_settings_is_not_overwritten(train_tiny_model, tmp_path):
    train_tiny_model(steps=1)
    expected = (tmp_path / "checkpoint.pt").read_bytes()
    with pytest.raises(InputError, match="differs in: box_loss"):
        train_tiny_model(steps=2, box_loss="giou")
    assert (tmp_path / "checkpoint.pt").read_bytes() == expected


def test_checkpoint_that_lacks_a_newer_setting_is_resumed(train_tiny_model, tmp_path, capsys):
    train_tiny_model(steps=1)
    checkpoint = read_torch_file(tmp_path / "checkpoint.pt")
    del checkpoint["settings"]["data"][0]["hard_light"]
    write_torch_file(checkpoint, tmp_path / "checkpoint.pt")
    train_tiny_model(steps=2)
    assert "Resuming at step 1." in capsys.readouterr().out


def test_checkpoint_of_the_first_release_is_usable_only_as_initial_weights(train_tiny_model, tmp_path):
    shutil.copy(FIXTURE_DIRECTORY / "checkpoint.pt", tmp_path)
    with pytest.raises(InputError, match="Pass it as --start"):
        train_tiny_model(steps=1)
    path = (tmp_path / "checkpoint.pt").rename(tmp_path / "released.pt")
    (detector,) = train_tiny_model(steps=1, shape=None, start=path, rate=1e-9).values()
    torch.testing.assert_close(list(detector.parameters()), list(load_detector(path).parameters()))


def test_non_finite_loss_stops_the_run_before_a_checkpoint(train_tiny_model, tmp_path):
    detector = SpeckDetector(ArchitectureConfig(**TINY_SHAPE), CLASS_NAMES)
    detector.network.boxes.predict.bias.data.fill_(torch.nan)
    save_detector(detector, tmp_path / "start.pt")
    with pytest.raises(InputError, match="not finite at step 1"):
        train_tiny_model(steps=2, start=tmp_path / "start.pt")
    assert not (tmp_path / "checkpoint.pt").exists()


def test_frozen_modules_do_not_change(train_tiny_model, tmp_path):
    shape = {"backbone": "resnet18", "slim": 0.25, "widths": [16], "blocks": [0], "pyramid": 16}
    save_detector(SpeckDetector(ArchitectureConfig(**shape), CLASS_NAMES), tmp_path / "start.pt")
    (detector,) = train_tiny_model(
        shape=shape, start=tmp_path / "start.pt", steps=2, frozen=["backbone.layer1"]
    ).values()
    initial, trained = load_detector(tmp_path / "start.pt").state_dict(), detector.state_dict()
    changed_modules = {
        key.split(".")[2] for key in initial if "backbone" in key and not initial[key].equal(trained[key])
    }
    assert changed_modules == {"conv1", "bn1", "layer2", "layer3"}
