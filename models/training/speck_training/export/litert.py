"""Converts a Speck detector's float32 ONNX graph to an int8 LiteRT file.

The file's shapes are for an input of TEMPLATE_SIZE pixels a side. No constant depends on that size, so the app
scales the shapes of the input and the outputs, and LiteRT infers the others.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from speck_training.export.flatbuffer import FlatbufferBuilder, compute_weight_scales
from speck_training.export.graphs import INPUT_NAME
from speck_training.export.rewriting import get_attributes, get_initializers
from speck_training.networks.anchors import STRIDES

TEMPLATE_SIZE = STRIDES[-1]
RANGE_PERCENTILE = 90  # of the calibration images' extremes, so that an outlier does not set a scale
MAX_INT32_BIAS = 2**30


class UnsupportedGraphError(Exception):
    """The graph has a layer other than dense convolution, ReLU, addition and upsampling."""


def measure_ranges(model: onnx.ModelProto, inputs: Sequence[NDArray[Any]]) -> dict[str, tuple[float, float]]:
    """Returns the range of each activation by tensor name. Each range includes zero."""
    model = copy.deepcopy(model)
    names = [node.output[0] for node in model.graph.node if node.op_type in {"Conv", "Relu", "Add"}]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    extremes = [[(-each.min(), each.max()) for each in session.run(names, {INPUT_NAME: image})] for image in inputs]
    bounds = np.percentile(extremes, RANGE_PERCENTILE, axis=0).clip(0)
    return {name: (-low, max(high, 1e-6)) for name, (low, high) in zip(names, bounds.tolist(), strict=True)}


class DetectorConverter:
    def __init__(self, graph: onnx.GraphProto, ranges: dict[str, tuple[float, float]], pixel_mean: int) -> None:
        self.builder, self.ranges = FlatbufferBuilder(), ranges
        self.constants = get_initializers(graph)
        self.constants |= {
            node.output[0]: self.constants[node.input[0]] for node in graph.node if node.op_type == "Identity"
        }
        self.producers = {node.output[0]: node for node in graph.node}
        self.first_convolution = next(node for node in graph.node if node.op_type == "Conv")
        self.tensors_by_name: dict[str, int] = {}
        # With the pixels of one stride as channels, the first convolution fills the 16 lanes of a dot product.
        self.block_width: int = get_attributes(self.first_convolution)["strides"][0]
        shape = [1, TEMPLATE_SIZE, TEMPLATE_SIZE // self.block_width, 4 * self.block_width]
        self.image = self.builder.add_tensor(shape, "uint8", 1.0, pixel_mean)
        signed_image = self.builder.add_tensor(shape, "int8", 1.0, pixel_mean - 128)
        self.tensors_by_name[self.first_convolution.input[0]] = self.builder.add_operator(
            "QUANTIZE", [self.image], signed_image
        )

    def add_activation(self, name: str, shape: Sequence[int]) -> int:
        low, high = self.ranges[name]
        scale = (high - low) / 255
        return self.builder.add_tensor(shape, "int8", scale, round(-128 - low / scale))

    def convert_tensor(self, name: str) -> int:
        """Returns the int8 tensor for an ONNX tensor, after converting the nodes that it depends on."""
        if name not in self.tensors_by_name:
            node, activation = self.producers[name], schema.ActivationFunctionType.NONE
            if node.op_type == "Relu":
                node, activation = self.producers[node.input[0]], schema.ActivationFunctionType.RELU
            if node.op_type == "Conv" and get_attributes(node)["group"] == 1:
                tensor = self.convert_convolution(node, name, activation)
            elif node.op_type == "Add":
                inputs = [self.convert_tensor(each) for each in node.input]
                output = self.add_activation(name, self.builder.get_shape(inputs[0]))
                tensor = self.builder.add_operator("ADD", inputs, output, schema.AddOptionsT(activation))
            elif node.op_type == "Resize":
                tensor = self.convert_upsampling(node)
            else:
                raise UnsupportedGraphError(f"the {node.op_type} node {node.name} is not supported")
            self.tensors_by_name[name] = tensor
        return self.tensors_by_name[name]

    def get_parameters(self, node: onnx.NodeProto) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Returns a convolution's kernel as [output channel, y, x, input channel], and its bias."""
        return self.constants[node.input[1]].transpose(0, 2, 3, 1), self.constants[node.input[2]]

    def convert_convolution(self, node: onnx.NodeProto, output_name: str, activation: int) -> int:
        builder, source, attributes = self.builder, self.convert_tensor(node.input[0]), get_attributes(node)
        kernel, bias = self.get_parameters(node)
        (stride_y, stride_x), (top, left, _, _) = attributes["strides"], attributes["pads"]
        if node.name == self.first_convolution.name:
            block_count = math.ceil(left / stride_x)
            before = block_count * stride_x - left
            kernel = np.pad(kernel, [(0, 0), (0, 0), (before, -(before + kernel.shape[2]) % stride_x), (0, 0)])
            kernel, stride_x, left = kernel.reshape(*kernel.shape[:2], -1, 4 * stride_x), 1, block_count
        _, height, width, channel_count = builder.get_shape(source)
        padding = schema.Padding.SAME
        if stride_y > 1 and top > 0:  # SAME would pad the bottom and right edges instead
            padding = schema.Padding.VALID
            bottom, right = max(0, kernel.shape[1] - stride_y - top), max(0, kernel.shape[2] - stride_x - left)
            padded = builder.add_tensor_like(source, [1, top + height + bottom, left + width + right, channel_count])
            amounts = builder.add_constant([[0, 0], [top, bottom], [left, right], [0, 0]], "int32")
            source = builder.add_operator("PAD", [source, amounts], padded)
        input_scale = builder.get_scale(source)
        scales = np.maximum(compute_weight_scales(kernel), np.abs(bias) / input_scale / MAX_INT32_BIAS)
        parameters = [
            builder.add_constant(kernel, "int8", scales),
            builder.add_constant(bias, "int32", scales * input_scale),
        ]
        output = self.add_activation(output_name, [1, height // stride_y, width // stride_x, len(kernel)])
        options = schema.Conv2DOptionsT(padding, stride_x, stride_y, activation)
        return builder.add_operator("CONV_2D", [source, *parameters], output, options)

    def convert_upsampling(self, node: onnx.NodeProto) -> int:
        """Doubles the size. Unlike RESIZE_NEAREST_NEIGHBOR, this needs no output size, and XNNPACK runs it."""
        source = self.convert_tensor(node.input[0])
        _, height, width, channel_count = self.builder.get_shape(source)
        output = self.builder.add_tensor_like(source, [1, 2 * height, 2 * width, channel_count])
        copies = self.builder.add_concatenation([source] * 4, 3)
        return self.builder.add_operator("DEPTH_TO_SPACE", [copies], output, schema.DepthToSpaceOptionsT(2))

    def convert_output(self, output: onnx.ValueInfoProto) -> int:
        """Converts a head's last convolutions in float32, since they determine the precision of scores and boxes."""
        builder, levels = self.builder, []
        for name in self.producers[output.name].input:
            while (node := self.producers[name]).op_type != "Conv":
                name = node.input[0]
            source = self.convert_tensor(node.input[0])
            shape, (kernel, bias) = builder.get_shape(source), self.get_parameters(node)
            features = builder.add_operator("DEQUANTIZE", [source], builder.add_tensor(shape))
            predictions = builder.add_operator(
                "CONV_2D",
                [features, builder.add_constant(kernel), builder.add_constant(bias)],
                builder.add_tensor([*shape[:3], len(kernel)]),
                schema.Conv2DOptionsT(schema.Padding.VALID, 1, 1),
            )
            levels.append(builder.add_reshape(predictions, [1, -1, output.type.tensor_type.shape.dim[2].dim_value]))
        return builder.add_concatenation(levels, 1)


def convert_detector(model: onnx.ModelProto, calibration_inputs: Sequence[NDArray[Any]], pixel_mean: int) -> bytes:
    """`pixel_mean` is what the model subtracts from its uint8 input. Raises UnsupportedGraphError."""
    converter = DetectorConverter(model.graph, measure_ranges(model, calibration_inputs), pixel_mean)
    outputs = [converter.convert_output(output) for output in model.graph.output]
    return converter.builder.serialize(converter.image, outputs)
