"""The training loop: runs until a step or time limit, with checkpoints to resume from."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from speck_training.data.atlas import MappedAtlas, PackedAtlas, count_packed_bytes, create_entries
from speck_training.data.dataset import Dataset
from speck_training.data.mosaic import MosaicSampler
from speck_training.errors import InputError
from speck_training.networks.detector import Detector
from speck_training.networks.serialization import (
    deserialize_detector,
    read_torch_file,
    serialize_detector,
    write_torch_file,
)
from speck_training.recipe import Recipe, parse_recipe
from speck_training.training.initialization import initialize_detector
from speck_training.training.trainer import RuntimeOptions, Trainer

CHECKPOINT_VERSION = 2
MAX_ATLAS_MEMORY_FRACTION = 0.8  # of the free GPU memory
GRAPH_STEPS_PER_SYNC = 8


@dataclass
class RunProgress:
    """The field names are keys of log.jsonl."""

    step: int = 0
    seconds: float = 0
    cpu_seconds: float = 0

    def compute_fraction(self, recipe: Recipe) -> float:
        step_fraction = self.step / recipe.max_steps if recipe.max_steps else 0
        return min(1, max(step_fraction, self.seconds / 60 / recipe.max_minutes if recipe.max_minutes else 0))


def create_cpu_sampler(datasets: list[Dataset], recipe: Recipe, cache_directory: Path) -> MosaicSampler:
    return MosaicSampler(MappedAtlas(datasets, create_entries(datasets, recipe), cache_directory), recipe)


def create_device_sampler(
    datasets: list[Dataset], cpu_sampler: MosaicSampler, options: RuntimeOptions
) -> MosaicSampler:
    """Returns `cpu_sampler` unless the device is a GPU with enough memory for the atlas."""
    if options.device.type != "cuda":
        return cpu_sampler
    entries = cpu_sampler.atlas.entries
    required_bytes, (free_bytes, _) = count_packed_bytes(entries), torch.cuda.mem_get_info()
    print(f"The image atlas takes {required_bytes / 1e9:.1f} GB, and {free_bytes / 1e9:.1f} GB of GPU memory is free.")
    if required_bytes > MAX_ATLAS_MEMORY_FRACTION * free_bytes:
        print("Batches are rendered on the CPU, which is much slower.")
        return cpu_sampler
    atlas = PackedAtlas(datasets, entries, options.device, options.decode_thread_count)
    return MosaicSampler(atlas, cpu_sampler.recipe, options.use_compiler)


def get_fixed_settings(recipe: Recipe) -> dict[str, Any]:
    """Returns the recipe keys that must not change when a run is resumed."""
    settings = recipe.model_dump(
        mode="json", exclude={"metadata", "validation_dataset", "max_steps", "max_minutes", "models"}
    )
    models = {
        name: model.model_dump(mode="json", exclude={"metadata"}, exclude_unset=True)
        for name, model in recipe.models.items()
    }
    return settings | {"models": models}


def read_checkpoint(path: Path, recipe: Recipe, dataset_summaries: list[str]) -> dict[str, Any]:
    """Raises InputError if the checkpoint belongs to another run."""
    checkpoint = read_torch_file(path)
    if checkpoint.get("checkpoint_version") != CHECKPOINT_VERSION:
        raise InputError(
            f"{path} is from another version and cannot be resumed. Pass it as --start, with another --out."
        )
    saved_recipe = parse_recipe(checkpoint["settings"])  # fills in the defaults of keys that were added since
    saved_settings = get_fixed_settings(saved_recipe) | {
        "labels": checkpoint["labels"],
        "model order": [*saved_recipe.models],
    }
    settings = get_fixed_settings(recipe) | {"labels": dataset_summaries, "model order": [*recipe.models]}
    if changed_keys := [key for key, value in settings.items() if saved_settings[key] != value]:
        raise InputError(
            f"{path.parent} contains a run that differs in: {', '.join(changed_keys)}. Choose another --out."
        )
    return checkpoint


def write_checkpoint(path: Path, trainer: Trainer, progress: RunProgress, dataset_summaries: list[str]) -> None:
    """The first model is stored at the top level, so that a checkpoint is also a weight file."""
    first_model, *other_models = (serialize_detector(model.detector) for model in trainer.models.values())
    state = {
        "checkpoint_version": CHECKPOINT_VERSION,
        "other_models": other_models,
        "optimizers": [model.optimizer.get_state() for model in trainer.models.values()],
        "settings": get_fixed_settings(trainer.recipe),
        "labels": dataset_summaries,
        "progress": asdict(progress),
    }
    write_torch_file(first_model | state, path)


def log_losses(path: Path, progress: RunProgress, fraction: float, losses: dict[str, float]) -> None:
    with path.open("a") as file:
        print(
            json.dumps(asdict(progress) | {"losses": {name: round(value, 4) for name, value in losses.items()}}),
            file=file,
        )
    loss_summary = "  ".join(f"{name} {value:.3f}" for name, value in losses.items())
    remaining_minutes = progress.seconds * (1 / fraction - 1) / 60
    print(f"{fraction:4.0%}  step {progress.step}  {loss_summary}  {remaining_minutes:.1f} min left", flush=True)


def train_detectors(
    recipe: Recipe, datasets: list[Dataset], class_names: list[str], run_directory: Path, options: RuntimeOptions
) -> dict[str, Detector]:
    """Returns the trained detectors by name. Writes log.jsonl and checkpoint.pt, and resumes from the latter."""
    if not (recipe.max_steps or recipe.max_minutes):
        raise InputError("The recipe must set steps or minutes.")
    if recipe.detector_type != "speck" and not all(all(dataset.annotated_class_mask) for dataset in datasets):
        raise InputError("A torchvision detector cannot train on a dataset that annotates only some of the classes.")
    checkpoint_path, summaries = run_directory / "checkpoint.pt", [dataset.summary for dataset in datasets]
    checkpoint = read_checkpoint(checkpoint_path, recipe, summaries) if checkpoint_path.exists() else None
    cpu_sampler = create_cpu_sampler(datasets, recipe, options.cache_directory)
    if checkpoint:
        detectors = [deserialize_detector(contents) for contents in (checkpoint, *checkpoint["other_models"])]
    else:
        detectors = [
            initialize_detector(config, class_names, cpu_sampler) for config in recipe.resolve_models().values()
        ]
    trainer, progress = (
        Trainer(detectors, create_device_sampler(datasets, cpu_sampler, options), options),
        RunProgress(),
    )
    if checkpoint:
        for model, state in zip(trainer.models.values(), checkpoint["optimizers"], strict=True):
            model.optimizer.load_state(state)
        progress = RunProgress(**checkpoint["progress"])
        print(f"Resuming at step {progress.step}.")
    if options.device.type == "cuda":
        torch.backends.cudnn.benchmark = True
        torch.cuda.manual_seed(hash((recipe.seed, progress.step)))
    if trainer.uses_cuda_graph and progress.compute_fraction(recipe) < 1:
        trainer.capture_graphs()

    start_time, cpu_start_time = time.monotonic() - progress.seconds, time.process_time() - progress.cpu_seconds
    checkpoint_step, checkpoint_seconds, loss_sums = (
        progress.step,
        progress.seconds,
        torch.zeros((), device=options.device),
    )
    while progress.compute_fraction(recipe) < 1:
        for _ in range(GRAPH_STEPS_PER_SYNC if trainer.uses_cuda_graph else 1):
            if (fraction := progress.compute_fraction(recipe)) < 1:
                losses = trainer.run_step(progress.step, fraction)
                loss_sums = loss_sums + torch.stack(list(losses.values()))
                progress.step += 1
        if not loss_sums.isfinite().all():  # also waits for the device
            raise InputError(f"The loss is not finite at step {progress.step}. Start again with a lower rate.")
        progress.seconds, progress.cpu_seconds = time.monotonic() - start_time, time.process_time() - cpu_start_time
        fraction = progress.compute_fraction(recipe)
        if fraction == 1 or progress.seconds - checkpoint_seconds >= options.checkpoint_interval_seconds:
            write_checkpoint(checkpoint_path, trainer, progress, summaries)
            mean_losses = dict(zip(losses, (loss_sums / (progress.step - checkpoint_step)).tolist(), strict=True))
            log_losses(run_directory / "log.jsonl", progress, fraction, mean_losses)
            checkpoint_step, checkpoint_seconds, loss_sums = (
                progress.step,
                progress.seconds,
                torch.zeros_like(loss_sums),
            )
    return {name: model.detector.eval() for name, model in trainer.models.items()}
