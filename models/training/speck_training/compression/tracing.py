"""Records each convolution's producers, activations and loss gradients on calibration batches."""

from collections import defaultdict
from contextlib import ExitStack
from typing import Any, NamedTuple

from torch import Tensor, nn

from speck_training.compression.channels import ChannelStatistics, flatten_by_channel
from speck_training.data.mosaic import Batch
from speck_training.metrics import METRICS
from speck_training.networks.anchors import generate_anchors
from speck_training.networks.assignment import select_candidates
from speck_training.networks.detector import SpeckDetector
from speck_training.networks.losses import compute_detection_losses

MIN_POSITION_WEIGHT = 0.5  # added to gradient norms whose mean is 1


class LayerCall(NamedTuple):
    """One call of a convolution on one batch. A head's convolution is called once per pyramid level."""

    input_statistics: ChannelStatistics
    output: Tensor
    position_weights: Tensor


class NetworkTrace(NamedTuple):
    producers: dict[str, set[str]]
    """For each convolution and batch norm, the convolutions whose output channels are its input."""
    calls: dict[str, list[list[LayerCall]]]
    """For each convolution that has a producer, its calls by batch and then in call order."""


def compute_position_weights(features: Tensor) -> Tensor:
    """Weights each spatial position by its gradient norm, so that background does not dominate."""
    assert features.grad is not None
    gradient_norms: Tensor = features.grad.norm(dim=1).flatten()
    return gradient_norms / gradient_norms.mean().clamp(min=1e-30) + MIN_POSITION_WEIGHT


def summarize_call(inputs: Tensor, output: Tensor) -> LayerCall:
    assert inputs.grad is not None
    covariance = flatten_by_channel(inputs.detach()).cov(aweights=compute_position_weights(inputs))
    gradient = flatten_by_channel(inputs.grad)
    statistics = ChannelStatistics(covariance, gradient @ gradient.T)
    return LayerCall(statistics, output.detach().half(), compute_position_weights(output))


def trace_network(detector: SpeckDetector, batches: list[Batch]) -> NetworkTrace:
    network, trace = detector.network.eval(), NetworkTrace(defaultdict(set), defaultdict(list))
    layer_names = {layer: name for name, layer in network.named_modules()}
    names_by_grad_fn, activations = dict[Any, str](), defaultdict[str, list[tuple[Tensor, Tensor]]](list)

    def find_producers(grad_fn: Any) -> set[str]:
        if grad_fn in names_by_grad_fn:
            return {names_by_grad_fn[grad_fn]}
        return {name for parent, _ in grad_fn.next_functions if parent for name in find_producers(parent)}

    def record_producers(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        if inputs[0].grad_fn:
            trace.producers[layer_names[layer]] |= find_producers(inputs[0].grad_fn)
        return inputs[0].view_as(inputs[0])  # a separate autograd node receives only this layer's gradient

    def record_activations(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        if isinstance(layer, nn.Conv2d):
            names_by_grad_fn[output.grad_fn] = layer_names[layer]
            if inputs[0].grad_fn:
                inputs[0].retain_grad()
                output.retain_grad()
                activations[layer_names[layer]].append((inputs[0], output))

    with ExitStack() as hooks:
        for layer in (layer for layer in layer_names if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)):
            hooks.enter_context(layer.register_forward_pre_hook(record_producers))
            hooks.enter_context(layer.register_forward_hook(record_activations))
        for batch in batches:
            anchors, metric = generate_anchors(*batch.images.shape[-2:], batch.images.device), METRICS["gcd"]
            candidates = select_candidates(batch, anchors, metric)
            losses = compute_detection_losses(network(batch.images), batch, anchors, candidates, metric, metric)
            (losses["class"] + losses["box"]).backward()
            for name, pairs in activations.items():
                trace.calls[name].append([summarize_call(*pair) for pair in pairs])
            names_by_grad_fn.clear()
            activations.clear()
    return trace
