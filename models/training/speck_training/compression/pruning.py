"""Structured pruning of a trained detector: selects channels, then refits each convolution by least squares."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.compression.channels import (
    ChannelStatistics,
    flatten_by_channel,
    select_channels,
    solve_ridge_regression,
)
from speck_training.compression.tracing import LayerCall, NetworkTrace, trace_network
from speck_training.data.mosaic import Batch
from speck_training.networks.detector import SpeckDetector

type KeptChannels = dict[str, Tensor]  # output channel indices by convolution name

ALL_CHANNELS = slice(None)


def can_prune_to(source: nn.Module, target: nn.Module) -> bool:
    """Returns whether `target` has the layers of `source`, each with at most as many channels."""
    source_state, target_state = source.state_dict(), target.state_dict()
    return source_state.keys() == target_state.keys() and all(
        target_size <= source_size
        for key in source_state
        for source_size, target_size in zip(source_state[key].shape, target_state[key].shape, strict=True)
    )


def merge_overlapping_sets(sets: Iterable[set[str]]) -> list[set[str]]:
    groups = list[set[str]]()
    for names in sets:
        merged_group = names.union(*(group for group in groups if group & names))
        groups = [group for group in groups if not group & names] + [merged_group]
    return groups


def average_statistics(calls: Iterable[LayerCall]) -> ChannelStatistics:
    matrices_by_field = zip(*(call.input_statistics for call in calls), strict=True)
    return ChannelStatistics(*(torch.stack(matrices).mean(0) for matrices in matrices_by_field))


def select_kept_channels(trace: NetworkTrace, target_layers: dict[str, Any]) -> KeptChannels:
    """Convolutions whose outputs are summed, or consumed by the same layer, keep the same channels."""
    kept_channels: KeptChannels = {}
    for group in merge_overlapping_sets(trace.producers.values()):
        statistics = [
            average_statistics(calls)
            for name, calls_by_batch in trace.calls.items()
            if trace.producers[name] & group
            for calls in zip(*calls_by_batch, strict=True)
        ]
        kept_channels |= dict.fromkeys(group, select_channels(statistics, target_layers[min(group)].out_channels))
    return kept_channels


def slice_state_dict(
    state: dict[str, Tensor], producers: dict[str, set[str]], kept_channels: KeptChannels
) -> dict[str, Tensor]:
    def slice_tensor(key: str, value: Tensor) -> Tensor:
        layer_name = key.rpartition(".")[0]
        input_channels = kept_channels[min(producers[layer_name])] if layer_name in producers else ALL_CHANNELS
        if state[f"{layer_name}.weight"].ndim == 1:  # a batch norm
            return value[input_channels] if value.ndim else value
        value = value[kept_channels.get(layer_name, ALL_CHANNELS)]
        return value[:, input_channels] if value.ndim == 4 else value

    return {key: slice_tensor(key, value) for key, value in state.items()}


def refit_layer(layer: Any, inputs: Tensor, calls: list[LayerCall], output_channels: Tensor | slice) -> None:
    """Fits the kernel to the unpruned outputs by weighted least squares, which also corrects errors in `inputs`."""
    gram, cross_product = torch.zeros(()), torch.zeros(())
    for batch_inputs, call in zip(inputs.split([len(call.output) for call in calls]), calls, strict=True):
        patches = flatten_by_channel(
            F.unfold(batch_inputs, layer.kernel_size, padding=layer.padding, stride=layer.stride)
        )
        residuals = flatten_by_channel(call.output[:, output_channels] - layer.forward(batch_inputs))
        weighted_patches = patches * call.position_weights
        gram, cross_product = gram + weighted_patches @ patches.T, cross_product + weighted_patches @ residuals.T
    layer.weight += solve_ridge_regression(gram, cross_product).T.reshape(layer.weight.shape)


def prune_detector(source: SpeckDetector, target: SpeckDetector, batches: list[Batch]) -> None:
    """Initializes `target` with the channels of `source` that most affect the loss. `batches` share one image size."""
    trace, layers = trace_network(source, batches), dict(target.network.eval().named_modules())
    kept_channels = select_kept_channels(trace, layers)
    target.network.load_state_dict(slice_state_dict(source.network.state_dict(), trace.producers, kept_channels))
    pending_layers = {layers[name]: name for name in trace.calls}

    def refit_on_first_call(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        if name := pending_layers.pop(layer, None):
            refit_layer(
                layer, inputs[0], [calls[0] for calls in trace.calls[name]], kept_channels.get(name, ALL_CHANNELS)
            )

    with torch.no_grad(), ExitStack() as hooks:
        for layer in pending_layers:
            hooks.enter_context(layer.register_forward_pre_hook(refit_on_first_call))
        target.network(torch.cat([batch.images for batch in batches]))
