"""Simulated 2D detectors: which joints they give, how they err, and the scores that they report."""

import torch
from torch import Tensor

from ..geometry.skeletons import H36M
from .randomness import Dice


def _mask(*parts: str) -> Tensor:
    return torch.tensor([joint.endswith(parts) for joint in H36M.joints])


# The joints that a detector's layout lacks, and those that the picture's edge or furniture hides; with their odds.
_LAYOUTS = [
    (0.50, _mask()),
    (0.34, _mask("pelvis", "spine", "thorax", "head")),
    (0.07, _mask("spine")),
    (0.04, _mask("spine", "head")),
    (0.03, _mask("pelvis", "spine", "thorax")),
    (0.02, _mask("pelvis", "spine", "thorax", "nose", "head")),
]
_CROPS = [
    (0.865, _mask()),
    (0.06, _mask("knee", "ankle")),
    (0.025, _mask("ankle")),
    (0.02, _mask("pelvis", "hip", "knee", "ankle")),
    (0.01, _mask("left_elbow", "left_wrist")),
    (0.01, _mask("right_elbow", "right_wrist")),
    (0.01, _mask("nose", "head")),
]
_DIFFICULTY = 0.85 + 0.5 * _mask("wrist", "ankle") + 0.2 * _mask("elbow", "knee")
_VAGUE = _mask("spine", "thorax", "nose", "head")
LIMB_GROUPS = torch.stack([_mask("knee", "ankle"), _mask("elbow", "wrist"), torch.ones(len(H36M), dtype=torch.bool)])


def _pick(table: list[tuple[float, Tensor]], dice: Dice) -> Tensor:
    return torch.stack([mask for _, mask in table])[dice.choice([odds for odds, _ in table])]


def draw_layouts(dice: Dice) -> Tensor:
    """(N, 17): the joints that each window's detector knows."""
    return ~_pick(_LAYOUTS, dice)


def detect(joints: Tensor, dice: Dice, fps: float, strongest: float = 0.045) -> tuple[Tensor, Tensor]:
    """Noisy rays (N, frames, 17, 2) and scores (N, frames, 17) for camera-frame joints.

    The error is bias, drift, jitter, bursts, left/right confusion, and a part that the pose decides. Its size for each
    axis, in metres at the person, ranges from none to `strongest`.
    """
    _, frames, count, _ = joints.shape
    rays, depth = joints[..., :2] / joints[..., 2:], joints[..., 2:]
    strength = strongest * dice.uniform(-0.15, 1, 1, 1, 1).clamp(min=0) ** 1.4

    def span(shortest: float, longest: float) -> Tensor:
        return dice.log_uniform(shortest * fps, longest * fps)

    # Detectors are worse on far-side and fast joints, and have good and bad spells.
    speed = joints.diff(dim=1, prepend=joints[:, :1]).norm(dim=-1, keepdim=True) * fps
    trouble = dice.uniform(0, 0.7, 1, 1, 1) * dice.drift(span(0.1, 1), frames, count, 1)
    trouble = trouble + dice.uniform(-0.5, 1.5, 1, 1, 1).clamp(min=0) * (depth - depth[:, :, :1])
    trouble = trouble + dice.uniform(0, 0.4, 1, 1, 1) * speed.log1p() + 0.15 * dice.normal(1, count, 1) - 0.15
    shares = dice.log_uniform(0.2, 1, 5, 1, 1, 1)
    # Filtered or fast footage hardly jitters, and is no more right for that.
    shares[:, 3:] *= torch.where(dice.chance(0.25, 1, 1, 1, 1), dice.log_uniform(0.15, 1, 1, 1, 1, 1), 1.0)
    posed, bias, slow, quick, jitter = (shares / shares.norm(dim=1, keepdim=True)).unbind(1)
    wander = slow * dice.drift(span(0.3, 1.5), frames, count, 2) + quick * dice.drift(span(0.07, 0.3), frames, count, 2)
    error = (wander + jitter * dice.normal(frames, count, 2)) * trouble.exp()
    error = error + bias * dice.normal(1, count, 2) * (1 + 1.5 * _VAGUE[:, None] * dice.chance(0.25, 1, 1, 1))
    error = (error + posed * _error_of_pose(joints, dice)) * strength * _DIFFICULTY[:, None]

    noisy = strength.flatten() > 0.004
    bursts = dice.spells(noisy * dice.log_uniform(0.002, 0.05), span(0.02, 0.25), frames, count, 1)
    stray = dice.drift(span(0.03, 0.5), frames, count, 2) * dice.log_uniform(0.04, 0.25, 1, count, 1)
    detected = rays + (error + bursts * stray * _DIFFICULTY[:, None]) / depth

    confusion = noisy * dice.chance(0.25) * dice.log_uniform(0.01, 0.1)
    swapped = dice.spells(confusion, span(0.02, 0.2), frames, len(LIMB_GROUPS)).float() @ LIMB_GROUPS.float() > 0
    # Often only one limb jumps, and lands on the other.
    swapped = swapped & ~(dice.chance(0.3, 1, 1) & (torch.arange(count) < torch.tensor(H36M.mirror)))
    share = dice.uniform(0.4, 2, frames, 1, 1).clamp(max=1)  # Resampling blends a swap with its neighbours.
    detected = torch.lerp(detected, detected[:, :, H36M.mirror], swapped[..., None] * share)

    miss = ((detected - rays) * depth).norm(dim=-1)
    doubt = dice.uniform(0, 0.6, 1, 1) * trouble[..., 0] + dice.uniform(0, 1, 1, 1) * (miss / 0.08).log1p()
    doubt = doubt + 0.3 * dice.normal(1, count) + 0.3 * dice.drift(span(0.03, 0.5), frames, count)
    scores = torch.sigmoid(dice.uniform(1, 3.5, 1, 1) - dice.uniform(0.5, 2.5, 1, 1) * doubt)
    return detected, torch.where(dice.chance(0.5, 1, 1), scores, 1.0)


