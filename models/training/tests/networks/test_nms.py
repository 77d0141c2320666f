import json

import pytest
import torch

from scenes import PROJECT_ROOT
from speck_training.networks.nms import NmsConfig, apply_nms


@pytest.fixture
def cases():
    return json.loads((PROJECT_ROOT / "test/fixtures/agreement-vectors.json").read_text())["cases"]


def create_candidates(cases):
    """Returns logits and boxes, with the boxes of case i at x = 100 i."""
    rows = [(score, 100.0 * index) for index, case in enumerate(cases) for score in case["scores"]]
    return torch.tensor([[score] for score, _ in rows]).logit(), torch.tensor([[x, 50, 30, 20] for _, x in rows])


def test_scores_match_the_test_vectors_shared_with_the_app(cases):
    detections = apply_nms(*create_candidates(cases))
    assert detections.scores.tolist() == pytest.approx(
        sorted((case["score"] for case in cases), reverse=True), abs=1e-5
    )
    assert detections.boxes[:3, 0].tolist() == pytest.approx([400, 0, 300])


def test_scores_are_unchanged_without_expected_votes(cases):
    detections = apply_nms(*create_candidates(cases), NmsConfig(expected_votes=None))
    assert detections.scores.tolist() == pytest.approx(sorted((max(case["scores"]) for case in cases), reverse=True))
