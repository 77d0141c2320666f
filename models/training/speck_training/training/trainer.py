"""One optimization step of several models on the same batch, run eagerly or replayed as a CUDA graph."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from speck_training.data.mosaic import Batch, MosaicSampler, seed_cpu_rng
from speck_training.errors import InputError
from speck_training.metrics import METRICS
from speck_training.networks.anchors import generate_anchors
from speck_training.networks.assignment import select_candidates
from speck_training.networks.detector import Detector, SpeckDetector, create_autocast
from speck_training.networks.losses import (
    Losses,
    compute_detection_losses,
    compute_distillation_losses,
    get_annotated_anchors,
)
from speck_training.networks.retinanet import NetworkOutputs
from speck_training.networks.serialization import load_detector
from speck_training.networks.torchvision_detector import TorchvisionDetector
from speck_training.recipe import ModelConfig, Recipe
from speck_training.training.optimizer import Optimizer

SPECK_LEARNING_RATE, TORCHVISION_LEARNING_RATE = 2e-3, 2e-4
ONLINE_DISTILLATION_START, ONLINE_DISTILLATION_RAMP = 0.15, 0.15  # fractions of the run
MAX_STREAM_COUNT, GRAPH_WARMUP_STEPS, RECOMPILE_LIMIT = 4, 2, 64


@dataclass(frozen=True)
class RuntimeOptions:
    """Settings that affect speed, not the training objective."""

    device: torch.device
    cache_directory: Path
    decode_thread_count: int = 12
    use_compiler: bool = False
    use_cuda_graph: bool = True
    use_cuda_streams: bool = True
    checkpoint_interval_seconds: float = 30


def compute_learning_rate_factor(progress: float, recipe: Recipe) -> float:
    """Linear warmup, a constant phase, then linear decay. `progress` is the completed fraction of the run."""
    return min((progress + 1e-3) / recipe.warmup_end, 1, (1.002 - progress) / (1.002 - recipe.decay_start))


def compute_distillation_weight(progress: float, recipe: Recipe) -> float:
    """An online teacher is phased in, because its early predictions are poor."""
    ramp = (progress - ONLINE_DISTILLATION_START) / ONLINE_DISTILLATION_RAMP
    return min(1, max(0, ramp)) if recipe.has_online_teacher else 1


def move_to_device(detector: Detector, device: torch.device) -> Detector:
    detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return detector


def load_teacher(path: Path, class_names: list[str]) -> Detector:
    teacher = load_detector(path)
    if not isinstance(teacher, SpeckDetector):
        raise InputError(f'The teacher {path} is a "{teacher.detector_type}" detector, but must be a "speck" detector.')
    if teacher.class_names != class_names:
        raise InputError(f"The teacher's classes ({', '.join(teacher.class_names)}) differ from the student's.")
    return teacher.requires_grad_(False)


def run_network(network: nn.Module, images: Tensor) -> NetworkOutputs:
    outputs: NetworkOutputs = network(images)
    return outputs


class ModelState:
    """A detector in training mode, with its optimizer."""

    def __init__(self, detector: Detector, config: ModelConfig, device: torch.device, pad_kernels: bool) -> None:
        self.detector, self.config = move_to_device(detector, device).train(), config
        modules = dict(detector.network.named_modules())
        for name in config.frozen_modules:
            if name not in modules:
                raise InputError(f'frozen: the network has no module named "{name}".')
            modules[name].requires_grad_(False).eval()
        if not any(parameter.requires_grad for parameter in detector.parameters()):
            raise InputError("frozen: every parameter is frozen.")
        is_speck = isinstance(detector, SpeckDetector)
        self.optimizer = Optimizer(detector, use_muon=is_speck, pad_kernels=pad_kernels)
        self.peak_learning_rate = config.learning_rate or (
            SPECK_LEARNING_RATE if is_speck else TORCHVISION_LEARNING_RATE
        )
        self.assigner, self.box_metric = METRICS[config.assigner or "gcd"], METRICS[config.box_loss]


class Trainer:
    def __init__(self, detectors: list[Detector], sampler: MosaicSampler, options: RuntimeOptions) -> None:
        """`detectors` are in the order of `Recipe.resolve_models`."""
        self.sampler, self.recipe, self.device = sampler, sampler.recipe, options.device
        is_static, is_cuda = sampler.has_static_shapes, self.device.type == "cuda"
        self.models = {
            name: ModelState(detector, config, self.device, pad_kernels=is_static)
            for detector, (name, config) in zip(detectors, self.recipe.resolve_models().items(), strict=True)
        }
        if self.recipe.preserves_teacher:
            for detector in detectors:
                detector.eval()  # batch statistics would follow the new data
        self.teacher = None
        if self.recipe.teacher_weights_path:
            self.teacher = move_to_device(
                load_teacher(self.recipe.teacher_weights_path, detectors[0].class_names), self.device
            )

        # A CUDA graph reads these tensors by address, so they are only updated in place.
        self.learning_rate_factor, self.distillation_weight = (torch.zeros((), device=self.device) for _ in range(2))
        self.augmentation_strength = torch.zeros((), device=sampler.atlas.device)
        self.anchors = {size: generate_anchors(size, size, self.device) for size in self.recipe.image_sizes}

        def compile_if[Function: Callable[..., object]](condition: bool, function: Function) -> Function:
            return torch.compile(function, dynamic=False) if condition else function  # type: ignore[return-value]

        if options.use_compiler:
            torch._dynamo.config.recompile_limit = RECOMPILE_LIMIT  # each model and image size is one compilation
        self.run_network = compile_if(options.use_compiler, run_network)
        self.compute_detection_losses = compile_if(options.use_compiler and is_static, compute_detection_losses)
        self.compute_distillation_losses = compile_if(options.use_compiler and is_static, compute_distillation_losses)

        is_speck = self.recipe.detector_type == "speck"
        has_streams = options.use_cuda_streams and is_cuda and is_speck and len(self.models) > 1
        self.streams = [
            torch.cuda.Stream() for _ in range(min(len(self.models), MAX_STREAM_COUNT) if has_streams else 0)
        ]
        self.uses_cuda_graph = options.use_cuda_graph and is_cuda and is_speck and is_static
        self.step_functions: dict[int, Callable[[], Losses]] = {
            size: partial(self._optimize_batch, size) for size in self.anchors
        }

    def capture_graphs(self) -> None:
        """Captures one CUDA graph per image size. The warmup steps have a learning rate of 0."""
        self.learning_rate_factor.zero_()
        self.step_functions = {size: capture_cuda_graph(function) for size, function in self.step_functions.items()}

    def run_step(self, step: int, progress: float) -> Losses:
        """Returns detached losses, which the next step may overwrite. A CPU batch depends only on the arguments."""
        recipe = self.recipe
        seed_cpu_rng(recipe.seed, step)
        self.learning_rate_factor.fill_(compute_learning_rate_factor(progress, recipe))
        self.distillation_weight.fill_(compute_distillation_weight(progress, recipe))
        self.augmentation_strength.fill_(progress < recipe.weak_augmentation_start)
        return self.step_functions[recipe.image_sizes[step % len(recipe.image_sizes)]]()

    def _optimize_batch(self, image_size: int) -> Losses:
        batch = self.sampler.sample_batch(image_size, self.augmentation_strength).to(self.device)
        is_speck = self.recipe.detector_type == "speck"
        model_losses = self._optimize_speck_models(batch) if is_speck else self._optimize_torchvision_models(batch)
        return {
            f"{model_name} {loss_name}" if self.recipe.models else loss_name: loss.detach()
            for model_name, losses in zip(self.models, model_losses, strict=True)
            for loss_name, loss in losses.items()
        }

    def _update_model(self, model: ModelState, loss_terms: list[Tensor]) -> None:
        torch.stack(loss_terms).sum().backward()
        model.optimizer.step(self.learning_rate_factor * model.peak_learning_rate)

    def _optimize_torchvision_models(self, batch: Batch) -> list[Losses]:
        model_losses = []
        for model in self.models.values():
            assert isinstance(model.detector, TorchvisionDetector)
            model_losses.append(model.detector.compute_losses(batch, model.config.box_loss, model.config.assigner))
            self._update_model(model, list(model_losses[-1].values()))
        return model_losses

    def _select_stream(self, model_index: int) -> AbstractContextManager[object]:
        return torch.cuda.stream(self.streams[model_index % len(self.streams)]) if self.streams else nullcontext()

    def _optimize_speck_models(self, batch: Batch) -> list[Losses]:
        """Tensors that cross streams stay referenced until the final join, so their memory is not reused early."""
        models, anchors = list(self.models.values()), self.anchors[batch.images.shape[-1]]
        assigners = dict.fromkeys(model.assigner for model in models)
        candidates = {assigner: select_candidates(batch, anchors, assigner) for assigner in assigners}
        with torch.no_grad(), create_autocast(self.device):
            teacher_outputs = self.run_network(self.teacher.network, batch.images) if self.teacher else None
        preserved_mask = ~get_annotated_anchors(batch, anchors) if self.recipe.preserves_teacher else None

        for stream in self.streams:
            stream.wait_stream(torch.cuda.current_stream())
        model_outputs, model_losses = [], []
        for index, model in enumerate(models):
            with self._select_stream(index), create_autocast(self.device):
                model_outputs.append(self.run_network(model.detector.network, batch.images))
        if self.recipe.has_online_teacher:
            teacher_outputs = model_outputs[0][0].detach(), model_outputs[0][1].detach()
            for stream in self.streams[1:]:
                stream.wait_stream(self.streams[0])

        skip_easy_negatives = not self.sampler.has_static_shapes
        for index, (model, outputs) in enumerate(zip(models, model_outputs, strict=True)):
            with self._select_stream(index):
                losses = self.compute_detection_losses(
                    outputs,
                    batch,
                    anchors,
                    candidates[model.assigner],
                    model.assigner,
                    model.box_metric,
                    skip_easy_negatives,
                )
                distillation_losses = {}
                if teacher_outputs and (self.teacher or index > 0):
                    distillation_losses = self.compute_distillation_losses(
                        outputs, teacher_outputs, anchors, model.box_metric, preserved_mask
                    )
                weighted_losses = [self.distillation_weight * loss for loss in distillation_losses.values()]
                self._update_model(model, [*losses.values(), *weighted_losses])
                model_losses.append(losses | distillation_losses)
        for stream in self.streams:
            torch.cuda.current_stream().wait_stream(stream)
        return model_losses


def capture_cuda_graph(run_step: Callable[[], Losses]) -> Callable[[], Losses]:
    """Runs `run_step` GRAPH_WARMUP_STEPS times, captures it, and returns a function that replays it."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(GRAPH_WARMUP_STEPS):
            run_step()
            torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        losses = run_step()

    def replay_step() -> Losses:
        graph.replay()
        return losses

    return replay_step
