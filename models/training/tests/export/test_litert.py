import pytest
import torch

from scenes import RELEASED_WEIGHTS, draw_scene
from speck_training.export import exporter, litert
from speck_training.export.graphs import trace_float32_model
from speck_training.networks.retinanet import CompactRetinaNet
from speck_training.networks.serialization import load_detector
from speck_training.recipe import ArchitectureConfig


def render_scene(seed, height, width):
    image = draw_scene(seed)[0].resize((width, height))
    return torch.tensor(list(image.tobytes()), dtype=torch.uint8).reshape(1, height, width, 3).permute(0, 3, 1, 2)


def convert_network(network):
    source = exporter.prepare_speck_network(network)
    inputs = [source.convert_input(render_scene(seed, 128, 128)) for seed in range(4)]
    model = trace_float32_model(source.module, inputs[0], 1)
    return source, litert.convert_detector(model, [each.numpy() for each in inputs], source.pixel_mean)


@torch.no_grad()
def test_one_file_matches_pytorch_at_any_input_size():
    source, content = convert_network(load_detector(RELEASED_WEIGHTS).network)
    for height, width in [(64, 160), (192, 96)]:
        assert exporter.measure_rms_error(content, source, render_scene(9, height, width)) < 0.15


def test_backbone_with_other_layers_is_refused():
    config = ArchitectureConfig.model_validate({"backbone": "resnet18", "widths": [32], "blocks": [1]})
    with pytest.raises(litert.UnsupportedGraphError, match="MaxPool"):
        convert_network(CompactRetinaNet(config, 2))
