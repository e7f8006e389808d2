"""Distances between two sets of features, each a row for every sample."""

import warnings

import torch
from torch import Tensor, nn
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

KID_SUBSETS, KID_SUBSET_SIZE = 100, 1000


class _Given(nn.Identity):
    """What torchmetrics takes for a feature extractor, when the features are at hand."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.num_features = width


def frechet(first: Tensor, second: Tensor) -> float:
    # Few samples span few directions. Turning to those changes no distance, and leaves no rounding noise in the rest.
    turned = torch.linalg.qr(torch.cat([first, second]).double().T, mode="r").R.T
    metric = FrechetInceptionDistance(_Given(turned.shape[1]))
    metric.update(turned[: len(first)], real=False)
    metric.update(turned[len(first) :], real=True)
    return max(float(metric.compute()), 0.0)


def kernel_distance(first: Tensor, second: Tensor) -> float:
    """KID: the unbiased squared MMD under a cubic kernel, over subsets that are drawn alike in every run."""
    size = min(KID_SUBSET_SIZE, len(first), len(second))
    subsets = 1 if size == len(first) == len(second) else KID_SUBSETS
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng([]):  # it warns that it keeps the features
        torch.default_generator.manual_seed(0)
        metric = KernelInceptionDistance(_Given(first.shape[1]), subsets, size)
        metric.update(first.double(), real=False)
        metric.update(second.double(), real=True)
        return float(metric.compute()[0])
