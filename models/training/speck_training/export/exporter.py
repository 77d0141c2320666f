"""Writes a model directory for the app: ONNX and LiteRT files that are verified against PyTorch, and their manifest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.data.rendering import PAD_VALUE
from speck_training.errors import InputError
from speck_training.export import graphs, litert
from speck_training.export.flatbuffer import run_flatbuffer
from speck_training.export.manifest import write_manifest
from speck_training.export.quantization import convert_kernels_to_uint8, optimize_offline, quantize_model
from speck_training.files import read_json
from speck_training.networks import anchors
from speck_training.networks.detector import DetectFunction, detect_with_network
from speck_training.networks.nms import DEFAULT_NMS_CONFIG, NmsConfig
from speck_training.networks.retinanet import CompactRetinaNet, NetworkOutputs
from speck_training.networks.torchvision_detector import RETINANET_MAX_STRIDE
from speck_training.recipe import ModelMetadata

FILE_SUFFIXES = {"float32": "fp32.onnx", "float16": "fp16.onnx", "int8": "int8.onnx", "litert": "int8.tflite"}
# Of logits and deltas, far above rounding error.
MAX_RMS_ERRORS = {"float32": 1e-3, "float16": 0.05, "int8": 0.6, "litert": 0.6}


@dataclass(frozen=True)
class ExportSource:
    """A network prepared for tracing. Both functions take uint8 [1, RGB, y, x]."""

    module: nn.Module
    convert_input: Callable[[Tensor], Tensor]
    run_reference: Callable[[Tensor], NetworkOutputs]
    manifest_fields: dict[str, Any]
    pixel_mean: int | None = None  # None if the graph's input is float32


def convert_to_rgba(images: Tensor) -> Tensor:
    return F.pad(images.permute(0, 2, 3, 1), (0, 1), value=255).contiguous()


def prepare_speck_network(network: CompactRetinaNet) -> ExportSource:
    manifest_fields = {
        "input": {"layout": "rgba-uint8", "pad": [PAD_VALUE] * 3, "multiple": anchors.STRIDES[-1]},
        "anchors": {
            "layout": "grid",
            "strides": anchors.STRIDES,
            "grid": anchors.GRID_SIZE,
            "scale": anchors.ANCHOR_SCALE,
        },
        "deltas": {"centre": anchors.CENTER_STD, "size": anchors.SIZE_STD, "maxLogSize": anchors.MAX_LOG_SIZE},
        "nms": {"usualVotes": DEFAULT_NMS_CONFIG.expected_votes},
    }
    module = graphs.RgbaInputWrapper(network)
    return ExportSource(module, convert_to_rgba, network.cpu().eval(), manifest_fields, network.pixel_mean)


def prepare_torchvision_network(model: Any) -> ExportSource:
    transform, generator, module = model.transform, model.anchor_generator, graphs.RawOutputWrapper(model).eval()
    mean, std = ([round(255 * value, 4) for value in values] for values in (transform.image_mean, transform.image_std))
    manifest_fields = {
        "input": {
            "layout": "nchw-float32",
            "mean": mean,
            "std": std,
            "pad": [round(value) for value in mean],
            "multiple": RETINANET_MAX_STRIDE,
        },
        "anchors": {
            "layout": "torchvision",
            "strides": [8 << level for level in range(len(generator.sizes))],
            "sizes": generator.sizes,
            "ratios": generator.aspect_ratios[0],
        },
        "deltas": {"centre": 1, "size": 1, "maxLogSize": model.box_coder.bbox_xform_clip},
    }

    def normalize_input(images: Tensor) -> Tensor:
        return ((images - torch.tensor(mean)[:, None, None]) / torch.tensor(std)[:, None, None]).contiguous()

    return ExportSource(
        module, normalize_input, lambda images: module(transform.normalize(images[0] / 255)[None]), manifest_fields
    )


def create_onnx_runner(model: onnx.ModelProto) -> Callable[[Tensor], NetworkOutputs]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
    session = onnxruntime.InferenceSession(
        convert_kernels_to_uint8(model).SerializeToString(), options, ["CPUExecutionProvider"]
    )

    def run_session(image: Tensor) -> NetworkOutputs:
        logits, deltas = session.run(graphs.OUTPUT_NAMES, {graphs.INPUT_NAME: image.numpy()})
        return torch.from_numpy(logits), torch.from_numpy(deltas)

    return run_session


def load_onnx_detector(path: Path) -> tuple[DetectFunction, list[str]]:
    """Returns a detect function and the class names. Like the app, it takes its NMS settings from the manifest."""
    manifest_path = path.with_name("manifest.json")
    manifest: Any = read_json(manifest_path)
    try:
        layouts, class_names = (
            (manifest["anchors"]["layout"], manifest["input"]["layout"]),
            [entry["name"] for entry in manifest["classes"]],
        )
        nms_config = NmsConfig(manifest["nms"]["gcd"], manifest["nms"].get("usualVotes"))
    except (KeyError, TypeError) as error:
        raise InputError(f"{manifest_path} is not a valid manifest: {error!r}.") from error
    if layouts != ("grid", "rgba-uint8"):
        raise InputError(f'{path} is not an export of a "speck" detector. Pass its weights.pt instead.')
    run_session = create_onnx_runner(onnx.load(path))
    return lambda image: detect_with_network(
        lambda images: run_session(convert_to_rgba(images)), image, nms_config
    ), class_names


def measure_rms_error(model: onnx.ModelProto | bytes, source: ExportSource, images: Tensor) -> float:
    """`model` is an ONNX graph or a LiteRT file."""
    model_input = source.convert_input(images)
    outputs = (
        [torch.from_numpy(output) for output in run_flatbuffer(model, model_input.numpy())]
        if isinstance(model, bytes)
        else list(create_onnx_runner(model)(model_input))
    )
    pairs = zip(outputs, source.run_reference(images), strict=True)
    return float(torch.stack([(actual - expected).square().mean().sqrt() for actual, expected in pairs]).max())


def get_model_path(directory: Path, model_id: str, precision: str) -> Path:
    return directory / f"{model_id}.{FILE_SUFFIXES[precision]}"


@torch.no_grad()
def export_model(
    source: ExportSource,
    metadata: ModelMetadata,
    class_names: list[str],
    calibration_images: Sequence[Tensor],
    directory: Path,
) -> dict[str, float]:
    """Returns the RMS error of each written file by precision, or "litert".

    `calibration_images` are uint8 [1, RGB, y, x]. If there are none, no int8 files are written.
    """
    noise = torch.randint(256, (1, 3, 256, 384), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    example_input, height_axis = source.convert_input(noise[..., :128, :256]), 2 if source.pixel_mean is None else 1
    float_model, optimized = graphs.trace_float32_model(source.module, example_input, height_axis), None
    models: dict[str, onnx.ModelProto | bytes] = {"float32": float_model}
    models["float16"] = graphs.convert_to_float16(float_model)
    if calibration_images:
        inputs = [source.convert_input(image).numpy() for image in calibration_images]
        quantized = quantize_model(float_model, inputs, source.pixel_mean)
        optimized = optimize_offline(quantized)
        models["int8"] = optimized or quantized
        if source.pixel_mean is not None:
            try:
                models["litert"] = litert.convert_detector(float_model, inputs, source.pixel_mean)
            except litert.UnsupportedGraphError as error:
                print(f"No LiteRT file is written: {error}.")
    rms_errors, paths = {}, {}
    for precision, model in models.items():
        rms_error = measure_rms_error(model, source, calibration_images[0] if calibration_images else noise)
        if rms_error <= MAX_RMS_ERRORS[precision]:
            directory.mkdir(parents=True, exist_ok=True)
            rms_errors[precision], paths[precision] = rms_error, get_model_path(directory, metadata.id, precision)
            paths[precision].write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
            continue
        message = f"The RMS error of the {precision} graph, {rms_error:.2g}, exceeds {MAX_RMS_ERRORS[precision]}."
        if precision == "float32":
            raise InputError(message)
        print(message, "It is not written.")
    write_manifest(directory, metadata, class_names, source.manifest_fields, paths, {"int8"} if optimized else set())
    return rms_errors
