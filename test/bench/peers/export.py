"""Exports the peers for `npm run bench -- peers`, with Ultralytics' own exporter: `export.py OUTPUT_DIRECTORY`.

Needs `pip install ultralytics onnx onnxruntime onnxslim litert-torch ai-edge-quantizer`.
Ultralytics is AGPL, so its files are written outside the project. Untrained networks take as long as trained ones.
"""

import os
import sys
from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from PIL import Image
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

# (height, width) of a 16:9 photo after Ultralytics' padding.
INPUT_SIZE = (384, 640)
PEERS = ["yolo26n", "yolo11s"]
CLASS_COUNT = 10
QUANTIZED_OPERATORS = ["Conv", "Sigmoid", "Mul", "Add", "Concat", "Split", "MaxPool", "Resize"]


class NoiseDataReader(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.feeds = iter([{"images": np.random.rand(1, 3, *INPUT_SIZE).astype(np.float32)}])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def write_noise_dataset() -> Path:
    """Returns the path of a dataset's description, which Ultralytics needs for calibration."""
    Path("noise/images").mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.randint(0, 256, (*INPUT_SIZE, 3), np.uint8)).save("noise/images/noise.jpg")
    path = Path("noise/noise.yaml").resolve()
    path.write_text(f"path: {path.parent}\ntrain: images\nval: images\nnc: {CLASS_COUNT}\n")
    return path


def create_peer(name: str) -> YOLO:
    peer = YOLO(f"{name}.yaml")
    arguments = peer.model.args
    peer.model = DetectionModel(f"{name}.yaml", nc=CLASS_COUNT, verbose=False)
    peer.model.args, peer.model.task = arguments, "detect"
    # Batch statistics from noise prevent vanishing activations, which would distort the timing.
    with torch.no_grad():
        for layer in peer.model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
        peer.model.train()(torch.rand(2, 3, 256, 256))
    return peer


def export_onnx_files(name: str) -> None:
    float_path = Path(create_peer(name).export(format="onnx", imgsz=INPUT_SIZE)).rename(f"{name}-640.float32.onnx")
    for variant, operators in (("int8", QUANTIZED_OPERATORS), ("int8-conv", ["Conv"])):
        quantization.quantize_static(
            float_path,
            f"{name}-640.{variant}.onnx",
            NoiseDataReader(),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=operators,
            activation_type=quantization.QuantType.QUInt8,
        )


def export_litert_files(name: str) -> None:
    """Static int8 quantizes weights and activations in advance. Dynamic int8 keeps float32 between the layers."""
    for variant, options in (
        ("int8", {"quantize": 8, "data": write_noise_dataset()}),
        ("int8-dynamic", {"quantize": "w8a32"}),
    ):
        path = create_peer(name).export(format="litert", imgsz=INPUT_SIZE, **options)
        Path(path).rename(f"{name}-640.{variant}.tflite")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    for name in PEERS:
        export_onnx_files(name)
        export_litert_files(name)
