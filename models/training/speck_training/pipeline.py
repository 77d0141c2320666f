"""Runs a recipe end to end: loads the data, trains, evaluates and exports."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speck_training import evaluation
from speck_training.data.dataset import IGNORE_LABEL, Dataset, load_datasets
from speck_training.export import exporter
from speck_training.export.manifest import get_class_groups
from speck_training.networks.detector import Detector, SpeckDetector
from speck_training.networks.serialization import save_detector
from speck_training.recipe import GroupMetadata, ModelMetadata, Recipe
from speck_training.training.loop import create_cpu_sampler, train_detectors
from speck_training.training.trainer import RuntimeOptions

HOLDOUT_INTERVAL = 10
CALIBRATION_IMAGE_COUNT, CALIBRATION_IMAGE_SIZE = 64, 384
CONFIDENCE_RANGE = (0.1, 0.3)  # a small, easy validation set overestimates the threshold


@dataclass(frozen=True)
class DataSplit:
    class_names: list[str]
    training_datasets: list[Dataset]
    validation_datasets: list[Dataset]


def load_data_split(recipe: Recipe) -> DataSplit:
    """Without a validation dataset, holds out every HOLDOUT_INTERVAL-th image."""
    datasets, class_names = load_datasets(recipe.datasets, list(recipe.metadata.classes))
    validation_datasets = (
        load_datasets([recipe.validation_dataset], class_names)[0] if recipe.validation_dataset else []
    )
    print(*dict.fromkeys(dataset.summary for dataset in datasets + validation_datasets), sep="\n")
    if validation_datasets:
        return DataSplit(class_names, datasets, validation_datasets)
    holdout_paths = {
        image.path for dataset in datasets for image in dataset.images[HOLDOUT_INTERVAL - 1 :: HOLDOUT_INTERVAL]
    }
    if not holdout_paths:
        print("There are too few images to hold any out, so AP is measured on the training images.")
        return DataSplit(class_names, datasets, datasets)
    print(f"{len(holdout_paths)} images are held out for validation.")

    def filter_images(is_holdout: bool) -> list[Dataset]:
        subsets = (
            replace(dataset, images=[image for image in dataset.images if (image.path in holdout_paths) == is_holdout])
            for dataset in datasets
        )
        return [subset for subset in subsets if subset.images]

    return DataSplit(class_names, filter_images(is_holdout=False), filter_images(is_holdout=True))


def measure_object_size_range(datasets: list[Dataset], max_size: int) -> tuple[float, float] | None:
    """Returns the 2nd and 98th percentiles of the objects' long sides at training scale, or None without objects."""
    sizes = np.concatenate(
        [
            (image.boxes[:, 2:] - image.boxes[:, :2]).max(1)[image.labels != IGNORE_LABEL] * long_side / max(image.size)
            for dataset in datasets
            for image in dataset.images
            for long_side_range in dataset.get_long_side_ranges(image)
            for long_side in long_side_range.bounds
        ]
    )
    if not len(sizes):
        return None
    low, high = np.percentile(sizes.clip(1, max_size), [2, 98])
    return math.floor(low), math.floor(high) + 1


def fill_metadata_defaults(
    metadata: ModelMetadata, recipe: Recipe, split: DataSplit, operating_points: dict[str, dict[str, float]]
) -> ModelMetadata:
    """Returns a copy with measured values for an unset object size range and unset confidences."""
    metadata = metadata.model_copy(deep=True)
    metadata.size_range_pixels = metadata.size_range_pixels or measure_object_size_range(
        split.training_datasets, max(recipe.image_sizes)
    )
    for name, point in operating_points.items():
        group = metadata.groups.setdefault(name, GroupMetadata())
        group.confidence = group.confidence or round(float(np.clip(point["confidence"], *CONFIDENCE_RANGE)), 2)
    return metadata


def evaluate_and_export(
    detector: Detector,
    metadata: ModelMetadata,
    recipe: Recipe,
    split: DataSplit,
    output_directory: Path,
    options: RuntimeOptions,
) -> None:
    """Writes model/ and report.json."""
    detector.to(options.device)
    class_names, datasets, model_directory = split.class_names, split.validation_datasets, output_directory / "model"
    results = evaluation.detect_in_datasets(lambda image: detector.detect_objects(image.to(options.device)), datasets)
    operating_points = evaluation.find_operating_points(results, get_class_groups(metadata, class_names))
    report = {"scores": evaluation.compute_average_precision(results, class_names), "bestF1": operating_points}
    evaluation.print_average_precision(f"{metadata.id} in PyTorch", report["scores"])
    if detector.detector_type == "faster-rcnn":
        print("The app runs only one-stage detectors, so no model is exported.")
    else:
        if isinstance(detector, SpeckDetector):
            source = exporter.prepare_speck_network(detector.network)
        else:
            source = exporter.prepare_torchvision_network(detector.network)
        sampler = create_cpu_sampler(split.training_datasets, recipe, options.cache_directory)
        images = sampler.sample_calibration_images(CALIBRATION_IMAGE_COUNT, CALIBRATION_IMAGE_SIZE).split(1)
        metadata = fill_metadata_defaults(metadata, recipe, split, operating_points)
        report["differences"] = rms_errors = exporter.export_model(
            source, metadata, class_names, images, model_directory
        )
        print_rms_errors(rms_errors)
        if isinstance(detector, SpeckDetector) and "int8" in rms_errors:
            detect_objects, _ = exporter.load_onnx_detector(
                exporter.get_model_path(model_directory, metadata.id, "int8")
            )
            results = evaluation.detect_in_datasets(detect_objects, datasets)
            report["int8Scores"] = evaluation.compute_average_precision(results, class_names)
            evaluation.print_average_precision(f"{metadata.id} in int8", report["int8Scores"])
        print(f'In the app, choose "Add model" and give it the files in {model_directory}.')
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "report.json").write_text(json.dumps(report, indent=2) + "\n")


def print_rms_errors(rms_errors: dict[str, float]) -> None:
    print(
        "RMS error against PyTorch:", ", ".join(f"{precision} {error:.1e}" for precision, error in rms_errors.items())
    )


def run_recipe(recipe: Recipe, run_directory: Path, options: RuntimeOptions) -> None:
    """If the recipe has `models`, each one's files are written to a subdirectory with its name."""
    split = load_data_split(recipe)
    detectors = train_detectors(recipe, split.training_datasets, split.class_names, run_directory, options)
    directories = {name: run_directory / name if recipe.models else run_directory for name in detectors}
    for name, detector in detectors.items():
        save_detector(detector, directories[name] / "weights.pt")
    for name, config in recipe.resolve_models().items():
        evaluate_and_export(detectors[name], config.metadata, recipe, split, directories[name], options)
