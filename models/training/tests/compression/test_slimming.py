import timm
import torch

from speck_training.compression.slimming import slim_backbone


@torch.no_grad()
def test_slimming_duplicate_channels_preserves_the_outputs():
    backbone = timm.create_model("resnet18", features_only=True, out_indices=[1], zero_init_last=False).eval()
    for block in backbone.layer1:
        block.conv1.weight[1::2] = block.conv1.weight[::2]
    calibration_images, test_images = torch.randn(10, 3, 96, 96).split(8)
    (expected,) = backbone(test_images)
    slim_backbone(backbone, 0.5, calibration_images)
    assert backbone.layer1[0].conv1.weight.shape[0] == 32
    assert (backbone(test_images)[0] - expected).std() < 0.03 * expected.std()
