import torch
from torchvision.transforms.functional import pil_to_tensor

from scenes import CLASS_NAMES, create_recipe, create_sampler, draw_scene
from speck_training.networks.detector import SpeckDetector
from speck_training.recipe import ArchitectureConfig
from speck_training.training import initialization
from speck_training.training.stem_distillation import get_stem_layers


def test_distilled_stem_approximates_the_original_features(scene_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(initialization, "STEM_IMAGE_COUNT", 160)
    monkeypatch.setattr(initialization, "STEM_IMAGE_SIZE", 64)
    architecture = ArchitectureConfig(backbone="resnet18", slim=0.25, front=[32], widths=[16], blocks=[0], pyramid=16)
    source = SpeckDetector(architecture.remove_light_stem(), CLASS_NAMES)
    images = source.network.normalize_images(torch.stack([pil_to_tensor(draw_scene(seed)[0]) for seed in range(4)]))
    torch.optim.swa_utils.update_bn([images], source.network.backbone)
    sampler = create_sampler(create_recipe(scene_directory), tmp_path)
    distilled = initialization.convert_architecture(source, architecture, sampler)
    untrained = SpeckDetector(architecture, CLASS_NAMES)
    untrained.load_state_dict(source.state_dict(), strict=False)
    expected, *outputs = (
        get_stem_layers(detector.eval().network.backbone)(images) for detector in (source, distilled, untrained)
    )
    distilled_error, untrained_error = ((output - expected).square().mean() for output in outputs)
    assert distilled_error < 0.5 * untrained_error
