"""The measures of error. Poses are (..., frames, joints, 3) in metres; errors are in millimetres."""

import torch
from torch import Tensor

from ..geometry.alignment import align

PCK_MILLIMETRES = 150
_AUC_THRESHOLDS = torch.linspace(0, PCK_MILLIMETRES, 31)


def joint_errors(poses: Tensor, truth: Tensor) -> Tensor:
    """(..., frames, joints); their mean is MPJPE."""
    return 1000 * torch.linalg.vector_norm(poses - truth, dim=-1)


def aligned_errors(poses: Tensor, truth: Tensor) -> Tensor:
    """The same after each frame is rotated, scaled and moved onto the truth; their mean is P-MPJPE."""
    return joint_errors(align(poses, truth), truth)


def acceleration_errors(poses: Tensor, truth: Tensor) -> Tensor:
    """(..., frames - 2, joints), for each squared frame; their mean is MPJAE."""
    error = poses - truth
    return joint_errors(error[..., 2:, :, :] + error[..., :-2, :, :], 2 * error[..., 1:-1, :, :])


def pck(errors: Tensor) -> Tensor:
    """100 for each error strictly below 150 mm, else 0."""
    return 100.0 * (errors < PCK_MILLIMETRES)


def auc(errors: Tensor) -> Tensor:
    """For each error, the percentage of the thresholds 0, 5, ..., 150 mm that it is strictly below."""
    passed = torch.bucketize(errors.contiguous(), _AUC_THRESHOLDS.to(errors), right=True)
    return 100 - passed * (100 / len(_AUC_THRESHOLDS))
