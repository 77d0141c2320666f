"""The `speck-train` command."""

import argparse
import io
import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import torch

from speck_training import evaluation, pipeline
from speck_training.data.dataset import load_datasets
from speck_training.data.mining import DEFAULT_MIN_SCORE, BoxFinder, mine_hard_negatives
from speck_training.data.scatter import ScatterOptions, scatter_objects
from speck_training.errors import InputError
from speck_training.export.exporter import export_model, load_onnx_detector, prepare_torchvision_network
from speck_training.metrics import METRICS
from speck_training.networks.detector import DetectFunction
from speck_training.networks.serialization import load_detector, read_torch_file, save_detector
from speck_training.networks.torchvision_detector import restore_retinanet
from speck_training.recipe import (
    DatasetConfig,
    ModelMetadata,
    Recipe,
    get_table,
    normalize_name,
    parse_recipe,
    read_recipe_fields,
    read_toml,
    validate_fields,
)
from speck_training.training.blending import blend_weights
from speck_training.training.trainer import RuntimeOptions
from speck_training.verifier.export import train_verifier
from speck_training.verifier.network import FeatureExtractor
from speck_training.verifier.samples import VerifierRecipe, generate_samples

DEFAULT_MINUTES = 30
RECIPE_OPTIONS = ("start", "teacher", "detector", "box_loss", "assigner", "steps", "minutes", "batch", "rate", "seed")


def create_name_fields(name: str) -> dict[str, str]:
    return {"name": name, "id": re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "custom"}


def select_model(fields: dict[str, Any], name: str) -> dict[str, Any]:
    """Returns the fields of a single-model recipe for the entry `name` of `models`."""
    models = get_table(fields, "models")
    if name not in models:
        raise InputError(f'The recipe has no model named "{name}". It has: {", ".join(models) or "none"}.')
    card = get_table(fields, "card") | {"id": name, "name": None} | get_table(models[name], "card")
    return fields | get_table(models, name) | {"card": card, "models": {}, "online_teacher": False}


def build_recipe(args: argparse.Namespace) -> Recipe:
    """Command-line options override the recipe file, including the entries of `models`."""
    fields = read_recipe_fields(args.data) if args.data.suffix.lower() == ".toml" else {"data": [{"folder": args.data}]}
    if args.model:
        fields = select_model(fields, args.model)
    overrides = {key: value for key in RECIPE_OPTIONS if (value := getattr(args, key, None)) is not None}
    if overrides.keys() & {"steps", "minutes"}:
        overrides = {"steps": None, "minutes": None} | overrides
    elif not fields.keys() & {"steps", "minutes"}:
        overrides["minutes"] = DEFAULT_MINUTES
    if backbone := getattr(args, "backbone", None):
        overrides["shape"] = get_table(fields, "shape") | {"backbone": backbone}
    if args.validation:
        overrides["validation"] = get_table(fields, "validation") | {"folder": args.validation}
    models = {
        name: {key: value for key, value in model.items() if key not in overrides}
        for name, model in get_table(fields, "models").items()
    }
    card = get_table(fields, "card")
    if "id" not in card:
        card = create_name_fields(args.out.resolve().name) | card
    if args.name:
        card |= create_name_fields(args.name)
    return parse_recipe(fields | overrides | {"card": card, "models": models})


