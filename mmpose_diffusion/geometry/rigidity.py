"""Constant bone lengths, reached mostly by moving joints in depth, where a single camera is least sure."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from .body import bones_to_joints, joints_to_bones
from .skeletons import H36M_PARENTS
from .smoothing import smooth

# How far a joint may move across the picture, as a share of how far it may in depth: with exact keypoints, and more
# for each metre by which the poses usually miss them. These and the stiffness are tuned on the validation benchmark.
_SLACK, _SLACK_PER_METRE = 0.22, 13.0
_TUNED_FPS, _STIFFNESS = 15, 5.0
_NEWTON_STEPS = 3


def settle_bones(poses: Tensor, roots: Tensor, misses: Tensor, seen: Tensor, fps: float) -> tuple[Tensor, Tensor]:
    """Root-relative `poses` (frames, 17, 3) whose bones are nearly constant, and those lengths (17,).

    `roots` is (frames, 1, 3); `misses` (frames, 17, 2) lead from the joints to their keypoints, where `seen`.
    """
    miss = misses.norm(dim=-1)[seen].median()
    anchored = (seen[:, 1:] & seen[:, H36M_PARENTS[1:]])[..., None]
    slack = torch.where(anchored, (_SLACK + _SLACK_PER_METRE * miss).clamp(max=1), 1.0).square()
    sight, bones = normalize(roots, dim=-1), joints_to_bones(poses)[:, 1:]

    def measure(bones: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        length = bones.norm(dim=-1, keepdim=True).clamp_min(1e-6)
        return length, bones / length, (bones * sight).sum(-1, keepdim=True) / length

    # A bone shows its length best when it lies across the picture.
    length, _, foreshortening = measure(bones)
    weight = 1 / (slack / 4 + foreshortening.square())
    lengths = (weight * length).sum(0) / weight.sum(0)
    settled = bones
    for _ in range(_NEWTON_STEPS):
        length, direction, foreshortening = measure(settled)
        give = torch.lerp(foreshortening * sight, direction, slack)
        settled = settled + give * (lengths - length) / (slack + (1 - slack) * foreshortening.square())
    change = smooth((settled - bones).flatten(1), torch.ones(len(poses)), _STIFFNESS * (fps / _TUNED_FPS) ** 4, 0)
    return bones_to_joints(pad(bones + change.view_as(bones), (0, 0, 1, 0))), pad(lengths[:, 0], (1, 0))