def _error_of_pose(joints: Tensor, dice: Dice) -> Tensor:
    """Unit noise (N, frames, 17, 2) that is the same whenever a pose comes back, as a real detector's is."""
    count = joints.shape[2]
    phase = (joints - joints[:, :, :1]).flatten(2) @ dice.normal(3 * count, 2 * count) * dice.log_uniform(0.5, 3, 1, 1)
    return 2**0.5 * (phase + dice.uniform(0, 2 * torch.pi, 1, 2 * count)).sin().unflatten(-1, (count, 2))


def hide(rays: Tensor, scores: Tensor, dice: Dice, fps: float) -> tuple[Tensor, Tensor]:
    """Take joints and whole frames away. Some detectors guess at hidden joints instead, with a low score."""
    _, frames, count = scores.shape
    share = dice.chance(0.35) * dice.uniform(0, 0.35)
    hidden = dice.spells(share, dice.log_uniform(0.03 * fps, fps), frames, count) | _pick(_CROPS, dice)[:, None]
    # People also step partly or wholly out of view, for seconds on end.
    away = dice.spells(dice.uniform(0.1, 0.7), dice.log_uniform(fps, 4 * fps), frames, 1)
    hidden = hidden | (away & _pick(_CROPS, dice)[:, None] & dice.chance(0.5, 1, 1))
    guesses = hidden & dice.chance(0.3, 1, 1) & (scores[:, :1, :1] < 1)
    size = (rays - rays[:, :, :1]).norm(dim=-1).mean((1, 2))[:, None, None, None]
    guessed = torch.lerp(rays, rays[:, :, :1], dice.uniform(0, 0.7, 1, count, 1))
    guessed = guessed + 0.25 * size * dice.drift(dice.log_uniform(0.05 * fps, fps), frames, count, 2)
    scores = torch.where(hidden, guesses * dice.uniform(0.1, 0.35, 1, count), scores)
    gaps = dice.spells(dice.chance(0.1) * dice.uniform(0, 0.3), dice.log_uniform(0.03 * fps, 0.4 * fps), frames, 1)
    gaps = gaps | (away & dice.chance(0.015, 1, 1))
    gaps = gaps & ~gaps.all(1, keepdim=True)
    return torch.where(guesses[..., None], guessed, rays), scores * ~gaps
