"""Ways to make one pose of many hypotheses (..., H, frames, joints, 3).

Each gives every hypothesis's share in every joint, (..., H, frames, joints). None can see the true pose.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..geometry.camera import pixels_to_rays, project
from ..geometry.root import solve_root
from ..geometry.smoothing import smooth_joints

_COHERENT_SECONDS, _COHERENT_SHARPNESS = 0.15, 2.0


def combine(hypotheses: Tensor, shares: Tensor) -> Tensor:
    return (hypotheses * shares[..., None]).sum(-4)


def equal_shares(hypotheses: Tensor) -> Tensor:
    return hypotheses.new_tensor(1 / hypotheses.shape[-4]).expand(hypotheses.shape[:-1])


def best_joints(costs: Tensor) -> Tensor:
    """For each joint of each frame, the hypothesis of least cost. Ties are shared, as for a joint that was not seen."""
    winners = (costs == costs.amin(-3, keepdim=True)).to(costs)
    return winners / winners.sum(-3, keepdim=True)


def best_poses(costs: Tensor) -> Tensor:
    """For each frame, the hypothesis of least mean cost."""
    return best_joints(costs.mean(-1, keepdim=True)).expand_as(costs)


def reprojection_errors(hypotheses: Tensor, observed: Tensor, camera: Tensor, roots: Tensor | None = None) -> Tensor:
    """Pixels between each hypothesis and `observed` (..., frames, joints, pixels and score); 0 where unseen.

    Without `roots` (..., frames, 3), they are solved for from the mean hypothesis.
    """
    pixels, seen = observed[..., :2], observed[..., 2] > 0
    if roots is None:
        rays = pixels_to_rays(pixels, camera)
        roots = solve_root(hypotheses.mean(-4), rays.nan_to_num(), seen & rays[..., 0].isfinite())
    projected = project(hypotheses + roots[..., None, :, None, :], camera)
    return torch.linalg.vector_norm(projected - pixels.unsqueeze(-4), dim=-1).where(seen.unsqueeze(-3), 0)


def coherent_shares(errors: Tensor, fps: float) -> Tensor:
    """JPMA made steady: a soft choice, by reprojection errors (H, frames, joints) pooled over about half a second."""
    relative = (errors / errors.mean(0).clamp_min(1e-6)).transpose(0, 1)
    everywhere = torch.ones(relative.shape[:-1], dtype=torch.bool)
    costs = smooth_joints(relative, everywhere, (_COHERENT_SECONDS * fps) ** 4, 0)
    return (-_COHERENT_SHARPNESS * costs).softmax(1).transpose(0, 1)


AGGREGATORS: dict[str, Callable[[Tensor, float], Tensor] | None] = {
    "mean": None,
    "jpma": lambda errors, fps: best_joints(errors),
    "pose_jpma": lambda errors, fps: best_poses(errors),
    "coherent_jpma": coherent_shares,
}
"""By name, what turns reprojection errors and the frame rate into shares. The mean needs neither."""
