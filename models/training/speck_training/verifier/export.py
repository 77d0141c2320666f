"""Trains a verifier and writes its ONNX file, its LiteRT file and verifier.json."""

import io
import json
import warnings
from collections.abc import Iterable
from itertools import batched
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization

from speck_training.data.images import Pixels
from speck_training.errors import InputError
from speck_training.export.flatbuffer import run_flatbuffer
from speck_training.export.manifest import describe_model_file
from speck_training.files import write_atomically
from speck_training.networks.detector import create_autocast
from speck_training.verifier.litert import convert_verifier
from speck_training.verifier.network import FeatureExtractor, Verifier
from speck_training.verifier.samples import CONTEXT_FACTOR, CROP_SIZE

BATCH_SIZE = 16


def export_verifier(verifier: Verifier, check_crops: list[Pixels], directory: Path) -> float:
    """Writes the int8 models, for one RGBA crop at a time. Returns the larger RMS logit error on `check_crops`."""
    inputs = [np.pad(crop[None], [(0, 0), (0, 0), (0, 0), (0, 1)]) for crop in check_crops]
    buffer, path = io.BytesIO(), directory / "verifier.int8.onnx"
    with warnings.catch_warnings(action="ignore"):  # about data-dependent shapes, which this graph does not have
        torch.onnx.export(
            verifier.eval(),
            (torch.from_numpy(inputs[0]),),
            buffer,  # type: ignore[arg-type]
            input_names=["crop"],
            output_names=["logit", "embedding"],
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    with write_atomically(path) as temporary_path:
        quantization.quantize_dynamic(
            model,
            temporary_path,
            nodes_to_quantize=[node.name for node in model.graph.node if "/blocks." in node.name],
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            weight_type=quantization.QuantType.QUInt8,  # int8 weights saturate on x86 without VNNI
        )
    litert_path, litert_model = path.with_suffix(".tflite"), convert_verifier(verifier)
    with write_atomically(litert_path) as temporary_path:
        temporary_path.write_bytes(litert_model)
    files = {"file": describe_model_file(path), "litert": describe_model_file(litert_path)}
    description = {"cropSize": CROP_SIZE, "contextFactor": CONTEXT_FACTOR, **files}
    with write_atomically(directory / "verifier.json") as temporary_path:
        temporary_path.write_text(json.dumps(description, indent=2) + "\n")
    session = onnxruntime.InferenceSession(path)
    expected = np.array([verifier(torch.from_numpy(x))[0].item() for x in inputs])
    onnx_logits = [session.run(None, {"crop": x})[0].item() for x in inputs]
    litert_logits = [run_flatbuffer(litert_model, x)[0].item() for x in inputs]
    return float(np.sqrt(np.square(np.array([onnx_logits, litert_logits]) - expected).mean(1)).max())


def train_verifier(samples: Iterable[tuple[Pixels, bool]], extractor: FeatureExtractor, directory: Path) -> float:
    """Fits and exports a verifier. Returns the RMS error of the int8 logit, on one crop of each batch."""
    features, labels, check_crops = [], list[bool](), []
    for batch in batched(samples, BATCH_SIZE, strict=False):
        crops, batch_labels = zip(*batch, strict=True)
        with create_autocast(torch.device("cpu")):
            features.append(extractor(torch.from_numpy(np.stack(crops))).float())
        labels += batch_labels
        check_crops.append(crops[0])
    positive_count, negative_count = sum(labels), len(labels) - sum(labels)
    if not positive_count or not negative_count:
        raise InputError(f"A verifier needs true and false detections; found {positive_count} and {negative_count}.")
    print(f"Fitting to {positive_count} true and {negative_count} false detections.")
    return export_verifier(Verifier(extractor, torch.cat(features), torch.tensor(labels)), check_crops, directory)
