"""Rewrites 3 x 3 convolutions as Winograd's F(6, 3), using standard ONNX operators.

This needs a fifth of the multiplications, but in float32, which in WASM has half the throughput of int8.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed

from speck_training.export.rewriting import GraphBuilder, get_attributes

TILE_SIZE, PATCH_SIZE = 6, 8  # the sides of an output tile and of its input patch
INTERPOLATION_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
SUPPORTED_ATTRIBUTES = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [1, 1], "dilations": [1, 1], "group": 1}
NCHW_TO_NHWC, NHWC_TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]  # ONNX Runtime cancels adjacent pairs
MIN_PRODUCTS_PER_CHANNEL = 30  # with fewer, the transforms cost more than the multiplications that they save
MAX_STRIDE = 16  # a smaller feature map has too few tiles to amortize the kernel transform

type FeatureSize = tuple[int, ...]  # (height, width)


def create_evaluation_matrix(coefficient_count: int) -> NDArray[Any]:
    """Maps a polynomial's coefficients to its values at INTERPOLATION_POINTS and at infinity."""
    return np.vstack(
        [np.vander(INTERPOLATION_POINTS, coefficient_count, increasing=True), np.eye(coefficient_count)[-1]]
    )


INPUT_TRANSFORM = np.linalg.inv(create_evaluation_matrix(PATCH_SIZE)).T.astype(np.float32)
KERNEL_TRANSFORM = np.kron(create_evaluation_matrix(3), create_evaluation_matrix(3)).astype(np.float32)
OUTPUT_TRANSFORM = create_evaluation_matrix(TILE_SIZE).T.astype(np.float32)


