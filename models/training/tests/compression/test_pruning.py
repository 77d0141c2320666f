import pytest
import torch
from torch import nn

from scenes import CLASS_NAMES, RELEASED_WEIGHTS, create_recipe, create_sampler
from speck_training.compression import pruning
from speck_training.errors import InputError
from speck_training.networks.detector import SpeckDetector
from speck_training.networks.serialization import load_detector, save_detector
from speck_training.recipe import ArchitectureConfig
from speck_training.training.initialization import initialize_detector

PLAIN_SHAPE = {"stem": 8, "widths": [8, 8, 16, 16], "blocks": [0, 1, 1, 0], "pyramid": 8, "box_width": 8}
RESNET_SHAPE = {
    "backbone": "resnet18",
    "slim": 0.5,
    "front": [8],
    "channels": [8, 16, 16],
    "widths": [8],
    "blocks": [1],
}


@pytest.fixture
def initialize_from_recipe(scene_directory, tmp_path):
    def initialize_with_keys(**recipe_keys):
        recipe = create_recipe(scene_directory, **recipe_keys)
        return initialize_detector(recipe, CLASS_NAMES, create_sampler(recipe, tmp_path)).eval()

    return initialize_with_keys


@pytest.fixture
def images(scene_directory, tmp_path):
    return create_sampler(create_recipe(scene_directory, seed=1), tmp_path).sample_calibration_images(4, 128)


def duplicate_channels(source, shape):
    """Returns an equivalent detector of the wider `shape`, whose extra channels are duplicates."""
    target = SpeckDetector(ArchitectureConfig(**shape), CLASS_NAMES)
    state = target.state_dict()
    for key, value in source.state_dict().items():
        for axis, (source_size, target_size) in enumerate(zip(value.shape, state[key].shape, strict=True)):
            value = value.repeat_interleave(target_size // source_size, axis) * (
                source_size / target_size if axis == 1 else 1
            )
        state[key] = value
    target.load_state_dict(state)
    return target.eval()


@pytest.mark.parametrize("shape", [PLAIN_SHAPE, RESNET_SHAPE | {"pyramid": 8, "box_width": 8}])
def test_pruning_duplicate_channels_preserves_the_outputs(initialize_from_recipe, images, tmp_path, shape):
    original = initialize_from_recipe(shape=shape, pretrained=False)
    with torch.no_grad():
        for layer in original.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1
                layer.weight.fill_(1)
        original.network.train()(images)
    doubled_channels = {
        key: (2 * torch.tensor(shape[key])).tolist() for key in shape.keys() - {"backbone", "slim", "blocks"}
    }
    save_detector(duplicate_channels(original.eval(), shape | doubled_channels), tmp_path / "wide.pt")
    pruned = initialize_from_recipe(shape=shape, start=tmp_path / "wide.pt")
    assert pruned.architecture == original.architecture
    for actual, expected in zip(pruned.network(images), original.network(images), strict=True):
        assert (actual - expected).std() < 0.05 * expected.std()


def test_refitting_compensates_for_removed_correlated_channels(initialize_from_recipe, images, tmp_path, monkeypatch):
    # Noisy duplicates give a known redundancy. That of a trained network varies from one run to the next.
    original = load_detector(RELEASED_WEIGHTS)
    shape = original.architecture.model_dump()
    wide = duplicate_channels(original, shape | {key: 2 * shape[key] for key in ("pyramid", "box_width")})
    for kernel in (parameter.data for parameter in wide.parameters() if parameter.ndim == 4):
        kernel += 0.2 * kernel.std() * torch.randn_like(kernel)
    save_detector(wide, tmp_path / "wide.pt")

    def measure_pruning_error():
        pruned = initialize_from_recipe(start=tmp_path / "wide.pt", shape=shape)
        return (pruned.network(images)[0] - wide.network(images)[0]).square().mean()

    error_with_refit = measure_pruning_error()
    monkeypatch.setattr(pruning, "refit_layer", lambda *_: None)
    assert error_with_refit < 0.2 * measure_pruning_error()


@pytest.mark.parametrize("changed_keys", [{"pyramid": 16}, {"blocks": [0, 1, 0, 0]}, RESNET_SHAPE])
def test_shape_that_pruning_cannot_reach_is_rejected(initialize_from_recipe, tmp_path, changed_keys):
    save_detector(SpeckDetector(ArchitectureConfig(**PLAIN_SHAPE), CLASS_NAMES), tmp_path / "start.pt")
    with pytest.raises(InputError, match="at most as many channels"):
        initialize_from_recipe(shape=PLAIN_SHAPE | changed_keys, start=tmp_path / "start.pt")


@pytest.mark.parametrize(
    ("recipe_keys", "message"),
    [
        ({"shape": RESNET_SHAPE}, "cannot apply to a pretrained backbone"),
        ({"shape": RESNET_SHAPE | {"channels": [8, 16]}}, "4 values in total"),
        ({"shape": RESNET_SHAPE | {"backbone": "mobilenetv2_050"}, "pretrained": False}, "require a ResNet"),
    ],
)
def test_invalid_backbone_channels_are_rejected(initialize_from_recipe, recipe_keys, message):
    with pytest.raises(InputError, match=message):
        initialize_from_recipe(**recipe_keys)
