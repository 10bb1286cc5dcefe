"""Where root-relative poses (..., joints, 3) stand, given the rays (..., joints, 2) on which they were seen."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from .smoothing import smooth

NEAREST_ROOT = 0.3
_FARTHEST_ROOT = 300.0
_OUTLIER_METRES = 0.06
# Tuned at this frame rate, on the validation benchmark.
_TUNED_FPS, _DEPTH_STIFFNESS, _SIDEWAYS_STIFFNESS = 15, 1.5, 4.0


def mean_over_joints(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights[..., None]).sum(-2) / weights.sum(-1, keepdim=True).clamp_min(1e-9)


def _depth(poses: Tensor, rays: Tensor, weights: Tensor, guide: Tensor) -> tuple[Tensor, Tensor]:
    """Z in x + X = ray * (z + Z), and its weight. With the rays as `guide`, this is least squares."""
    lever = (guide - mean_over_joints(guide, weights)[..., None, :]) * weights[..., None]
    weight = (lever * rays).sum((-2, -1))
    return (lever * (poses[..., :2] - rays * poses[..., 2:])).sum((-2, -1)) / weight.clamp_min(1e-12), weight


def _offsets(poses: Tensor, rays: Tensor, depth: Tensor) -> Tensor:
    """The X and Y that each joint asks for."""
    return misses_of(poses + pad(depth[..., None, None], (2, 0)), rays)


def misses_of(joints: Tensor, rays: Tensor) -> Tensor:
    """Metres (..., joints, 2) across the picture from camera-frame `joints` to their rays."""
    return rays * joints[..., 2:] - joints[..., :2]


def solve_root(poses: Tensor, rays: Tensor, weights: Tensor) -> Tensor:
    """The least-squares translation (..., 3) of each frame by itself."""
    depth, _ = _depth(poses, rays, weights, rays)
    return torch.cat([mean_over_joints(_offsets(poses, rays, depth), weights), depth[..., None]], -1)


def solve_root_path(poses: Tensor, rays: Tensor, weights: Tensor, fps: float) -> Tensor:
    """A smooth path (frames, 3) that discounts stray joints, and carries on through frames with none."""
    rate = (fps / _TUNED_FPS) ** 3
    depth = _depth(poses, rays, weights, rays)[0].clamp(NEAREST_ROOT, _FARTHEST_ROOT)
    trust = weights
    for _ in range(2):
        offsets = _offsets(poses, rays, depth)
        sideways = mean_over_joints(offsets, trust)[:, None]
        trust = weights / (1 + (offsets - sideways).square().sum(-1) / _OUTLIER_METRES**2)
        # Noisy rays as their own guide would pull the person towards the camera.
        guide = (poses[..., :2] + sideways) / (poses[..., 2:] + depth[:, None, None]).clamp_min(0.1)
        depth, weight = _depth(poses, rays, trust, guide)
        depth = depth.clamp(NEAREST_ROOT, _FARTHEST_ROOT)
    weight = weight.clamp_min(0) + 1e-9 * trust.sum(-1)
    depth = smooth(depth[:, None], weight, _DEPTH_STIFFNESS * rate, 1e-3)[:, 0].clamp(NEAREST_ROOT, _FARTHEST_ROOT)
    sideways = smooth(
        mean_over_joints(_offsets(poses, rays, depth), trust), trust.sum(-1), _SIDEWAYS_STIFFNESS * rate, 0.02
    )
    return torch.cat([sideways, depth[:, None]], -1)