def is_supported_convolution(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and all(
        get_attributes(node).get(name) == value for name, value in SUPPORTED_ATTRIBUTES.items()
    )


def infer_feature_sizes(model: onnx.ModelProto, input_shape: Sequence[int]) -> dict[str, FeatureSize]:
    """Returns the size of each feature map by tensor name, for an input of `input_shape`."""
    fixed_model = copy.deepcopy(model)
    del fixed_model.graph.value_info[:]
    make_input_shape_fixed(fixed_model.graph, fixed_model.graph.input[0].name, list(input_shape))
    value_infos = onnx.shape_inference.infer_shapes(fixed_model, data_prop=True).graph.value_info
    sizes = {info.name: tuple(dim.dim_value for dim in info.type.tensor_type.shape.dim[2:]) for info in value_infos}
    return {name: size for name, size in sizes.items() if len(size) == 2 and all(size)}


def select_convolutions(model: onnx.ModelProto, input_shape: Sequence[int]) -> dict[str, FeatureSize]:
    """Returns the input size of each convolution that the rewrite makes faster, by node name."""
    sizes = infer_feature_sizes(model, input_shape)
    kernel_shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    selected, convolutions = {}, list(filter(is_supported_convolution, model.graph.node))
    for node in convolutions:
        size, in_channels = sizes.get(node.input[0]), kernel_shapes[node.input[1]][1]
        # Convolutions with the same input share its transform.
        out_channels = sum(
            kernel_shapes[other.input[1]][0] for other in convolutions if other.input[0] == node.input[0]
        )
        has_enough_channels = in_channels * out_channels >= MIN_PRODUCTS_PER_CHANNEL * (in_channels + out_channels)
        if has_enough_channels and size and max(size) * MAX_STRIDE >= max(input_shape):
            selected[node.name] = size
    return selected


def build_kernel_transform(builder: GraphBuilder, kernel: NDArray[Any]) -> str:
    """Returns [tap, in channel, out channel], recomputed on each run because DequantizeLinear is not constant-folded.

    Folding would save a few percent on a large tile, but cost 130 MB and 0.3 s of startup per worker.
    """
    add_node, (out_channels, in_channels) = builder.add_node, kernel.shape[:2]
    scales = np.maximum(np.abs(kernel).max((1, 2, 3)), 1e-12) / 127
    quantized = (kernel.transpose(2, 3, 1, 0) / scales + 128).round().astype(np.uint8)
    dequantized = add_node("DequantizeLinear", quantized, scales, np.full(out_channels, 128, np.uint8), axis=3)
    transformed = add_node("MatMul", KERNEL_TRANSFORM, add_node("Reshape", dequantized, [9, -1]))
    return add_node("Reshape", transformed, [-1, in_channels, out_channels])


def build_separable_transform(builder: GraphBuilder, matrix: NDArray[Any], patches: str) -> str:
    """Applies `matrix` to the first two axes of `patches`, which are the row and the column within a patch."""
    transformed_rows = builder.add_node("MatMul", matrix, builder.add_node("Reshape", patches, [PATCH_SIZE, -1]))
    return builder.add_node(
        "MatMul", matrix, builder.add_node("Reshape", transformed_rows, [len(matrix), PATCH_SIZE, -1])
    )


def build_convolution(builder: GraphBuilder, node: onnx.NodeProto, size_reference: str) -> str:
    """`size_reference` is a tensor with the input's size. Convolutions with the same one share their index tensors."""
    add_node, kernel = builder.add_node, builder.initializers[node.input[1]]
    out_channels, in_channels = kernel.shape[:2]
    height, width = (add_node("Gather", add_node("Shape", size_reference), axis) for axis in (2, 3))
    tile_rows, tile_columns = (
        add_node("Div", add_node("Add", length, TILE_SIZE - 1), TILE_SIZE) for length in (height, width)
    )

    def build_input_indices(tile_count: str, length: str) -> str:
        """Returns [tap, tile] indices into one axis of the padded input, clamped to its trailing zero padding."""
        tile_starts = add_node("Mul", add_node("Range", 0, tile_count, 1), TILE_SIZE)
        return add_node("Min", add_node("Add", tile_starts, np.arange(PATCH_SIZE)[:, None]), add_node("Add", length, 1))

    row_offsets = add_node("Mul", build_input_indices(tile_rows, height), add_node("Add", width, 2))
    row_offsets = add_node("Reshape", row_offsets, [PATCH_SIZE, 1, -1, 1])
    column_offsets = add_node("Reshape", build_input_indices(tile_columns, width), [PATCH_SIZE, 1, -1])
    padded = add_node("Pad", add_node("Transpose", node.input[0], perm=NCHW_TO_NHWC), [0, 1, 1, 0] * 2)
    patches = add_node(
        "Gather", add_node("Reshape", padded, [-1, in_channels]), add_node("Add", row_offsets, column_offsets)
    )

    taps = add_node(
        "Reshape", build_separable_transform(builder, INPUT_TRANSFORM, patches), [PATCH_SIZE**2, -1, in_channels]
    )
    products = add_node("MatMul", taps, build_kernel_transform(builder, kernel))
    tiles = build_separable_transform(builder, OUTPUT_TRANSFORM, products)

    def build_output_indices(length: str, pixel_stride: str, tile_stride: str | int) -> str:
        positions = add_node("Range", 0, length, 1)
        pixel_indices, tile_indices = add_node("Mod", positions, TILE_SIZE), add_node("Div", positions, TILE_SIZE)
        return add_node("Add", add_node("Mul", pixel_indices, pixel_stride), add_node("Mul", tile_indices, tile_stride))

    tile_count = add_node("Mul", tile_rows, tile_columns)
    row_offsets = build_output_indices(height, add_node("Mul", tile_count, TILE_SIZE), tile_columns)
    row_offsets, flat_tiles = (
        add_node("Reshape", row_offsets, [1, -1, 1]),
        add_node("Reshape", tiles, [-1, out_channels]),
    )
    output = add_node("Gather", flat_tiles, add_node("Add", row_offsets, build_output_indices(width, tile_count, 1)))
    for bias in node.input[2:]:
        output = add_node("Add", output, bias)
    return add_node("Transpose", output, perm=NHWC_TO_NCHW)


def rewrite_convolutions(graph: onnx.GraphProto, input_sizes: dict[str, FeatureSize]) -> set[str]:
    """Rewrites the nodes that `select_convolutions` returned. Returns the names of the added nodes and constants."""
    builder, size_references = GraphBuilder(graph), dict[FeatureSize, str]()

    def build_replacement(node: onnx.NodeProto) -> str | None:
        size = input_sizes.get(node.name)
        return build_convolution(builder, node, size_references.setdefault(size, node.input[0])) if size else None

    builder.replace_nodes(build_replacement)
    return set(builder.names_by_key.values())
