"""Smoothing whose strength follows the keypoints' jitter, and gives way where a joint really accelerates."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .root import mean_over_joints
from .smoothing import smooth_joints

# Tuned on the validation benchmark. Accelerations are in metres for each frame squared.
_TRUST, _PILOT_STIFFNESS, _REACH = 2.5, 0.3, 3
_LEAST_ACCELERATION, _LEAST_JITTER = 0.003, 0.0005


def calm_jitter(poses: Tensor, misses: Tensor, seen: Tensor) -> Tensor:
    """Smooth `poses` (frames, 17, 3), whose joints miss their keypoints by `misses` (frames, 17, 2) where `seen`.

    Exact keypoints leave the poses nearly as they are.
    """
    in_a_row = seen[:-2] & seen[1:-1] & seen[2:]
    if not in_a_row.any():
        return poses
    # What all the joints share is the camera's shake, or the root's.
    misses = misses - mean_over_joints(misses, seen.to(misses))[:, None]
    jitter = misses.diff(n=2, dim=0).norm(dim=-1)[in_a_row].median()
    pilot = smooth_joints(poses, torch.ones_like(seen), _PILOT_STIFFNESS, 0)
    energy = F.pad(pilot.diff(n=2, dim=0).square().sum(-1).T, (_REACH + 1, _REACH + 1), "replicate")
    energy = F.avg_pool1d(energy, 2 * _REACH + 1, 1).T
    return smooth_joints(poses, _TRUST * (energy + _LEAST_ACCELERATION**2) / (jitter**2 + _LEAST_JITTER**2), 1, 0)
