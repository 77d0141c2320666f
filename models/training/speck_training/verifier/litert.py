"""Converts a verifier to a LiteRT file. As in its ONNX file, only the transformer's linear layers are int8."""

import math
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.export.flatbuffer import FlatbufferBuilder, compute_weight_scales
from speck_training.verifier.network import CENTER_PATCHES, Verifier
from speck_training.verifier.samples import CROP_SIZE

type Operand = int | float | Tensor  # an int is a tensor's index, and the others are constants


class TransformerBuilder(FlatbufferBuilder):
    def add_elementwise(self, name: str, *operands: Operand) -> int:
        inputs = [each if isinstance(each, int) else self.add_constant(np.atleast_1d(each)) for each in operands]
        output = self.add_tensor(np.broadcast_shapes(*(self.get_shape(each) for each in inputs)))
        options_class = getattr(schema, f"{name.title()}OptionsT", None)
        return self.add_operator(name, inputs, output, options_class and options_class())

    def add_transpose(self, source: int, axes: list[int]) -> int:
        output = self.add_tensor([self.get_shape(source)[axis] for axis in axes])
        return self.add_operator("TRANSPOSE", [source, self.add_constant(axes, "int32")], output)

    def add_matmul(self, left: int, right: int, transposes_right: bool = False) -> int:
        output = self.add_tensor([*self.get_shape(left)[:-1], self.get_shape(right)[-2 if transposes_right else -1]])
        options = schema.BatchMatMulOptionsT(adjY=transposes_right)
        return self.add_operator("BATCH_MATMUL", [left, right], output, options)

    def add_linear(self, source: int, weight: Tensor, bias: Tensor, is_int8: bool = True) -> int:
        """With int8 weights, LiteRT quantizes each row of the input at run time."""
        kernel = weight.numpy()
        constant = (
            self.add_constant(kernel, "int8", compute_weight_scales(kernel)) if is_int8 else self.add_constant(kernel)
        )
        output = self.add_tensor([*self.get_shape(source)[:-1], len(kernel)])
        options = schema.FullyConnectedOptionsT(keepNumDims=True, asymmetricQuantizeInputs=is_int8)
        return self.add_operator(
            "FULLY_CONNECTED", [source, constant, self.add_constant(bias.numpy())], output, options
        )

    def add_row_mean(self, source: int) -> int:
        shape = self.get_shape(source)
        inputs = [source, self.add_constant([len(shape) - 1], "int32")]
        return self.add_operator("MEAN", inputs, self.add_tensor([*shape[:-1], 1]), schema.ReducerOptionsT(True))

    def add_rms_norm(self, source: int, epsilon: float) -> int:
        mean_square = self.add_row_mean(self.add_elementwise("MUL", source, source))
        factor = self.add_elementwise("RSQRT", self.add_elementwise("ADD", mean_square, epsilon))
        return self.add_elementwise("MUL", source, factor)

    def add_layer_norm(self, source: int, norm: nn.LayerNorm) -> int:
        normalized = self.add_rms_norm(self.add_elementwise("SUB", source, self.add_row_mean(source)), norm.eps)
        return self.add_elementwise("ADD", self.add_elementwise("MUL", normalized, norm.weight), norm.bias)

    def add_attention(self, source: int, attention: Any) -> int:
        _, token_count, width = self.get_shape(source)
        query, key, value = (
            self.add_transpose(
                self.add_reshape(
                    self.add_linear(source, factor * weight, factor * bias), [1, token_count, attention.num_heads, -1]
                ),
                [0, 2, 1, 3],
            )
            for factor, weight, bias in zip(
                (attention.scale, 1, 1), attention.qkv.weight.chunk(3), attention.qkv.bias.chunk(3), strict=True
            )
        )
        scores = self.add_matmul(query, key, transposes_right=True)
        weights = self.add_operator(
            "SOFTMAX", [scores], self.add_tensor(self.get_shape(scores)), schema.SoftmaxOptionsT(1)
        )
        return self.add_reshape(self.add_transpose(self.add_matmul(weights, value), [0, 2, 1, 3]), [1, -1, width])

    def add_residual(self, tokens: int, branch: int, linear: nn.Linear, layer_scale: Tensor) -> int:
        update = self.add_linear(branch, linear.weight, linear.bias)
        return self.add_elementwise("ADD", tokens, self.add_elementwise("MUL", update, layer_scale))

    def add_block(self, tokens: int, block: Any) -> int:
        attended = self.add_attention(self.add_layer_norm(tokens, block.norm1), block.attn)
        tokens = self.add_residual(tokens, attended, block.attn.proj, block.ls1.gamma)
        hidden = self.add_linear(self.add_layer_norm(tokens, block.norm2), block.mlp.fc1.weight, block.mlp.fc1.bias)
        return self.add_residual(tokens, self.add_elementwise("GELU", hidden), block.mlp.fc2, block.ls2.gamma)


@torch.no_grad()
def convert_verifier(verifier: Verifier) -> bytes:
    """The input is one uint8 [1, y, x, RGBA] crop, and the outputs are the logit and the embedding."""
    builder, extractor, backbone = TransformerBuilder(), verifier.extractor, verifier.extractor.backbone
    patches, (side, _), width = backbone.patch_embed.proj, backbone.patch_embed.grid_size, backbone.embed_dim
    crop = builder.add_tensor([1, CROP_SIZE, CROP_SIZE, 4], "uint8", 1.0)
    pixels = builder.add_operator("DEQUANTIZE", [crop], builder.add_tensor(builder.get_shape(crop)))
    # The patch embedding absorbs the normalization, and has zero weights for alpha.
    kernel = patches.weight.permute(0, 2, 3, 1) / extractor.std
    bias = patches.bias - (kernel * extractor.mean).sum((1, 2, 3))
    grid = builder.add_operator(
        "CONV_2D",
        [pixels, builder.add_constant(F.pad(kernel, (0, 1)).numpy()), builder.add_constant(bias.numpy())],
        builder.add_tensor([1, side, side, width]),
        schema.Conv2DOptionsT(schema.Padding.VALID, *patches.stride),
    )
    class_token = builder.add_constant(backbone.cls_token.numpy())
    tokens = builder.add_concatenation([class_token, builder.add_reshape(grid, [1, -1, width])], 1)
    tokens = builder.add_elementwise("ADD", tokens, backbone.pos_embed)
    for block in backbone.blocks:
        tokens = builder.add_block(tokens, block)

    is_central = torch.zeros(side, side)
    is_central[CENTER_PATCHES, CENTER_PATCHES] = 1
    pooling = torch.block_diag(torch.ones(1), is_central.flatten() / is_central.sum())[None]
    pooled = builder.add_matmul(builder.add_constant(pooling.numpy()), builder.add_layer_norm(tokens, backbone.norm))
    features = builder.add_elementwise("SUB", builder.add_reshape(pooled, [1, -1]), verifier.mean)
    features = builder.add_elementwise("MUL", features, 1 / verifier.std)
    logit = builder.add_linear(features, verifier.probe[None, :-1], verifier.probe[-1:], is_int8=False)
    size = verifier.projection.shape[1]
    projected = builder.add_linear(features, verifier.projection.T, torch.zeros(size), is_int8=False)
    embedding = builder.add_elementwise("MUL", builder.add_rms_norm(projected, 1e-12), 1 / math.sqrt(size))
    return builder.serialize(crop, [logit, embedding])
