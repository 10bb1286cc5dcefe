"""Training batches for the shipped refiner: lifters' real errors at varied strength, with simulated faults on top."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..geometry.resampling import cubic_at
from ..geometry.skeletons import H36M
from .detectors import LIMB_GROUPS
from .randomness import Dice
from .videos import Video


class ErrorLibrary:
    """Videos of predictions with their truth, end to end."""

    def __init__(self, videos: Sequence[Video]):
        self.pairs = torch.cat([torch.cat([v.observed, v.joints - v.joints[:, :1]], -1) for v in videos])
        self.lengths = torch.tensor([len(video) for video in videos])
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.fps = torch.tensor([float(video.fps) for video in videos])

    def draw(self, dice: Dice, frames: int, fps: float) -> tuple[Tensor, Tensor]:
        """Predictions and truth (N, frames, 17, 3). Some are slowed down, as input of a lower frame rate would be."""
        fits = (self.lengths - 1) / self.fps >= (frames - 1) / fps
        if not fits.any():
            raise ValueError(f"no saved prediction is long enough for a window of {frames} frames")
        video = torch.multinomial(fits * self.lengths / self.fps, dice.count, True, generator=dice.generator)
        step = self.fps[video] / fps * torch.where(dice.chance(0.2), dice.uniform(0.35, 1), 1.0)
        first, last = self.starts[video, None], (self.starts + self.lengths - 1)[video, None]
        start = (dice.uniform(0, 1) * (self.lengths[video] - 1 - step * (frames - 1))).floor().clamp(min=0)
        positions = first + (start[:, None] + step[:, None] * torch.arange(frames)).double()
        prediction, truth = cubic_at(self.pairs, positions, first, last).chunk(2, -1)
        return prediction, truth


def simulate_refining(library: ErrorLibrary, dice: Dice, frames: int, fps: float) -> tuple[Tensor, dict[str, Tensor]]:
    """Poses with a seen flag (N, frames, 17, 4), and their truth."""
    prediction, truth = library.draw(dice, frames, fps)
    strength = dice.chance(0.72) * torch.where(dice.chance(0.55), 1.0, dice.uniform(0.3, 1.5))
    faulty = torch.where(strength > 0, dice.chance(0.2), dice.chance(0.45))
    poses = _add_faults(torch.lerp(truth, prediction, strength.view(-1, 1, 1, 1)), dice, faulty, fps)

    gappy = torch.where(faulty | (strength > 0), dice.chance(0.25), dice.chance(0.75))
    length = dice.uniform(0.03 * fps, 0.8 * fps, 1).clamp(max=frames / 3)
    gaps = (torch.arange(frames) + dice.uniform(0, 4 * fps, 1)) % (
        length + dice.uniform(0.6 * fps, 2 * fps, 1)
    ) < length
    gaps = (gaps & gappy[:, None])[..., None] | dice.spells(
        gappy * dice.uniform(-0.1, 0.1).clamp(min=0), dice.log_uniform(1, 0.3 * fps), frames, 1
    )
    gaps = gaps | dice.spells(
        dice.chance(0.1) * dice.uniform(0, 0.25), dice.log_uniform(1, 0.5 * fps), frames, len(H36M)
    )
    seen = ~gaps | gaps.all(1, keepdim=True)
    return torch.cat([poses - poses[:, :, :1], seen[..., None]], -1), {"poses": truth}


def _add_faults(poses: Tensor, dice: Dice, faulty: Tensor, fps: float) -> Tensor:
    """Jitter and drift that are worst along one axis, outliers, and left/right swaps."""
    frames, joints = poses.shape[1:3]
    jitter = dice.log_uniform(0.002, 0.05, 1, 1, 1) * dice.normal(frames, joints, 3)
    drift = dice.drift(dice.log_uniform(0.05 * fps, 0.6 * fps), frames, joints, 3)
    drift = drift * dice.uniform(-0.02, 0.03, 1, 1, 1).clamp(min=0)
    bursts = dice.spells(dice.chance(0.5) * dice.uniform(0, 0.05), dice.log_uniform(0.5, 0.15 * fps), frames, joints, 1)
    strays = dice.drift(dice.log_uniform(0.5, 0.3 * fps), frames, joints, 3) * dice.log_uniform(0.05, 0.3, 1, 1, 1)
    error = jitter + drift + bursts * strays
    axis = normalize(dice.normal(1, 1, 3), dim=-1)
    error = error + dice.uniform(-0.5, 1, 1, 1, 1).clamp(min=0) * (error * axis).sum(-1, keepdim=True) * axis
    error = error * (0.3 * dice.normal(1, joints, 1)).exp()
    error[:, :, 0] *= dice.chance(0.5, 1, 1)
    swaps = dice.spells(
        faulty * dice.chance(0.3) * dice.uniform(0, 0.06), dice.log_uniform(0.5, 0.15 * fps), frames, len(LIMB_GROUPS)
    )
    poses = torch.where((swaps.float() @ LIMB_GROUPS.float() > 0)[..., None], poses[:, :, H36M.mirror], poses)
    return poses + error * faulty.view(-1, 1, 1, 1)
