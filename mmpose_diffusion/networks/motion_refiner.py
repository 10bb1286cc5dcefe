"""The shipped refiner's network: it steers a bank of smoothers, and adds a smooth correction."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..geometry.body import bone_lengths
from ..geometry.skeletons import H36M
from ..geometry.smoothing import smooth_joints
from ..geometry.transforms import frame_from
from .base import Features, full_precision
from .temporal import ResidualDenoiser, Trunk, neighbours_in_time

_JOINTS = len(H36M)
_FRAMES_PER_TOKEN = 2
_BLUR_FRAMES = (1.0, 2.0, 4.0)
_SMOOTHERS = len(_BLUR_FRAMES) + 2
_USUAL_BONE_METRES = 0.245
_HIPS, _KNEES, _ANKLES = (H36M.indices(f"left_{part}", f"right_{part}") for part in ("hip", "knee", "ankle"))
_THORAX, _NOSE, _HEAD = H36M.indices("thorax", "nose", "head")


class MotionRefiner(ResidualDenoiser):
    """Takes root-relative poses with a seen flag. Turning, mirroring or scaling them does the same to the result."""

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
    ):
        super().__init__(_JOINTS, width, denoiser_width, velocity_weight)
        self.acceleration_weight = acceleration_weight
        self.trunk = Trunk((5 * _FRAMES_PER_TOKEN + 8) * _JOINTS + 9, width, hidden, layout, kernel)
        self.head = nn.Linear(width, (_FRAMES_PER_TOKEN + _SMOOTHERS + 4) * _JOINTS)
        nn.init.zeros_(self.head.weight)

    def encode(self, condition: Tensor) -> Features:
        frames = condition.shape[1]
        with full_precision(condition):
            condition = F.pad(condition, (0, 0, 0, 0, 0, -frames % _FRAMES_PER_TOKEN))
            seen = condition[..., 3:] > 0
            poses = condition[..., :3] * seen
            stiff = smooth_joints(poses, seen[..., 0], 20, 0.1)
            filled = poses.where(seen, smooth_joints(poses, seen[..., 0], 0.05, 0.001))
            size = (bone_lengths(stiff).mean((1, 2)) / _USUAL_BONE_METRES).clamp_min(0.05).view(-1, 1, 1, 1)
            before, after = neighbours_in_time(filled)
            roughness = (before + after - 2 * filled) * seen / size
            axes = _body_axes(stiff, roughness)[:, None]
            filled, stiff, roughness = filled @ axes.mT / size, stiff @ axes.mT / size, roughness @ axes.mT
            inputs = _describe(filled, stiff, roughness, seen.float())
        hidden = self.trunk(inputs)
        with full_precision(condition):
            poses = _filter(filled, stiff, self.head(hidden).unflatten(-1, (_JOINTS, -1))) @ axes * size
            features = {name: _to_frames(value) for name, value in self.uncertainty(hidden).items()}
        return {name: value[:, :frames] for name, value in {"mean": poses - poses[:, :, :1], **features}.items()}

    def encoder_losses(self, features: Features, targets: Features) -> dict[str, Tensor]:
        jitter = (features["mean"] - targets["poses"]).diff(n=2, dim=1).norm(dim=-1)
        loss = 20 * self.acceleration_weight * jitter.sum() / features["radius90"].numel()
        return {**super().encoder_losses(features, targets), "loss_acceleration": loss}


def _to_frames(tokens: Tensor) -> Tensor:
    return tokens.repeat_interleave(_FRAMES_PER_TOKEN, 1)


def _body_axes(poses: Tensor, roughness: Tensor) -> Tensor:
    """Rows (N, 3, 3): across, up the body, and along the worst jitter, which is usually the camera's line of sight."""
    hips, knees, ankles = (poses[:, :, pair] for pair in (_HIPS, _KNEES, _ANKLES))
    up, left = poses[:, :, _THORAX] - ankles.mean(2), hips[:, :, 0] - hips[:, :, 1]
    body = frame_from(up.mean(1), left[:, left.shape[1] // 2])
    # Knees bend backwards and the nose points forwards; where they seem not to, the axes are mirrored.
    nose = poses[:, :, _NOSE] - (poses[:, :, _THORAX] + poses[:, :, _HEAD]) / 2
    bend = torch.linalg.cross(knees - hips, ankles - knees).sum(2) + torch.linalg.cross(up, nose)
    body[:, 2] *= torch.where((bend * left).sum((1, 2)) < 0, -1, 1)[:, None]
    across, _, along = (
        torch.tanh(roughness.norm(dim=-1, keepdim=True) / 0.1) * F.normalize(roughness, dim=-1) @ body[:, None].mT
    ).unbind(-1)
    angle = torch.atan2(2 * (across * along).sum((1, 2)), (along**2 - across**2).sum((1, 2)))[:, None] / 2
    sideways, forward = (
        angle.cos() * body[:, 0] - angle.sin() * body[:, 2],
        angle.sin() * body[:, 0] + angle.cos() * body[:, 2],
    )
    axes = torch.stack([sideways, body[:, 1], forward], 1)
    return axes.where(torch.linalg.det(axes).abs()[:, None, None] > 0.5, torch.eye(3).to(axes))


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
    slow_tokens = torch.cat(slow, -1).unflatten(1, (tokens, -1)).mean(2).flatten(2)
    return torch.cat(
        [each_frame.unflatten(1, (tokens, -1)).flatten(2), slow_tokens, spread[:, None].expand(-1, tokens, -1)], -1
    )


def _blur(values: Tensor, sigma: float) -> Tensor:
    time = torch.arange(values.shape[1]).to(values)
    distance = (time[:, None] - time).abs() / sigma
    kernel = torch.exp(-(distance.clamp(max=5) ** 2) / 2) * (distance < 5)
    return ((kernel / kernel.sum(1, keepdim=True)) @ values.flatten(2)).view_as(values)


def _filter(filled: Tensor, stiff: Tensor, controls: Tensor) -> Tensor:
    """Apply the network's `controls` (N, tokens, joints, channels): trust in each sample, a mix, and a correction."""
    trust, slow = controls.split([_FRAMES_PER_TOKEN, _SMOOTHERS + 4], -1)
    trust = torch.sigmoid(trust + 2).transpose(2, 3).flatten(1, 2)[..., None] + 1e-3
    mix, gain, correction = _blur(_to_frames(slow), 1.5).split([_SMOOTHERS, 1, 3], -1)
    # Blurring only what the stiff curve leaves keeps fast motion and the window's ends in place.
    detail = torch.cat([(filled - stiff) * trust, trust], -1)
    poses = stiff + 0.1 * correction * torch.sigmoid(gain)
    mix = mix.softmax(-1)
    for index, sigma in enumerate(_BLUR_FRAMES):
        blurred = _blur(detail, sigma)
        poses = poses + mix[..., index, None] * blurred[..., :3] / blurred[..., 3:]
    return poses + mix[..., -1:] * (filled - stiff)
