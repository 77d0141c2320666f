import pytest
import torch

from scenes import CLASS_NAMES, create_recipe, create_sampler
from speck_training.export.exporter import export_model, prepare_torchvision_network
from speck_training.metrics import METRICS
from speck_training.networks.torchvision_detector import TorchvisionDetector
from speck_training.recipe import ArchitectureConfig, ModelMetadata
from speck_training.training.trainer import RuntimeOptions, Trainer

ARCHITECTURE = ArchitectureConfig(backbone="resnet18")


@pytest.mark.parametrize(
    ("detector_type", "box_loss_name"), [("retinanet", "box"), ("faster-rcnn", "loss_rpn_box_reg")]
)
def test_losses_decrease_on_a_repeated_batch(scene_directory, tmp_path, detector_type, box_loss_name):
    sampler = create_sampler(
        create_recipe(scene_directory, detector=detector_type, batch=1, rate=1e-4, hold=1), tmp_path
    )
    detector = TorchvisionDetector(detector_type, ARCHITECTURE, CLASS_NAMES)
    trainer = Trainer([detector], sampler, RuntimeOptions(torch.device("cpu"), tmp_path))
    first_losses, *_, last_losses = [trainer.run_step(step=0, progress=0.9) for _ in range(10)]
    assert sum(last_losses.values()) < 0.7 * sum(first_losses.values())
    assert last_losses[box_loss_name] < 0.8 * first_losses[box_loss_name]


def test_retinanet_is_exported_in_every_precision(tmp_path):
    source = prepare_torchvision_network(TorchvisionDetector("retinanet", ARCHITECTURE, ["boat"]).eval().network)
    images = [torch.randint(256, (1, 3, 128, 128), dtype=torch.uint8)]
    rms_errors = export_model(source, ModelMetadata(id="boats"), ["boat"], images, tmp_path)
    assert set(rms_errors) == {"float32", "float16", "int8"}


def test_gcd_assigns_proposals_at_the_papers_thresholds():
    detector = TorchvisionDetector("faster-rcnn", ARCHITECTURE, ["car"])
    detector.set_proposal_metric(METRICS["gcd"])
    target_boxes = torch.tensor([[0.0, 0, 10, 10]])
    # The similarities are 1, 0.82, 0.78, 0.22 and 0.18.
    anchors = target_boxes + torch.tensor([0, 2, 2.5, 15, 17])[:, None] * torch.tensor([1, 0, 1, 0])
    (anchor_labels,), _ = detector.network.rpn.assign_targets_to_anchors([anchors], [{"boxes": target_boxes}])
    assert anchor_labels.tolist() == [1, 1, -1, -1, 0]
