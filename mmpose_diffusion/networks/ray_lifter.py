"""The shipped lifter's network. It sees rays from a virtual camera that looks straight at the person."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..geometry.skeletons import H36M
from ..geometry.transforms import look_along, mirror
from .base import Features, full_precision
from .conditions import Lens
from .temporal import ResidualDenoiser, Trunk, fill_from_neighbours, frames_apart, neighbours_in_time

_JOINTS = len(H36M)
# Pairs of joints and their usual distance in metres. Every detector has the first group, so it sets the scale.
_SCALE_PAIRS = [
    *(
        (f"{side}_{first}", f"{side}_{second}", length)
        for side in ("left", "right")
        for first, second, length in [
            ("hip", "knee", 0.44),
            ("knee", "ankle", 0.44),
            ("hip", "shoulder", 0.47),
            ("shoulder", "elbow", 0.29),
            ("elbow", "wrist", 0.23),
        ]
    ),
    ("left_shoulder", "right_shoulder", 0.25),
    ("left_shoulder", "nose", 0.22),
    ("right_shoulder", "nose", 0.22),
]
_OTHER_PAIRS = [
    ("left_hip", "right_hip", 0.22),
    ("pelvis", "spine", 0.25),
    ("spine", "thorax", 0.25),
    ("thorax", "nose", 0.12),
    ("nose", "head", 0.12),
]
_PAIRS = _SCALE_PAIRS + _OTHER_PAIRS
_TORSO = ("left_hip", "right_hip", "left_shoulder", "right_shoulder")
_TYPICAL_RADIANS_PER_METRE = 0.2
BOX_SIDE_RADIANS = 1.5 * _TYPICAL_RADIANS_PER_METRE
"""The size at which keypoints that were normalised by their box are shown."""


def _mean(values: Tensor, weights: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    return (values * weights).sum(dim, keepdim=True) / weights.sum(dim, keepdim=True).clamp_min(1e-6)


class RayLifter(ResidualDenoiser):
    """Predicts camera-frame poses for a person of standard height, and the up direction.

    For each joint it predicts a depth, a place in the image, and how far to trust the detector's place instead;
    perspective does the rest. With `flip`, evaluation averages over the mirrored input.
    With a `horizon`, scale and attention favour frames within about that many, so a long window bears a changing view.
    """

    takes = "rays"
    pairs: Tensor
    usual_lengths: Tensor
    centre_weights: Tensor

    def __init__(
        self,
        width: int = 192,
        hidden: int = 384,
        layout: str = "nnannann",
        kernel: int = 5,
        denoiser_width: int = 64,
        velocity_weight: float = 1.0,
        flip: bool = True,
        horizon: float | None = None,
    ):
        super().__init__(_JOINTS, width, denoiser_width, velocity_weight)
        self.flip = flip
        self.horizon = horizon
        self.mirror = H36M.mirror
        self.trunk = Trunk(9 * _JOINTS + 4 * len(_PAIRS) + 5, width, hidden, layout, kernel, horizon)
        self.head = nn.Linear(width, 4 * _JOINTS + 4)
        nn.init.zeros_(self.head.weight)
        pairs = torch.zeros(len(_PAIRS), _JOINTS)
        for row, (first, second, _) in enumerate(_PAIRS):
            pairs[row, H36M.indices(first, second)] = torch.tensor([-1.0, 1.0])
        centre_weights = torch.tensor([[1.0 if joint in _TORSO else 0.02] for joint in H36M.joints])
        self.register_buffer("pairs", pairs, persistent=False)
        self.register_buffer("usual_lengths", torch.tensor([[pair[2]] for pair in _PAIRS]), persistent=False)
        self.register_buffer("centre_weights", centre_weights, persistent=False)

    def encode(self, condition: Tensor) -> Features:
        if self.training or not self.flip:
            return self._encode(condition)
        both = self._encode(torch.cat([condition, mirror(condition, self.mirror)]))
        halves = {name: value.unflatten(0, (2, -1)) for name, value in both.items()}
        return {
            "mean": (halves["mean"][0] + mirror(halves["mean"][1], self.mirror)) / 2,
            "radius90": (halves["radius90"][0] + halves["radius90"][1][..., self.mirror]) / 2,
            "up": (halves["up"][0] + mirror(halves["up"][1][..., None, :], [0]).squeeze(-2)) / 2,
            "context": halves["context"][0],
        }

    def encoder_losses(self, features: Features, targets: Features) -> dict[str, Tensor]:
        losses = super().encoder_losses(features, targets)
        if "up" in targets:
            losses["loss_up"] = (features["up"] - targets["up"]).norm(dim=-1).mean()
        return losses

    def _encode(self, condition: Tensor) -> Features:
        with full_precision(condition):
            rays, scores, lens = condition[..., :2], condition[..., 2:3], condition[:, :, 0, 3:]
            seen = (scores > 0).to(rays)
            centre = self._centre(rays, seen)
            turn = look_along(centre)
            turned = F.pad(rays, (0, 1), value=1.0) @ turn.mT
            points = turned[..., :2] / turned[..., 2:].clamp_min(0.2)
            radians_per_metre = self._radians_per_metre(points, seen)
            points = fill_from_neighbours((points / radians_per_metre).clamp(-3, 3), seen)
            view = self._describe_view(centre, seen, radians_per_metre[..., 0], lens)
            inputs = torch.cat([*(part.flatten(2) for part in self._describe_body(points, scores, seen)), view], -1)
        hidden = self.trunk(inputs)
        with full_precision(condition):
            per_joint, up, log_scale = self.head(hidden).split([4 * _JOINTS, 3, 1], -1)
            guess, depth, trust = per_joint.unflatten(-1, (_JOINTS, 4)).split([2, 1, 1], -1)
            ever_seen = seen.amax(1, keepdim=True)
            points = torch.lerp(0.3 * guess, points, torch.sigmoid(trust + 2) * ever_seen)
            depth = 0.3 * depth
            scale = 0.85 * (0.2 * log_scale[..., None]).exp() + radians_per_metre.clamp_max(1) * depth
            poses = torch.cat([points * scale, depth], -1) @ turn
            up = (up + up.new_tensor([0, -2.0, 0]))[..., None, :] @ turn
            return {"mean": poses - poses[:, :, :1], "up": F.normalize(up[:, :, 0], dim=-1), **self.uncertainty(hidden)}

    def _centre(self, rays: Tensor, seen: Tensor) -> Tensor:
        """The torso's ray (N, frames, 2). Usual offsets are removed, so that it holds still as joints drop out."""
        weights = seen * self.centre_weights
        centre = _mean(rays, weights, 2)
        for _ in range(2):
            offsets = _mean(rays - centre, seen, 1)
            offsets = offsets - _mean(offsets, weights.amax(1, keepdim=True), 2)
            centre = _mean(rays - offsets, weights, 2)
        return fill_from_neighbours(centre[:, :, 0], seen.amax(2))

    def _radians_per_metre(self, points: Tensor, seen: Tensor) -> Tensor:
        """The person's scale (N, frames or 1, 1, 1), from how long the limbs look."""
        pairs, usual = self.pairs[: len(_SCALE_PAIRS)], self.usual_lengths[: len(_SCALE_PAIRS)]
        both_seen = (pairs.abs() @ seen > 1.5).to(seen)
        apparent = (pairs @ points).norm(dim=-1, keepdim=True)
        sums = torch.cat([(lengths * both_seen).sum(2) for lengths in (apparent, usual)], -1)
        if self.horizon:
            sums = (1 + (frames_apart(points) / self.horizon).square()) ** -3 @ sums
        else:
            sums = sums.sum(1, keepdim=True)
        return ((sums[..., :1] + 1e-4 * _TYPICAL_RADIANS_PER_METRE) / (sums[..., 1:] + 1e-4))[..., None]

    def _describe_body(self, points: Tensor, scores: Tensor, seen: Tensor) -> list[Tensor]:
        ever_seen = seen.amax(1, keepdim=True)
        before, after = neighbours_in_time(points)
        roughness = torch.log1p((before + after - 2 * points).norm(dim=-1, keepdim=True) / 0.02) / 2
        # Detectors disagree on what a score means, so only its ratio to the window's mean is used.
        confidence = (scores / _mean(scores, seen, (1, 2)).clamp_min(1e-6) - 1).clamp(max=1) * seen
        bones = (self.pairs @ points) * (self.pairs.abs() @ ever_seen > 1.5) / self.usual_lengths
        lengths = bones.norm(dim=-1, keepdim=True)
        usual_length = lengths.clamp(max=2).pow(4).mean(1, keepdim=True).pow(0.25)
        return [
            2 * points,
            torch.tanh(4 * (after - before)),
            1 - seen,
            (1 - ever_seen).expand_as(seen),
            2 * confidence,
            roughness,
            roughness.mean(1, keepdim=True).expand_as(seen),
            bones / (lengths + 0.2),
            2 * (lengths.clamp(max=2.5) - 1),
            2 * (usual_length - 1).expand_as(lengths),
        ]

    def _describe_view(self, centre: Tensor, seen: Tensor, radians_per_metre: Tensor, lens: Tensor) -> Tensor:
        boxed, guessed = (lens == Lens.BOXED).to(centre), (lens == Lens.GUESSED).to(centre)
        before, after = neighbours_in_time(centre)
        travel = torch.asinh(10 * (after - before) / radians_per_metre) * seen.amax(2)
        nearness = (radians_per_metre / _TYPICAL_RADIANS_PER_METRE).log().clamp(-2, 2).expand_as(lens)
        return torch.cat([torch.cat([travel, nearness], -1) * (1 - boxed), boxed, guessed], -1)
