"""Weight files: a detector's type, architecture, class names and state dict."""

import pickle
from pathlib import Path
from typing import Any

import torch

from speck_training.errors import InputError
from speck_training.files import write_atomically
from speck_training.networks.detector import Detector, SpeckDetector
from speck_training.networks.torchvision_detector import TorchvisionDetector
from speck_training.recipe import ArchitectureConfig, DetectorType

FORMAT_VERSION = 1


def create_detector(
    detector_type: DetectorType, architecture: ArchitectureConfig, class_names: list[str], pretrained: bool = False
) -> Detector:
    if detector_type == "speck":
        return SpeckDetector(architecture, class_names, pretrained)
    return TorchvisionDetector(detector_type, architecture, class_names, pretrained)


def serialize_detector(detector: Detector) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "detector": detector.detector_type,
        "shape": detector.architecture.model_dump(),
        "classes": detector.class_names,
        "weights": detector.state_dict(),
    }


def deserialize_detector(contents: dict[str, Any]) -> Detector:
    """Returns the detector on the CPU, in eval mode."""
    architecture = ArchitectureConfig.model_validate(contents["shape"])
    detector = create_detector(contents["detector"], architecture, contents["classes"])
    detector.load_state_dict(contents["weights"])
    return detector.eval()


def write_torch_file(contents: dict[str, Any], path: Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        torch.save(contents, file)


def read_torch_file(path: Path) -> dict[str, Any]:
    try:
        contents = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError) as error:
        raise InputError(f"{path} is not a PyTorch weight file, or is truncated.") from error
    if not isinstance(contents, dict):
        raise InputError(f"{path} does not contain a dictionary.")
    return contents


def save_detector(detector: Detector, path: Path) -> None:
    """Stores convolution kernels in float16, which halves the file size without changing AP."""
    state = {
        key: (value.half() if value.ndim == 4 else value).cpu().contiguous()
        for key, value in detector.state_dict().items()
    }
    write_torch_file(serialize_detector(detector) | {"weights": state}, path)


def load_detector(path: Path) -> Detector:
    """Reads a weights.pt, or the first model of a checkpoint.pt."""
    contents = read_torch_file(path)
    if contents.get("format") != FORMAT_VERSION:
        raise InputError(f"{path} is not a Speck weight file of format {FORMAT_VERSION}.")
    return deserialize_detector(contents)
