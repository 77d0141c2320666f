import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from speck_training.export import winograd
from speck_training.export.exporter import create_onnx_runner
from speck_training.export.graphs import trace_float32_model
from speck_training.export.quantization import convert_kernels_to_uint8, quantize_model
from speck_training.export.rewriting import get_initializers

INPUT_SHAPE = (1, 3, 64, 96)


class BranchedNetwork(nn.Module):
    """Applies `branches` to one feature map of the given stride."""

    def __init__(self, *branches, stride=1):
        super().__init__()
        self.stem, self.branches = nn.Conv2d(3, 64, 1, stride), nn.ModuleList(branches)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):  # weights that are exactly representable in int8
                layer.weight.data = torch.randint(-126, 127, layer.weight.shape) / 4096
                layer.weight.data[:, 0, 0, 0] = 127 / 4096

    def forward(self, image):
        features = self.stem(image)
        outputs = [branch(features).flatten(2).transpose(1, 2) for branch in self.branches]
        return outputs[0], outputs[-1]


def create_conv(out_channels=64, **options):
    return nn.Conv2d(64, out_channels, **{"kernel_size": 3, "padding": 1} | options)


def trace_network(network):
    return trace_float32_model(network, torch.zeros(INPUT_SHAPE), height_axis=2)


def select_input_sizes(network):
    return list(winograd.select_convolutions(trace_network(network), INPUT_SHAPE).values())


def count_nodes(model, op_type):
    return sum(node.op_type == op_type for node in model.graph.node)


@pytest.fixture(scope="module")
def network_and_runner():
    torch.manual_seed(0)
    deep_branch = nn.Sequential(create_conv(), nn.ReLU(), create_conv(stride=2), create_conv())
    network = BranchedNetwork(create_conv(72, bias=False), deep_branch)
    model = trace_network(network)
    winograd.rewrite_convolutions(model.graph, winograd.select_convolutions(model, INPUT_SHAPE))
    onnx.checker.check_model(model)
    assert count_nodes(model, "Conv") == 2
    return network, create_onnx_runner(model)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(height=st.integers(1, 40), width=st.integers(1, 40))
def test_rewritten_graph_matches_pytorch_at_any_size(network_and_runner, height, width):
    network, run_session = network_and_runner
    image = torch.randn(1, 3, height, width)
    torch.testing.assert_close(run_session(image), network(image), rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{"out_channels": 32}, {"stride": 2}, {"groups": 2}, {"padding": 0}, {"dilation": 2}, {"kernel_size": 1}]
)
def test_narrow_and_unsupported_convolutions_are_not_selected(options):
    assert select_input_sizes(BranchedNetwork(create_conv(**options))) == []


def test_narrow_convolutions_with_a_shared_input_are_selected():
    assert len(select_input_sizes(BranchedNetwork(create_conv(32), create_conv(32)))) == 2


@pytest.mark.parametrize(("stride", "expected_sizes"), [(16, [(4, 6)]), (32, [])])
def test_convolutions_beyond_stride_16_are_not_selected(stride, expected_sizes):
    assert select_input_sizes(BranchedNetwork(create_conv(), stride=stride)) == expected_sizes


def test_quantized_model_with_shared_heads_matches_pytorch():
    head, image = nn.Sequential(create_conv(), create_conv()), torch.randn(INPUT_SHAPE)
    network = BranchedNetwork(head, nn.Sequential(nn.MaxPool2d(2), head), stride=16)
    model = quantize_model(trace_network(network), [image.numpy()], None)
    assert count_nodes(model, "Pad") == 2
    torch.testing.assert_close(create_onnx_runner(model)(image), network(image), rtol=0, atol=0.02)


def test_uint8_kernels_equal_int8_kernels_relative_to_their_zero_points():
    network = BranchedNetwork(nn.Sequential(create_conv(stride=2), create_conv(stride=2)))
    model = quantize_model(trace_network(network), [torch.randn(INPUT_SHAPE).numpy()], None)

    def get_centered_kernel(model):
        node, initializers = (
            next(node for node in model.graph.node if node.op_type == "QLinearConv"),
            get_initializers(model.graph),
        )
        kernel, zero_points = initializers[node.input[3]], initializers[node.input[5]]
        return kernel.dtype, (kernel.astype(int) - zero_points[:, None, None, None]).tolist()

    original_dtype, expected = get_centered_kernel(model)
    assert original_dtype == "int8"
    assert get_centered_kernel(convert_kernels_to_uint8(model)) == ("uint8", expected)
