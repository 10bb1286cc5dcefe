"""Bones: their lengths, and poses rebuilt with other lengths."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from .skeletons import H36M, H36M_PARENTS

STANDARD_HEIGHT = 1.72
"""Metres. One camera cannot see size, so a person is this tall unless the user says otherwise."""
_STATURE_PER_CHAIN = 1.06


def joints_to_bones(joints: Tensor, parents: Sequence[int] = H36M_PARENTS) -> Tensor:
    """(..., joints, 3) to the vector from each joint's parent; the root's is zero."""
    return joints - joints[..., [max(parent, 0) for parent in parents], :]


def bones_to_joints(bones: Tensor, parents: Sequence[int] = H36M_PARENTS) -> Tensor:
    """The inverse of `joints_to_bones`, with the root at the origin."""
    ancestry = torch.eye(len(parents))
    for joint, parent in enumerate(parents[1:], 1):
        ancestry[joint] += ancestry[parent]
    return (bones.mT @ ancestry.to(bones).T).mT


def bone_lengths(joints: Tensor) -> Tensor:
    """(..., 17, 3) to (..., 17)."""
    return torch.linalg.vector_norm(joints_to_bones(joints), dim=-1)


def with_bone_lengths(poses: Tensor, lengths: Tensor) -> Tensor:
    """The nearby root-relative poses (frames, 17, 3) whose bones have `lengths` (17,)."""
    return bones_to_joints(normalize(joints_to_bones(poses), dim=-1) * lengths[:, None])


def estimate_stature(poses: Tensor) -> float:
    """A rough height in metres for Human3.6M-order poses, from the bones between ankle and head."""
    lengths = bone_lengths(poses).median(0).values
    legs = lengths[H36M.indices("left_knee", "left_ankle", "right_knee", "right_ankle")].sum() / 2
    return _STATURE_PER_CHAIN * float(legs + lengths[H36M.indices("spine", "thorax", "nose", "head")].sum())
