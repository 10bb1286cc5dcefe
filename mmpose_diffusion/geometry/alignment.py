"""Procrustes alignment."""

import torch
from torch import Tensor


def best_rotation(source: Tensor, target: Tensor) -> Tensor:
    """The rotation (..., 3, 3), never a reflection, for which `source @ rotation` is nearest `target` (..., N, 3)."""
    left, _, right = torch.linalg.svd(source.mT @ target)
    left[..., 2] *= torch.linalg.det(left @ right).sign()[..., None]
    return left @ right


def align(source: Tensor, target: Tensor) -> Tensor:
    """`source` (..., joints, 3) rotated, scaled and moved to lie nearest `target`."""
    centre = target.mean(-2, keepdim=True)
    source, target = source - source.mean(-2, keepdim=True), target - centre
    turned = source @ best_rotation(source, target)
    scale = (turned * target).sum((-2, -1), keepdim=True) / source.square().sum((-2, -1), keepdim=True).clamp_min(1e-12)
    return turned * scale + centre
