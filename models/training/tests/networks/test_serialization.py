import json

import onnx
import pytest
import torch
from torchvision.transforms.functional import pil_to_tensor

from scenes import FIXTURE_DIRECTORY, PROJECT_ROOT, RELEASED_WEIGHTS, draw_scene
from speck_training.export.exporter import MAX_RMS_ERRORS, convert_to_rgba, create_onnx_runner
from speck_training.networks.serialization import load_detector, read_torch_file, save_detector


@pytest.mark.parametrize("file_name", ["weights.pt", "checkpoint.pt"])
@torch.no_grad()
def test_file_of_the_first_release_gives_the_same_outputs(file_name):
    """outputs.json has the logits and deltas of every 200th anchor, as release 0.1.0 computed them."""
    expected = torch.tensor(json.loads((FIXTURE_DIRECTORY / "outputs.json").read_text())[file_name])
    outputs = load_detector(FIXTURE_DIRECTORY / file_name).network(pil_to_tensor(draw_scene(50)[0])[None])
    torch.testing.assert_close(torch.cat(outputs, -1)[0, ::200], expected, rtol=0, atol=1e-4)


def test_saved_file_has_the_format_of_the_first_release(tmp_path):
    save_detector(load_detector(RELEASED_WEIGHTS), tmp_path / "weights.pt")
    actual, expected = read_torch_file(tmp_path / "weights.pt"), read_torch_file(RELEASED_WEIGHTS)
    torch.testing.assert_close(actual.pop("weights"), expected.pop("weights"), rtol=0, atol=0)
    assert actual == expected


@torch.no_grad()
def test_bundled_weights_load_and_match_their_manifests():
    weight_paths = list(PROJECT_ROOT.glob("models/*/weights.pt"))
    assert weight_paths
    images = pil_to_tensor(draw_scene(0)[0])[None]
    for path in weight_paths:
        detector, manifest = load_detector(path), json.loads(path.with_name("manifest.json").read_text())
        assert detector.class_names == [entry["name"] for entry in manifest["classes"]]
        run_session = create_onnx_runner(onnx.load(path.with_name(manifest["files"]["float32"]["path"])))
        for actual, expected in zip(run_session(convert_to_rgba(images)), detector.network(images), strict=True):
            # weights.pt has float16 kernels.
            assert (actual - expected).square().mean().sqrt() < MAX_RMS_ERRORS["float16"]
