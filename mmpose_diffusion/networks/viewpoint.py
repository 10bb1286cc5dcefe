"""Guessing where the camera stood, from nothing but an estimator's 3D poses."""

import torch
from torch import Tensor

from ..geometry.skeletons import H36M
from ..geometry.transforms import frame_from

_HIPS, _KNEES, _ANKLES = (H36M.indices(f"left_{part}", f"right_{part}") for part in ("hip", "knee", "ankle"))
_THORAX, _NOSE, _HEAD = H36M.indices("thorax", "nose", "head")
_OUTLIER_METRES = 0.3
# Jitter below this tells nothing of the camera's pitch.
_QUIET_METRES = 0.01


def view_axes(poses: Tensor, roughness: Tensor) -> Tensor:
    """Rows (N, 3, 3) of a camera for smooth `poses` and the input's second differences, both (N, frames, 17, 3).

    It looks along the worst jitter, since estimators are least sure of depth. The person appears upright, unmirrored,
    and not from below.
    """
    left, up, forward = _body_axes(poses).unbind(1)
    jitter = (roughness - roughness.mean(2, keepdim=True)).flatten(1, 2)
    jitter = jitter / (1 + jitter.norm(dim=-1, keepdim=True) / _OUTLIER_METRES)
    spread = jitter.mT @ jitter / jitter.shape[1]

    def along(first: Tensor, second: Tensor) -> Tensor:
        return (first[:, None] @ spread @ second[..., None])[:, 0]

    yaw = torch.atan2(2 * along(left, forward), along(forward, forward) - along(left, left)) / 2
    right, ahead = _turn(left, forward, yaw)
    lead = (along(ahead, ahead) - along(up, up)).clamp_min(0) + _QUIET_METRES**2
    pitch = torch.atan2(2 * along(up, ahead), lead) / 2
    up, ahead = _turn(up, ahead, pitch)
    side = torch.where(pitch < 0, -1, 1)
    return torch.stack([side * right, -up, -side * ahead], 1)


def _turn(first: Tensor, second: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return angle.cos() * first - angle.sin() * second, angle.sin() * first + angle.cos() * second


def _body_axes(poses: Tensor) -> Tensor:
    hips, knees, ankles = (poses[:, :, pair] for pair in (_HIPS, _KNEES, _ANKLES))
    up, left = poses[:, :, _THORAX] - ankles.mean(2), hips[:, :, 0] - hips[:, :, 1]
    axes = frame_from(up.mean(1), left[:, left.shape[1] // 2])
    # Knees bend backwards and the nose points forwards; where they seem not to, the input is mirrored.
    nose = poses[:, :, _NOSE] - (poses[:, :, _THORAX] + poses[:, :, _HEAD]) / 2
    bend = torch.linalg.cross(knees - hips, ankles - knees).sum(2) + torch.linalg.cross(up, nose)
    axes[:, 2] *= torch.where((bend * left).sum((1, 2)) < 0, -1, 1)[:, None]
    return axes.where(torch.linalg.det(axes).abs()[:, None, None] > 0.5, torch.eye(3).to(axes))
