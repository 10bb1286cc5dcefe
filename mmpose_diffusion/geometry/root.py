"""Where a root-relative pose stands, given the rays on which its joints were seen."""

import torch
from torch import Tensor


def root_equations(poses: Tensor, rays: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Normal equations (..., 3, 3) and (..., 3) of x + X = ray * (z + Z), for poses (..., joints, 3)."""
    gap = rays * poses[..., 2:] - poses[..., :2]
    weighted = weights[..., None] * rays
    total, (x, y), zero = weights.sum(-1), weighted.sum(-2).unbind(-1), torch.zeros_like(weights[..., 0])
    matrix = torch.stack([total, zero, -x, zero, total, -y, -x, -y, (weighted * rays).sum((-2, -1))], -1)
    target = torch.cat([(weights[..., None] * gap).sum(-2), -(weighted * gap).sum((-2, -1))[..., None]], -1)
    return matrix.unflatten(-1, (3, 3)), target


def solve_root(poses: Tensor, rays: Tensor, weights: Tensor) -> Tensor:
    """The least-squares translation (..., 3) of each frame by itself."""
    matrix, target = root_equations(poses.double(), rays.double(), weights.double())
    return torch.linalg.solve(matrix + 1e-12 * torch.eye(3).to(matrix), target).to(poses)
