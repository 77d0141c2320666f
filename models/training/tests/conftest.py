import pytest
import torch

from scenes import write_yolo

# The tensors are small, so more threads only add contention.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def scene_directory(tmp_path_factory):
    return write_yolo(tmp_path_factory.mktemp("scenes"), range(20))
