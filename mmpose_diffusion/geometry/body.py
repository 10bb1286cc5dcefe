"""Bones: their lengths, and poses rebuilt with other lengths."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .skeletons import H36M_PARENTS

STANDARD_HEIGHT = 1.72
"""Metres. One camera cannot see size, so a person is this tall unless the user says otherwise."""


def joints_to_bones(joints: Tensor, parents: Sequence[int] = H36M_PARENTS) -> Tensor:
    """(..., joints, 3) to the vector from each joint's parent; the root's is zero."""
    return joints - joints[..., [max(parent, 0) for parent in parents], :]


def bones_to_joints(bones: Tensor, parents: Sequence[int] = H36M_PARENTS) -> Tensor:
    """The inverse of `joints_to_bones`, with the root at the origin."""
    ancestry = torch.eye(len(parents))
    for joint, parent in enumerate(parents[1:], 1):
        ancestry[joint] += ancestry[parent]
    return (bones.mT @ ancestry.to(bones).T).mT
