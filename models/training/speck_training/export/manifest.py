"""Writes manifest.json, which tells the app how to run a model. docs/own-model.md specifies the format."""

import hashlib
import json
from pathlib import Path
from typing import Any

from speck_training.export.graphs import INPUT_NAME, OUTPUT_NAMES
from speck_training.files import write_atomically
from speck_training.networks.nms import DEFAULT_NMS_CONFIG, NMS_IOU_THRESHOLD
from speck_training.recipe import ClassMetadata, GroupMetadata, ModelMetadata

DEFAULT_CONFIDENCE = 0.3
DEFAULT_SIZE_RANGE_PIXELS = (16, 512)


def _capitalize_first_letter(name: str) -> str:
    return name[:1].upper() + name[1:]


def _omit_none_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def describe_model_file(path: Path) -> dict[str, Any]:
    return {"path": path.name, "bytes": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def get_class_groups(metadata: ModelMetadata, class_names: list[str]) -> list[str]:
    """Returns each class's group name, which defaults to the class name."""
    return [metadata.classes.get(name, ClassMetadata()).group or name for name in class_names]


def write_manifest(
    directory: Path,
    metadata: ModelMetadata,
    class_names: list[str],
    network_fields: dict[str, Any],
    model_paths: dict[str, Path],
    optimized_precisions: set[str],
) -> None:
    """`model_paths` maps each precision to its ONNX file, and "litert" to the LiteRT file if there is one."""
    class_groups = get_class_groups(metadata, class_names)
    groups = {name: metadata.groups.get(name, GroupMetadata()) for name in class_groups}
    classes = {name: metadata.classes.get(name, ClassMetadata()) for name in class_names}
    manifest = {
        "format": 1,
        "id": metadata.id,
        "name": metadata.name or _capitalize_first_letter(metadata.id),
        "description": metadata.description,
        "bestFor": metadata.best_for,
        "groups": [
            {
                "name": name,
                "label": group.label or _capitalize_first_letter(name),
                "confidence": group.confidence or DEFAULT_CONFIDENCE,
            }
            for name, group in groups.items()
        ],
        "classes": [
            _omit_none_values(
                {
                    "name": name,
                    "label": entry.label or _capitalize_first_letter(name),
                    "group": group_name,
                    "metres": entry.size_range_meters,
                }
            )
            for (name, entry), group_name in zip(classes.items(), class_groups, strict=True)
        ],
        **network_fields,
        "input": {"name": INPUT_NAME, **network_fields["input"]},
        "outputs": {name: name for name in OUTPUT_NAMES},
        "objectPixels": metadata.size_range_pixels or DEFAULT_SIZE_RANGE_PIXELS,
        "nms": {"gcd": DEFAULT_NMS_CONFIG.gcd_threshold, "iou": NMS_IOU_THRESHOLD, **network_fields.get("nms", {})},
        "files": {
            precision: describe_model_file(path) | ({"optimised": True} if precision in optimized_precisions else {})
            for precision, path in model_paths.items()
            if precision != "litert"
        },
        "litert": describe_model_file(model_paths["litert"]) if "litert" in model_paths else None,
    }
    with write_atomically(directory / "manifest.json") as temporary_path:
        temporary_path.write_text(json.dumps(_omit_none_values(manifest), indent=2, ensure_ascii=False) + "\n", "utf-8")
