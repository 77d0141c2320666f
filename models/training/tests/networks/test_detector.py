import torch

from scenes import TINY_SHAPE
from speck_training.networks.backbones import SpaceToDepthConv
from speck_training.networks.detector import SpeckDetector
from speck_training.recipe import ArchitectureConfig


def test_weight_transfer_matches_class_outputs_by_name():
    source, target = (
        SpeckDetector(ArchitectureConfig(**TINY_SHAPE), names).eval() for names in (["a", "b", "c"], ["c", "new"])
    )
    target.transfer_weights(source.state_dict(), source.class_names)
    images = torch.randint(256, (1, 3, 64, 64))
    torch.testing.assert_close(target.network(images)[0][..., 0], source.network(images)[0][..., 2])


def test_space_to_depth_form_equals_the_convolution():
    layer, images = SpaceToDepthConv(8), torch.randn(2, 3, 32, 64)
    torch.testing.assert_close(layer.convolve_blocks(images), layer(images))
