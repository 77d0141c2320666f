"""A frozen DINOv2 embedding with a linear probe."""

from typing import Any

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional as F

from speck_training.verifier.samples import CROP_SIZE

BACKBONE_NAME = "vit_small_patch14_dinov2.lvd142m"
CENTER_PATCHES = slice(2, 6)  # of 8 on each side
L2_WEIGHT = 0.05
EMBEDDING_SIZE = 32


class FeatureExtractor(nn.Module):
    """Maps uint8 [crop, y, x, RGB or RGBA] to the class token and the mean of the central patch tokens."""

    def __init__(self, **backbone_options: Any) -> None:
        super().__init__()
        options: dict[str, Any] = {"pretrained": True, "img_size": CROP_SIZE} | backbone_options
        self.backbone: Any = timm.create_model(BACKBONE_NAME, **options).eval().requires_grad_(False)
        self.mean, self.std = 255 * torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])

    def forward(self, crops: Tensor) -> Tensor:
        tokens = self.backbone.forward_features(((crops[..., :3].float() - self.mean) / self.std).permute(0, 3, 1, 2))
        patches = tokens[:, 1:].unflatten(1, self.backbone.patch_embed.grid_size)
        return torch.cat([tokens[:, 0], patches[:, CENTER_PATCHES, CENTER_PATCHES].mean((1, 2))], 1)


def fit_logistic_regression(features: Tensor, is_positive: Tensor) -> Tensor:
    """Returns the weights followed by the bias. The two classes have equal total weight."""
    sample_weights = 0.5 / torch.where(is_positive, is_positive.sum(), (~is_positive).sum())
    parameters = torch.zeros(features.shape[1] + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([parameters], max_iter=100, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        logits = features @ parameters[:-1] + parameters[-1]
        loss = F.binary_cross_entropy_with_logits(logits, is_positive.float(), sample_weights, reduction="sum")
        loss = loss + L2_WEIGHT * parameters[:-1].square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    return parameters.detach()


class Verifier(nn.Module):
    """Maps crops to the probe's logit and a unit-length embedding, which the app uses to learn from reviews."""

    def __init__(self, extractor: FeatureExtractor, features: Tensor, is_positive: Tensor) -> None:
        """Fits the probe and the embedding's projection to the `features` of the training crops."""
        super().__init__()
        self.extractor, self.mean, self.std = extractor, features.mean(0), features.std(0) + 1e-6
        standardized = (features - self.mean) / self.std
        self.probe = fit_logistic_regression(standardized, is_positive)
        # Partial whitening keeps the first principal components from dominating the similarity.
        variances, components = torch.linalg.eigh(standardized.T.cov())
        self.projection = components[:, -EMBEDDING_SIZE:] / variances[-EMBEDDING_SIZE:].clamp(1e-6) ** 0.25

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        standardized = (self.extractor(crops) - self.mean) / self.std
        return standardized @ self.probe[:-1] + self.probe[-1], F.normalize(standardized @ self.projection)