def build_runtime_options(args: argparse.Namespace) -> RuntimeOptions:
    device = torch.device(args.device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch finds no CUDA device.")
    return RuntimeOptions(
        device,
        cache_directory=args.cache or args.out / "cache",
        decode_thread_count=max(1, args.workers),
        use_compiler=device.type == "cuda" if args.compile is None else args.compile,
        use_cuda_graph=not args.no_graph,
        use_cuda_streams=not args.no_streams,
        checkpoint_interval_seconds=args.save_seconds,
    )


def load_model(path: Path) -> tuple[DetectFunction, list[str]]:
    """Returns the detect function and the class names of a .pt or .onnx file."""
    if path.suffix.lower() == ".onnx":
        return load_onnx_detector(path)
    detector = load_detector(path)
    return detector.detect_objects, detector.class_names


def load_box_finder(path: Path) -> BoxFinder:
    return partial(evaluation.detect_in_pixels, load_model(path)[0])


def run_train_command(args: argparse.Namespace) -> None:
    pipeline.run_recipe(build_recipe(args), args.out, build_runtime_options(args))


def run_export_command(args: argparse.Namespace) -> None:
    recipe, detector, options = build_recipe(args), load_detector(args.weights), build_runtime_options(args)
    if recipe.models:
        raise InputError(f"The recipe has several models. Select one with --model: {', '.join(recipe.models)}.")
    split = pipeline.load_data_split(recipe)
    if split.class_names != detector.class_names:
        raise InputError(f"The classes of {args.weights} ({', '.join(detector.class_names)}) differ from the data's.")
    pipeline.evaluate_and_export(detector, recipe.metadata, recipe, split, args.out, options)


def run_blend_command(args: argparse.Namespace) -> None:
    save_detector(blend_weights(args.initial_weights, args.tuned_weights, args.share), args.out)
    print(f"Wrote {args.out}. Run `speck-train export` to evaluate and export it.")


def run_export_torchvision_command(args: argparse.Namespace) -> None:
    model = restore_retinanet(read_torch_file(args.state), args.state)
    class_count, class_names = model.head.classification_head.num_classes, args.classes
    if len(class_names) != class_count or len({*class_names} - {""}) != class_count:
        raise InputError(f"{args.state} has {class_count} classes, but --classes names {len({*class_names} - {''})}.")
    metadata = ModelMetadata.model_validate(create_name_fields(args.name or args.out.resolve().name))
    pipeline.print_rms_errors(export_model(prepare_torchvision_network(model), metadata, class_names, [], args.out))


def run_evaluate_command(args: argparse.Namespace) -> None:
    detect_objects, class_names = load_model(args.model)
    (dataset,), _ = load_datasets([DatasetConfig(directory=args.directory)], class_names)
    print(dataset.summary)
    results = evaluation.detect_in_images(detect_objects, dataset.images, args.long_side)
    if args.out:
        args.out.write_text(
            json.dumps({image.path.stem: detections.round(3).tolist() for image, detections in results})
        )
    evaluation.print_average_precision(args.model.name, evaluation.compute_average_precision(results, class_names))


def run_mine_command(args: argparse.Namespace) -> None:
    count = mine_hard_negatives(load_box_finder(args.model), args.directory, args.out, args.long_side, args.min_score)
    print(f"Wrote {count} crops to {args.out}. Delete any that contain a real object, with their annotation files.")


def run_scatter_command(args: argparse.Namespace) -> None:
    datasets, class_names = load_datasets([DatasetConfig(directory=directory) for directory in args.directories], [])
    options = ScatterOptions(
        crop_count=args.count,
        objects_per_image=args.per_photo,
        max_long_side=args.long_side,
        find_false_positives=load_box_finder(args.blobs) if args.blobs else None,
        shade_probability=args.shade,
        ignore_low_contrast=args.ignore_low_contrast,
    )
    image_count, cutout_count = scatter_objects(datasets, class_names, args.classes, args.terrain, args.out, options)
    print(f"Wrote {image_count} images to {args.out}, using {cutout_count} objects.")


def run_verifier_command(args: argparse.Namespace) -> None:
    samples = generate_samples(validate_fields(VerifierRecipe, read_toml(args.recipe)), *load_model(args.model))
    rms_error = train_verifier(samples, FeatureExtractor(), args.out)
    print(f"Wrote {args.out}. The RMS error of the int8 logit is {rms_error:.2f}.")


def parse_class_names(text: str) -> list[str]:
    return [normalize_name(name) for name in text.split(",")]


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive integer, found {text!r}")
    return int(text)


def parse_fraction(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+|0\.?|1\.?0*", text):
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, such as 0.5, found {text!r}")
    return float(text)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a labelled directory, or a .toml recipe")
    parser.add_argument("--out", type=Path, required=True, help="the run directory")
    parser.add_argument("--model", help="use only this entry of the recipe's models")
    parser.add_argument("--name", help="the model's name in the app (default: the run directory's name)")
    parser.add_argument(
        "--validation", type=Path, help="a labelled directory to evaluate on (default: every tenth image)"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"])
    parser.add_argument(
        "--workers", type=int, default=RuntimeOptions.decode_thread_count, help="threads that decode images for a GPU"
    )
    parser.add_argument(
        "--compile", action=argparse.BooleanOptionalAction, help="use torch.compile (default: on a GPU only)"
    )
    parser.add_argument("--no-graph", action="store_true", help="do not replay steps as a CUDA graph")
    parser.add_argument("--no-streams", action="store_true", help="train all models on one CUDA stream")
    parser.add_argument("--cache", type=Path, help="the directory for decoded images (default: in the run directory)")
    parser.add_argument(
        "--save-seconds", type=float, default=RuntimeOptions.checkpoint_interval_seconds, help="the checkpoint interval"
    )


def create_parser() -> argparse.ArgumentParser:
    root_parser = argparse.ArgumentParser(
        "speck-train", description="Train, evaluate and export detectors for Speck.", suggest_on_error=True
    )
    subparsers = root_parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, handler: Callable[[argparse.Namespace], None], summary: str) -> argparse.ArgumentParser:
        parser = subparsers.add_parser(name, help=summary, description=summary, suggest_on_error=True)
        parser.add_argument("--threads", type=parse_positive_integer, help="the number of CPU threads")
        parser.set_defaults(handler=handler)
        return parser

    parser = add_command("train", run_train_command, "train, evaluate and export; repeat the command to resume")
    add_run_arguments(parser)
    parser.add_argument("--start", type=Path, help="weights to fine-tune")
    parser.add_argument("--backbone", help="the name of a pretrained timm model")
    parser.add_argument("--teacher", type=Path, help="weights to distill")
    parser.add_argument("--detector", choices=["speck", "retinanet", "faster-rcnn"])
    parser.add_argument("--box-loss", choices=METRICS)
    parser.add_argument("--assigner", choices=METRICS)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--minutes", type=float, help=f"the training time (default: {DEFAULT_MINUTES})")
    parser.add_argument("--batch", type=int)
    parser.add_argument("--rate", type=float)
    parser.add_argument("--seed", type=int)

    parser = add_command("export", run_export_command, "evaluate and export trained weights")
    parser.add_argument("weights", type=Path, help="a weights.pt or checkpoint.pt")
    add_run_arguments(parser)

    parser = add_command("blend", run_blend_command, "interpolate between a run's initial and final weights")
    parser.add_argument("initial_weights", type=Path, help="the weights that were passed to --start")
    parser.add_argument("tuned_weights", type=Path, help="the run's weights.pt")
    parser.add_argument(
        "--share", type=parse_fraction, default=0.7, help="the fraction of tuned_weights (default: 0.7)"
    )
    parser.add_argument("--out", type=Path, required=True, help="the .pt file to write")

    parser = add_command("export-torchvision", run_export_torchvision_command, "export a torchvision RetinaNet")
    parser.add_argument("state", type=Path, help="its state dict")
    parser.add_argument("--classes", type=parse_class_names, required=True, help="class names in logit order, as a,b")
    parser.add_argument("--out", type=Path, required=True, help="the model directory")
    parser.add_argument("--name", help="the model's name in the app")

    evaluate_parser = add_command("evaluate", run_evaluate_command, "compute a model's AP on a labelled directory")
    mine_parser = add_command("mine", run_mine_command, "crop hard negatives from images without objects")
    for parser in (evaluate_parser, mine_parser):
        parser.add_argument("model", type=Path, help="a .pt or .onnx file")
        parser.add_argument("directory", type=Path)
        parser.add_argument("--long-side", type=parse_positive_integer, help="resize each image to this long side")
    evaluate_parser.add_argument("--out", type=Path, help="also write the detections to this JSON file")
    mine_parser.add_argument("--out", type=Path, required=True)
    mine_parser.add_argument("--min-score", "--least-score", type=parse_fraction, default=DEFAULT_MIN_SCORE)

    parser = add_command("verifier", run_verifier_command, "fit the second stage to a detector's detections")
    parser.add_argument("model", type=Path, help="the detector, as a .pt or .onnx file")
    parser.add_argument("recipe", type=Path, help="a .toml file like recipes/verifier.toml")
    parser.add_argument("--out", type=Path, required=True)

    parser = add_command("scatter", run_scatter_command, "paste labelled objects on empty terrain, at any rotation")
    parser.add_argument("directories", type=Path, nargs="+", help="labelled directories, sampled equally often")
    parser.add_argument("terrain", type=Path, help="a directory of images without objects")
    parser.add_argument("--classes", type=parse_class_names, required=True, help="the classes to paste, as a,b")
    parser.add_argument("--out", type=Path, required=True)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--count", type=parse_positive_integer, default=ScatterOptions.crop_count, help="crops to write")
    mode.add_argument(
        "--per-photo", type=parse_positive_integer, help="write whole images, with up to this many objects"
    )
    parser.add_argument("--long-side", type=parse_positive_integer, help="downscale the terrain to this long side")
    parser.add_argument("--blobs", type=Path, metavar="MODEL", help="paste this model's false positives as negatives")
    parser.add_argument(
        "--shade", type=parse_fraction, default=0, help="the probability of tree shade around an object"
    )
    parser.add_argument(
        "--ignore-low-contrast", action="store_true", help="mark low-contrast objects as ignore regions"
    )
    return root_parser


def main(arguments: list[str] | None = None) -> None:
    args = create_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a legacy code page cannot encode every class name
    cv2.setNumThreads(0)  # crops are too small to benefit from threads
    if args.threads:
        torch.set_num_threads(args.threads)
    try:
        args.handler(args)
    except (InputError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Repeat a train command to resume from its last checkpoint.")
