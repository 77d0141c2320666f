import pytest
import torch

from scenes import CLASS_NAMES, create_recipe, create_sampler, write_visdrone
from speck_training.metrics import METRICS
from speck_training.networks.anchors import generate_anchors
from speck_training.networks.assignment import select_candidates
from speck_training.networks.losses import compute_detection_losses, compute_distillation_losses

ANCHORS = generate_anchors(128, 128, torch.device("cpu"))


@pytest.fixture
def sample_batch(scene_directory, tmp_path):
    def sample_from_recipe(directory=scene_directory, dataset_keys=None, **recipe_keys):
        recipe = create_recipe(directory, dataset_keys, batch=4, pastes=3, **recipe_keys)
        return create_sampler(recipe, tmp_path).sample_batch(128, torch.ones(()))

    return sample_from_recipe


def compute_gradients(batch, metric_name="gcd", logits=None, skip_easy_negatives=True):
    """Returns the gradients of the logits, which default to 0, and of the deltas."""
    shape, metric = (len(batch.images), len(ANCHORS)), METRICS[metric_name]
    logits = torch.zeros(*shape, batch.annotated_mask.shape[-1]) if logits is None else logits
    outputs = logits.requires_grad_(), torch.zeros(*shape, 4, requires_grad=True)
    candidates = select_candidates(batch, ANCHORS, metric)
    losses = compute_detection_losses(outputs, batch, ANCHORS, candidates, metric, metric, skip_easy_negatives)
    return torch.autograd.grad(sum(losses.values()), outputs)


def test_unannotated_class_has_no_gradient(sample_batch):
    card = {"classes": {name: {} for name in [*CLASS_NAMES, "boat"]}}
    logit_gradient, _ = compute_gradients(sample_batch(card=card))
    assert logit_gradient.abs().sum((0, 1)).bool().tolist() == [True, True, False]
    logit_gradient, _ = compute_gradients(sample_batch(dataset_keys={"covers": "all"}, card=card))
    assert logit_gradient[..., 2].sum() > 0


def test_ignore_region_has_no_gradient(sample_batch, tmp_path):
    (write_visdrone(tmp_path / "dataset", [0]) / "annotations/000.txt").write_text("0,0,192,128,0,0")
    logit_gradient, delta_gradient = compute_gradients(sample_batch(tmp_path / "dataset", {"long_side": (400, 400)}))
    assert not logit_gradient.any()
    assert not delta_gradient.any()


@pytest.mark.parametrize("metric_name", METRICS)
def test_every_metric_assigns_anchors_with_finite_box_gradients(sample_batch, metric_name):
    batch = sample_batch()
    _, delta_gradient = compute_gradients(batch, metric_name)
    assert delta_gradient.isfinite().all()
    assert delta_gradient.any(-1).sum() >= len(batch.boxes) > 0


def test_static_loss_with_padding_targets_matches_the_sparse_loss(sample_batch):
    batch = sample_batch()
    padding = {name: torch.cat([getattr(batch, name), getattr(batch, name).flip(0)]) for name in ("boxes", "labels")}
    padded_batch = batch._replace(
        **padding,
        image_indices=batch.image_indices.repeat(2),
        valid_mask=torch.cat([batch.valid_mask, ~batch.valid_mask]),
    )
    logits = 2 * torch.randn(len(batch.images), len(ANCHORS), 2) - 6
    actual = compute_gradients(padded_batch, logits=logits, skip_easy_negatives=False)
    torch.testing.assert_close(actual, compute_gradients(batch, logits=logits), rtol=1e-5, atol=3e-6)


def test_preservation_moves_only_the_masked_scores_toward_the_teacher():
    shape = (1, len(ANCHORS))
    student = torch.zeros(*shape, 2, requires_grad=True), torch.zeros(*shape, 4)
    teacher = torch.full((*shape, 2), 0.1), torch.zeros(*shape, 4)
    mask = torch.tensor([True, False]).expand(*shape, 2)
    preserved_gradient, focal_gradient = (
        torch.autograd.grad(
            compute_distillation_losses(student, teacher, ANCHORS, METRICS["gcd"], each)["teacher class"], student[0]
        )[0]
        for each in (mask, None)
    )
    assert (preserved_gradient[..., 0] < 2 * focal_gradient[..., 0]).all()
    assert (focal_gradient < 0).all()
    assert not preserved_gradient[..., 1].any()
