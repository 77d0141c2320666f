import json
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision import ops

from scenes import PROJECT_ROOT
from speck_training import metrics
from speck_training.metrics import METRICS, compute_gcd, compute_iou

deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=50)
coordinates, sizes = st.floats(-500, 500), st.floats(1, 200)


def create_tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


boxes = st.builds(create_tensor, coordinates, coordinates, sizes, sizes)


def test_gcd_and_iou_match_the_test_vectors_shared_with_the_app():
    cases = json.loads((PROJECT_ROOT / "test/fixtures/gcd-vectors.json").read_text())["cases"]
    a, b, expected_gcd, expected_iou = (
        create_tensor(*(case[key] for case in cases)) for key in ("a", "b", "similarity", "iou")
    )
    torch.testing.assert_close(compute_gcd(a, b), expected_gcd, atol=1e-6, rtol=0)
    torch.testing.assert_close(compute_iou(a, b), expected_iou, atol=1e-6, rtol=0)


@deterministic
@given(boxes, boxes, st.floats(0.1, 50), st.floats(0.1, 50), coordinates)
def test_gcd_is_symmetric_and_scale_invariant(a, b, scale_x, scale_y, shift):
    scale, offset = create_tensor(scale_x, scale_y, scale_x, scale_y), create_tensor(shift, -shift, 0, 0)
    assert compute_gcd(b, a).item() == pytest.approx(compute_gcd(a, b).item())
    assert compute_gcd(a * scale + offset, b * scale + offset).item() == pytest.approx(compute_gcd(a, b).item())


@pytest.mark.parametrize("compute_similarity", [metrics.compute_wd, metrics.compute_nwd])
def test_wasserstein_metrics_are_not_scale_invariant(compute_similarity):
    a, b = create_tensor(0, 0, 8, 8), create_tensor(4, 0, 8, 8)
    assert compute_similarity(10 * a, 10 * b) < 0.7 * compute_similarity(a, b)


@deterministic
@given(boxes, st.floats(1.1, 5))
def test_disjoint_boxes_have_a_gcd_gradient_but_no_iou_gradient(target, relative_offset):
    prediction = (target + create_tensor(relative_offset * target[2], 0, 0, 0)).requires_grad_()
    assert torch.autograd.grad(compute_gcd(prediction, target), prediction)[0][0] < 0
    assert not torch.autograd.grad(compute_iou(prediction, target), prediction)[0].any()


@deterministic
@given(boxes, coordinates)
def test_center_gradient_matches_the_closed_form_at_equal_sizes(target, dx):
    prediction = (target + create_tensor(dx, 0, 0, 0)).requires_grad_()
    (gradient,) = torch.autograd.grad(metrics.compute_gcd_squared_distance(prediction, target), prediction)
    assert gradient[0].item() == pytest.approx(2 * dx / target[2].item() ** 2, abs=1e-9)


@pytest.mark.parametrize("name", METRICS)
def test_equal_boxes_have_zero_loss_and_a_finite_gradient(name):
    prediction = create_tensor(5, 6, 7, 8).requires_grad_()
    loss = METRICS[name].compute_loss(prediction, prediction.detach())
    assert loss.item() == pytest.approx(0, abs=1e-6)
    assert torch.autograd.grad(loss, prediction)[0].isfinite().all()


@deterministic
@given(boxes, boxes)
def test_giou_diou_and_kld_match_pytorch(a, b):
    corner_boxes = [ops.box_convert(box[None], "cxcywh", "xyxy") for box in (a, b)]
    assert metrics.compute_giou(a, b).item() == pytest.approx(ops.generalized_box_iou(*corner_boxes).item(), abs=1e-5)
    assert metrics.compute_diou(a, b).item() == pytest.approx(ops.distance_box_iou(*corner_boxes).item(), abs=1e-5)
    divergence = torch.distributions.kl_divergence(
        *(torch.distributions.Normal(box[:2], box[2:] / 2) for box in (a, b))
    )
    assert metrics.compute_kld(a, b).item() == pytest.approx(1 / (1 + math.log1p(divergence.sum())))
