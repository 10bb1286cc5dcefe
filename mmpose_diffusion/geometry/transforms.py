"""Mirroring and rotating points."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize


def mirror(points: Tensor, permutation: Sequence[int]) -> Tensor:
    """Negate x and swap left with right, in (..., joints, channels)."""
    swapped = points[..., permutation, :]
    return torch.cat([-swapped[..., :1], swapped[..., 1:]], -1)


def axis_angle_to_matrix(rotation: Tensor) -> Tensor:
    """Rodrigues' formula: (..., 3) radians to (..., 3, 3)."""
    angle = rotation.norm(dim=-1)[..., None, None]
    x, y, z = normalize(rotation, dim=-1).unbind(-1)
    zero = torch.zeros_like(x)
    cross = torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], -1).unflatten(-1, (3, 3))
    return torch.eye(3).to(cross) + angle.sin() * cross + (1 - angle.cos()) * (cross @ cross)


def look_along(rays: Tensor) -> Tensor:
    """The least turn that puts each ray (..., 2) on the optical axis: `points @ turn.mT` is the turned view."""
    x, y = rays.unbind(-1)
    z = (1 + x * x + y * y).rsqrt()
    x, y, k = x * z, y * z, 1 / (1 + z)
    rows = [1 - x * x * k, -x * y * k, -x, -x * y * k, 1 - y * y * k, -y, x, y, z]
    return torch.stack(rows, -1).unflatten(-1, (3, 3))


def frame_from(up: Tensor, left: Tensor) -> Tensor:
    """Rows (left, up, forward) of the body frame (..., 3, 3) that keeps `up` exactly and `left` nearly."""
    up = normalize(up, dim=-1)
    forward = normalize(torch.linalg.cross(left, up), dim=-1)
    return torch.stack([torch.linalg.cross(up, forward), up, forward], -2)
