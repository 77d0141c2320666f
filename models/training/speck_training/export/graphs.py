"""Converts networks to float32 and float16 ONNX graphs."""

import copy
import io
import warnings
from typing import Any

import onnx
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.networks.retinanet import CompactRetinaNet, NetworkOutputs

INPUT_NAME, OUTPUT_NAMES = "image", ["logits", "deltas"]


class RgbaInputWrapper(nn.Module):
    """Takes uint8 [1, y, x, RGBA]. The first convolution absorbs the input scale, and has zero weights for alpha."""

    def __init__(self, network: CompactRetinaNet) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()
        first_layer = next(layer for layer in self.network.modules() if isinstance(layer, nn.Conv2d))
        first_layer.weight = nn.Parameter(F.pad(first_layer.weight.detach() / network.pixel_std, (0, 0, 0, 0, 0, 1)))

    def forward(self, image: Tensor) -> NetworkOutputs:
        # WebGPU cannot transpose uint8, so the cast comes first.
        planes, mean = image.float().permute(0, 3, 1, 2), self.network.pixel_mean
        return self.network.forward_normalized(planes - mean if mean else planes)


class RawOutputWrapper(nn.Module):
    """A torchvision RetinaNet without input normalization and box decoding."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.backbone, self.head = copy.deepcopy(model.backbone).cpu(), copy.deepcopy(model.head).cpu()

    def forward(self, image: Tensor) -> NetworkOutputs:
        outputs = self.head(list(self.backbone(image).values()))
        return outputs["cls_logits"], outputs["bbox_regression"]


def trace_float32_model(module: nn.Module, example_input: Tensor, height_axis: int) -> onnx.ModelProto:
    """The height and the width of the input are dynamic."""
    dynamic_axes = {INPUT_NAME: {height_axis: "height", height_axis + 1: "width"}}
    dynamic_axes |= {name: {1: "anchors"} for name in OUTPUT_NAMES}
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # Tracing takes a tenth of the time of the dynamo exporter. The caller verifies the graph at another size.
        torch.onnx.export(
            module.eval(),
            (example_input,),
            buffer,
            input_names=[INPUT_NAME],
            output_names=OUTPUT_NAMES,
            dynamic_axes=dynamic_axes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for output, example_output in zip(model.graph.output, module(example_input), strict=True):
        batch_dimension, _, last_dimension = output.type.tensor_type.shape.dim
        batch_dimension.dim_value, last_dimension.dim_value = 1, example_output.shape[2]
    return model


def convert_to_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Returns a copy whose inputs and outputs keep their types."""
    input_casts = [node.name for node in model.graph.node if node.op_type == "Cast" and INPUT_NAME in node.input]
    with warnings.catch_warnings(action="ignore"):
        converted: onnx.ModelProto = convert_float_to_float16(
            copy.deepcopy(model), keep_io_types=True, node_block_list=input_casts
        )
    OnnxModel(converted).topological_sort()
    return converted
