"""Builds the graph for WASM: int8, except for the layers that are faster or more accurate in float32."""

import copy
import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

from speck_training.export import winograd
from speck_training.export.graphs import INPUT_NAME, OUTPUT_NAMES
from speck_training.export.rewriting import get_initializers, remove_stale_entries

KERNEL_INPUT_INDEX, KERNEL_ZERO_POINT_INPUT_INDEX = 3, 5  # of QLinearConv

# The quantizer warns about the kernels that the Winograd rewrite has already quantized.
logging.root.addFilter(lambda record: "already quantized" not in record.getMessage())


class CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[NDArray[Any]]) -> None:
        self.feeds = ({INPUT_NAME: sample} for sample in inputs)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self.feeds, None)


def find_output_convolutions(graph: onnx.GraphProto) -> list[str]:
    producers = {output: node for node in graph.node for output in node.output}
    node_names, pending_tensors = [], list(OUTPUT_NAMES)
    while pending_tensors:
        node = producers[pending_tensors.pop()]
        if node.op_type == "Conv":
            node_names.append(node.name)
        else:
            pending_tensors += node.input if node.op_type == "Concat" else node.input[:1]
    return node_names


def find_downstream_additions(graph: onnx.GraphProto, node_names: set[str]) -> list[str]:
    """Returns the Add nodes that are in `node_names`, or between those nodes and the next convolution."""
    downstream_tensors, addition_names = set[str](), []
    for node in graph.node:
        if node.name in node_names or (node.op_type != "Conv" and downstream_tensors.intersection(node.input)):
            downstream_tensors.update(node.output)
            addition_names += [node.name] if node.op_type == "Add" else []
    return addition_names


def remove_input_quantization(graph: onnx.GraphProto) -> None:
    """Removes the cast, the mean subtraction and QuantizeLinear, whose composition is the identity on uint8."""
    consumers = {node.input[0]: node for node in graph.node}
    chain = [consumers[INPUT_NAME]]
    while chain[-1].op_type != "QuantizeLinear":
        chain.append(consumers[chain[-1].output[0]])
    cast, transpose, *remaining_nodes = chain
    transpose.input[0], transpose.output[0] = INPUT_NAME, remaining_nodes[-1].output[0]
    for node in (cast, *remaining_nodes):
        graph.node.remove(node)
    remove_stale_entries(graph)


def convert_kernels_to_uint8(model: onnx.ModelProto) -> onnx.ModelProto:
    """Returns an equivalent copy. With int8 kernels, native ONNX Runtime saturates on x86 without VNNI, unlike WASM."""
    model = copy.deepcopy(model)
    initializers = get_initializers(model.graph)
    for node in (node for node in model.graph.node if node.op_type == "QLinearConv"):
        for index in (KERNEL_INPUT_INDEX, KERNEL_ZERO_POINT_INPUT_INDEX):
            if (signed := initializers[node.input[index]]).dtype == np.int8:
                node.input[index] = name = f"{node.output[0]}/{index}"
                unsigned = (signed.astype(np.int16) + 128).astype(np.uint8)
                model.graph.initializer.append(onnx.numpy_helper.from_array(unsigned, name))
    remove_stale_entries(model.graph)
    return model


def quantize_model(
    model: onnx.ModelProto, calibration_inputs: list[NDArray[Any]], pixel_mean: int | None
) -> onnx.ModelProto:
    """`pixel_mean` is what the model subtracts from its uint8 input, or None if the input is float32."""
    with TemporaryDirectory() as directory:
        source_path, prepared_path, result_path = (
            Path(directory, f"{name}.onnx") for name in ("source", "prepared", "result")
        )
        onnx.save(model, source_path)
        quantization.quant_pre_process(source_path, prepared_path, skip_symbolic_shape=True)
        prepared = onnx.load(prepared_path)
        float_nodes = find_output_convolutions(prepared.graph)  # they determine the precision of scores and boxes
        input_sizes = winograd.select_convolutions(prepared, calibration_inputs[0].shape)
        float_nodes += find_downstream_additions(
            prepared.graph, winograd.rewrite_convolutions(prepared.graph, input_sizes)
        )
        onnx.save(prepared, prepared_path)
        first_input_name = next(node.input[0] for node in prepared.graph.node if node.op_type == "Conv")
        lossless_parameters = {"scale": np.array(1, np.float32), "zero_point": np.array(pixel_mean or 0, np.uint8)}
        quantization.quantize_static(
            prepared_path,
            result_path,
            CalibrationReader(calibration_inputs),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize", "MaxPool"],
            nodes_to_exclude=float_nodes,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={
                "CalibMovingAverage": True,
                "CalibMovingAverageConstant": 0.1,
                "TensorQuantOverrides": {} if pixel_mean is None else {first_input_name: [lossless_parameters]},
            },
        )
        quantized = onnx.load(result_path)
    if pixel_mean is not None:
        remove_input_quantization(quantized.graph)
    return quantized


def optimize_offline(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """Applies ONNX Runtime's graph optimizations, so that the app can skip them at startup.

    Returns None if they introduce new operator types, which WASM may not implement.
    """
    with TemporaryDirectory() as directory:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath, options.log_severity_level = str(Path(directory, "optimized.onnx")), 3
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=["NchwcTransformer"]
        )
        optimized = onnx.load(options.optimized_model_filepath)
    new_op_types = {node.op_type for node in optimized.graph.node} - {node.op_type for node in model.graph.node}
    return None if new_op_types else optimized
