"""The shipped refiner's network: it steers a bank of smoothers, and decides how far to follow a lifter's opinion."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..geometry.body import bone_lengths
from ..geometry.skeletons import H36M
from ..geometry.smoothing import fill_gaps, smooth_joints
from .base import Features, full_precision
from .conditions import Lens
from .ray_lifter import RayLifter
from .temporal import ResidualDenoiser, Trunk, frames_apart, neighbours_in_time
from .viewpoint import view_axes

_JOINTS = len(H36M)
_FRAMES_PER_TOKEN = 2
_BLUR_FRAMES = (1.0, 2.0, 4.0)
_SMOOTHERS = len(_BLUR_FRAMES) + 2
_USUAL_BONE_METRES = 0.245
_CAMERA_METRES = 6.0


class MotionRefiner(ResidualDenoiser):
    """Takes root-relative poses with a seen flag. Turning, mirroring or scaling them does the same to the result.

    No filter can mend a depth that is steadily wrong. So the poses are also filmed from where their camera seems to
    have stood, and lifted again by a frozen `RayLifter(**prior)`, which runs at half the frame rate.
    """

    takes = "poses"

    def __init__(
        self,
        width: int = 192,
        hidden: int = 256,
        layout: str = "nnannann",
        kernel: int = 7,
        denoiser_width: int = 32,
        velocity_weight: float = 1.0,
        acceleration_weight: float = 2.0,
        prior: dict[str, Any] | None = None,
    ):
        super().__init__(_JOINTS, width, denoiser_width, velocity_weight)
        self.acceleration_weight = acceleration_weight
        self.prior = RayLifter(**(prior or {})).requires_grad_(False)
        self.trunk = Trunk((5 * _FRAMES_PER_TOKEN + 14) * _JOINTS + 9, width, hidden, layout, kernel)
        self.head = nn.Linear(width, (_FRAMES_PER_TOKEN + _SMOOTHERS + 6) * _JOINTS)
        nn.init.zeros_(self.head.weight)

    def encode(self, condition: Tensor) -> Features:
        frames = condition.shape[1]
        with full_precision(condition):
            condition = F.pad(condition, (0, 0, 0, 0, 0, -frames % _FRAMES_PER_TOKEN))
            seen = condition[..., 3:] > 0
            poses = condition[..., :3] * seen
            stiff = smooth_joints(poses, seen[..., 0], 20, 0.1)
            filled = fill_gaps(poses, seen[..., 0], stiffness=1e-3, tension=2e-6, grace=1e-3)
            size = (bone_lengths(stiff).mean((1, 2)) / _USUAL_BONE_METRES).clamp_min(0.05).view(-1, 1, 1, 1)
            before, after = neighbours_in_time(filled)
            roughness = (before + after - 2 * filled) * seen / size
            axes = view_axes(stiff, roughness)[:, None]
            filled, stiff, roughness = filled @ axes.mT / size, stiff @ axes.mT / size, roughness @ axes.mT
        lifted, radius = self._lift_again(filled, seen)
        with full_precision(condition):
            inputs = [_describe(filled, stiff, roughness, seen.float()), _compare(lifted, radius, _to_tokens(stiff))]
        hidden = self.trunk(torch.cat(inputs, -1))
        with full_precision(condition):
            controls = self.head(hidden).unflatten(-1, (_JOINTS, -1))
            poses = _filter(filled, stiff, _to_frames(lifted), seen, controls) @ axes * size
            features = {name: _to_frames(value) for name, value in self.uncertainty(hidden).items()}
        return {name: value[:, :frames] for name, value in {"mean": poses - poses[:, :, :1], **features}.items()}

    def _lift_again(self, poses: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """The prior's poses, at the input's size, and its radii, for each token."""
        share = _to_tokens(seen.float())
        poses, scores = _to_tokens(poses * seen) / share.clamp_min(0.1), (share > 0).float()
        rays = poses[..., :2] / (poses[..., 2:] + _CAMERA_METRES).clamp_min(1) * scores
        opinion = self.prior.encode(torch.cat([rays, scores, torch.full_like(scores, Lens.GUESSED)], -1))
        flat = opinion["mean"][..., :2] * scores
        overlap, square = ((flat * other).sum((1, 2, 3), keepdim=True) + 1e-6 for other in (poses[..., :2], flat))
        return opinion["mean"] * overlap / square, opinion["radius90"][..., None]

    def encoder_losses(self, features: Features, targets: Features) -> dict[str, Tensor]:
        jitter = (features["mean"] - targets["poses"]).diff(n=2, dim=1).norm(dim=-1)
        loss = 20 * self.acceleration_weight * jitter.sum() / features["radius90"].numel()
        return {**super().encoder_losses(features, targets), "loss_acceleration": loss}


def _to_frames(tokens: Tensor) -> Tensor:
    return tokens.repeat_interleave(_FRAMES_PER_TOKEN, 1)


def _to_tokens(frames: Tensor) -> Tensor:
    return frames.unflatten(1, (-1, _FRAMES_PER_TOKEN)).mean(2)


def _compare(lifted: Tensor, radius: Tensor, poses: Tensor) -> Tensor:
    difference = torch.asinh((lifted - poses) / 0.04)
    usual = difference.square().mean(1, keepdim=True).sqrt().expand_as(difference)
    return torch.cat([difference, (radius / 0.1).log(), usual[..., :2].mean(-1, True), usual[..., 2:]], -1).flatten(2)


def _describe(filled: Tensor, stiff: Tensor, roughness: Tensor, seen: Tensor) -> Tensor:
    loudness = torch.log1p(roughness.norm(dim=-1, keepdim=True) / 0.004) / 2
    each_frame = torch.cat([torch.asinh((filled - stiff) / 0.02) / 1.5, loudness, 1 - seen], -1)
    before, after = neighbours_in_time(stiff)
    lengths = bone_lengths(stiff)[..., None]
    stretch = torch.asinh((lengths - lengths.mean(1, keepdim=True)) / 0.01)
    slow = [3 * stiff, torch.asinh(15 * (after - before)), stretch, loudness.mean(1, keepdim=True).expand_as(seen)]
    direction = (loudness * F.normalize(roughness, dim=-1)).flatten(1, 2)
    spread = direction.mT @ direction / (direction.square().sum((1, 2), keepdim=True) + 1)
    spread = (6 * spread - 2 * torch.eye(3).to(spread)).flatten(1)
    tokens = each_frame.shape[1] // _FRAMES_PER_TOKEN
    slow_tokens = _to_tokens(torch.cat(slow, -1)).flatten(2)
    return torch.cat(
        [each_frame.unflatten(1, (tokens, -1)).flatten(2), slow_tokens, spread[:, None].expand(-1, tokens, -1)], -1
    )


def _blur(values: Tensor, sigma: float) -> Tensor:
    distance = frames_apart(values) / sigma
    kernel = torch.exp(-(distance.clamp(max=5) ** 2) / 2) * (distance < 5)
    return ((kernel / kernel.sum(1, keepdim=True)) @ values.flatten(2)).view_as(values)


def _filter(filled: Tensor, stiff: Tensor, lifted: Tensor, seen: Tensor, controls: Tensor) -> Tensor:
    """Apply `controls` (N, tokens, joints, channels): trust in each sample, a mix, a correction, the prior's share."""
    trust, slow = controls.split([_FRAMES_PER_TOKEN, _SMOOTHERS + 6], -1)
    trust = torch.sigmoid(trust + 2).transpose(2, 3).flatten(1, 2)[..., None] + 1e-3
    mix, gain, correction, share = _blur(_to_frames(slow), 1.5).split([_SMOOTHERS, 1, 3, 2], -1)
    # Blurring only what the stiff curve leaves keeps fast motion and the window's ends in place.
    detail = torch.cat([(filled - stiff) * trust, trust], -1)
    poses, mix = stiff, mix.softmax(-1)
    for index, sigma in enumerate(_BLUR_FRAMES):
        blurred = _blur(detail, sigma)
        poses = poses + mix[..., index, None] * blurred[..., :3] / blurred[..., 3:]
    poses = poses + mix[..., -1:] * (filled - stiff)
    # One share for the picture's plane, and one for depth.
    poses = poses + torch.sigmoid(share - 1)[..., [0, 0, 1]] * _blur(lifted - poses, 1.5)
    # The gain closes for clean motion, whose gaps still need a correction.
    return poses + 0.1 * correction * (torch.sigmoid(gain) + _blur(1 - seen.float(), 2.0) * ~seen)
