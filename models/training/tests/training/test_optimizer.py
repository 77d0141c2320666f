import copy

import torch
from torch import nn

from speck_training.training.optimizer import ADAM_BETAS, Optimizer, orthogonalize_matrices

LEARNING_RATE = torch.tensor(0.01)


def create_network():
    shapes = [(3, 16, 3), (16, 48, 1), (48, 24, 3), (24, 24, 3), (24, 24, 3)]
    return nn.Sequential(*(nn.Conv2d(*shape) for shape in shapes)).to(memory_format=torch.channels_last)


def set_random_gradients(network, seed):
    generator = torch.Generator().manual_seed(seed)
    for parameter in network.parameters():
        parameter.grad = torch.randn(parameter.shape, generator=generator)


def test_orthogonalized_matrices_have_singular_values_near_one():
    singular_values = torch.linalg.svdvals(orthogonalize_matrices(100 * torch.randn(3, 64, 16)))
    assert 0.6 < singular_values.min() < singular_values.max() < 1.3


def test_adam_matches_pytorch():
    network = create_network()
    reference_network = copy.deepcopy(network)
    optimizer, reference = (
        Optimizer(network, use_muon=False),
        torch.optim.Adam(reference_network.parameters(), 0.01, ADAM_BETAS),
    )
    for step in range(5):
        set_random_gradients(network, step)
        set_random_gradients(reference_network, step)
        optimizer.step(LEARNING_RATE)
        reference.step()
    torch.testing.assert_close(network.state_dict(), reference_network.state_dict())


def test_padded_muon_continues_from_unpadded_state_with_the_same_update():
    network = create_network()
    optimizer = Optimizer(network)
    set_random_gradients(network, 0)
    optimizer.step(LEARNING_RATE)
    initial_network, padded_network = copy.deepcopy(network), copy.deepcopy(network)
    padded_optimizer = Optimizer(padded_network, pad_kernels=True)
    padded_optimizer.load_state(optimizer.get_state())
    assert (len(optimizer.muon_groups), len(padded_optimizer.muon_groups)) == (3, 1)
    for current_optimizer in (optimizer, padded_optimizer):
        set_random_gradients(current_optimizer.module, 1)
        current_optimizer.step(LEARNING_RATE)
    for initial, expected, actual in zip(
        *(module.parameters() for module in (initial_network, network, padded_network)), strict=True
    ):
        assert (actual - expected).norm() < 0.1 * (expected - initial).norm()  # bfloat16 rounding differs
