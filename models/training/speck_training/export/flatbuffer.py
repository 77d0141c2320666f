"""Builds and runs LiteRT flatbuffers, with the schema and the interpreter of ai-edge-litert."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import ArrayLike, NDArray

SCHEMA_VERSION, FILE_IDENTIFIER = 3, b"TFL3"
MAX_INT8_WEIGHT = 127


def compute_weight_scales(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns a symmetric int8 scale for each index of the first axis."""
    scales: NDArray[np.float32] = np.abs(weights).reshape(len(weights), -1).max(1).clip(1e-6) / MAX_INT8_WEIGHT
    return scales


class FlatbufferBuilder:
    """Builds a model with one subgraph. A tensor is identified by its index."""

    def __init__(self) -> None:
        # The schema types every field as optional.
        self.graph: Any = schema.SubGraphT(tensors=[], operators=[])
        self.model: Any = schema.ModelT(
            SCHEMA_VERSION, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )
        self.operator_names: list[str] = []

    def add_tensor(
        self, shape: Sequence[int], dtype: str = "float32", scale: ArrayLike | None = None, zero_point: int = 0
    ) -> int:
        """`scale` is a scalar, or one value for each index of the first axis."""
        index = len(self.graph.tensors)
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.upper()), name=str(index))
        if scale is not None:
            scales = np.atleast_1d(scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[zero_point] * len(scales))
        self.graph.tensors.append(tensor)
        return index

    def add_constant(self, value: ArrayLike, dtype: str = "float32", scale: NDArray[np.float32] | None = None) -> int:
        """With a `scale`, `value` is quantized along its first axis."""
        array = np.asarray(value)
        if scale is not None:
            array = np.round(array.T / scale).T
        index = self.add_tensor(array.shape, dtype, scale)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(np.frombuffer(array.astype(dtype).tobytes(), np.uint8)))
        return index

    def get_shape(self, tensor: int) -> list[int]:
        return list(self.graph.tensors[tensor].shape)

    def get_scale(self, tensor: int) -> float:
        return float(self.graph.tensors[tensor].quantization.scale[0])

    def add_tensor_like(self, source: int, shape: Sequence[int]) -> int:
        """Adds a tensor with the type and the quantization of `source`."""
        tensor = self.graph.tensors[index := self.add_tensor(shape)]
        tensor.type, tensor.quantization = self.graph.tensors[source].type, self.graph.tensors[source].quantization
        return index

    def add_operator(self, name: str, inputs: Sequence[int], output: int, options: Any = None) -> int:
        """`name` is a member of BuiltinOperator, and `options` an instance of its options table. Returns `output`."""
        if name not in self.operator_names:
            code = getattr(schema.BuiltinOperator, name)
            self.operator_names.append(name)
            self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        operator = schema.OperatorT(self.operator_names.index(name), list(inputs), [output], builtinOptions=options)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.graph.operators.append(operator)
        return output

    def add_reshape(self, source: int, shape: Sequence[int]) -> int:
        """One dimension of `shape` may be -1."""
        output = self.add_tensor_like(source, np.empty(self.get_shape(source)).reshape(shape).shape)
        return self.add_operator("RESHAPE", [source, self.add_constant(shape, "int32")], output)

    def add_concatenation(self, sources: Sequence[int], axis: int) -> int:
        shape = self.get_shape(sources[0])
        shape[axis] = sum(self.get_shape(source)[axis] for source in sources)
        output = self.add_tensor_like(sources[0], shape)
        return self.add_operator("CONCATENATION", sources, output, schema.ConcatenationOptionsT(axis))

    def serialize(self, image: int, outputs: Sequence[int]) -> bytes:
        """Adds a second input, and a last output that is twice its value.

        LiteRT.js returns uninitialized outputs from a failed run, which the app detects by passing a nonce.
        """
        nonce = self.add_tensor([1])
        echo = self.add_operator("ADD", [nonce, nonce], self.add_tensor([1]), schema.AddOptionsT())
        self.graph.inputs, self.graph.outputs = [image, nonce], [*outputs, echo]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), FILE_IDENTIFIER)
        return bytes(builder.Output())


def run_flatbuffer(content: bytes, image: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """Returns the outputs for an image of [1, y, x, RGBA], without the nonce's."""
    interpreter = Interpreter(model_content=content)
    details = interpreter.get_input_details()[0]
    blocks = image.reshape(1, image.shape[1], -1, details["shape"][3])
    interpreter.resize_tensor_input(details["index"], blocks.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(details["index"], blocks)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()[:-1]]
