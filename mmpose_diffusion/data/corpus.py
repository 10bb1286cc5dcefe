"""Motion capture in the corpus layout, and windows cut from it at any frame rate."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..geometry.body import STANDARD_HEIGHT
from ..geometry.resampling import cubic_at
from ..geometry.skeletons import Skeleton
from ..storage import replacing
from .files import require_files
from .randomness import Dice

RIG = Skeleton(
    "rig",
    (
        *("root", "thorax", "upper_neck", "head_top"),
        *(f"{side}_{part}" for side in ("left", "right") for part in ("shoulder", "elbow", "wrist")),
        *(f"{side}_{part}" for side in ("left", "right") for part in ("hip", "knee", "ankle")),
    ),
)
RIG_PARENTS = (-1, 0, 1, 2, 1, 4, 5, 1, 7, 8, 0, 10, 11, 0, 13, 14)

_HEIGHT_PER_ANKLE_TO_HEAD = 1.086
_GLITCH_METRES_PER_SECOND = 12.0
_GLITCH_METRES = 0.35
_SLOWEST_PLAYBACK = 0.6


def estimate_height(clip: Tensor) -> float:
    """Stature in metres from a clip (frames, rig joints, 3): thigh, shin and upright trunk."""
    hips, knees, ankles = (clip[:, RIG.indices(f"left_{part}", f"right_{part}")] for part in ("hip", "knee", "ankle"))
    leg = ((hips - knees).norm(dim=-1) + (knees - ankles).norm(dim=-1)).median()
    trunk = (clip[:, RIG.joints.index("head_top")] - hips.mean(1)).norm(dim=-1).quantile(0.95)
    return _HEIGHT_PER_ANKLE_TO_HEAD * float(leg + trunk)


def save_corpus(
    path: Path, clips: Sequence[np.ndarray], fps: float, names: Sequence[str], splits: Sequence[str]
) -> None:
    """`clips` are (frames, rig joints, 3) in metres, with y up."""
    with replacing(path) as partial:
        np.savez_compressed(
            partial,
            joints_mm=1000 * np.concatenate(clips),
            joint_names=RIG.joints,
            fps=fps,
            clip_frames=[len(clip) for clip in clips],
            clip_names=names,
            clip_splits=splits,
            clip_descriptions=names,
        )


class Corpus:
    """The clips of one split, scaled to the standard height and cut wherever the capture glitches."""

    def __init__(self, paths: Sequence[str | Path], split: str):
        require_files(paths, "Make it from BVH files with tools/bvh_to_corpus.py; CMU's are at mocap.cs.cmu.edu.")
        self.names: list[str] = []
        clips, rates = [], []
        for path in paths:
            with np.load(path) as file:
                stored = file["joint_names"].tolist()
                if lacking := set(RIG.joints) - set(stored):
                    raise ValueError(f"{path} lacks the joints {', '.join(sorted(lacking))}")
                joints = torch.from_numpy(file["joints_mm"][:, [stored.index(name) for name in RIG.joints]] / 1000)
                fps, names, splits = float(file["fps"]), file["clip_names"], file["clip_splits"]
                whole_clips = joints.float().split(file["clip_frames"].tolist())
            for name, clip_split, clip in zip(names, splits, whole_clips, strict=True):
                if clip_split == split:
                    pieces = _cut_at_glitches(clip * (STANDARD_HEIGHT / estimate_height(clip)), fps)
                    clips += pieces
                    rates += [fps] * len(pieces)
                    self.names += [str(name)] * len(pieces)
        if not clips:
            raise ValueError(f"no clip of the split {split!r} is in {', '.join(map(str, paths))}")
        self.joints = torch.cat(clips)
        self.fps = torch.tensor(rates)
        self.lengths = torch.tensor([len(clip) for clip in clips])
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.durations = (self.lengths - 1) / self.fps
        self._clip_of_frame = torch.repeat_interleave(self.lengths)
        self._odds: dict[float, Tensor] = {}

    def at(self, clips: Tensor, seconds: Tensor) -> Tensor:
        """Poses (N, frames, rig joints, 3) of `clips` (N,) at `seconds` (N, frames), by cubic interpolation."""
        first, last = self.starts[clips, None], (self.starts + self.lengths - 1)[clips, None]
        return cubic_at(self.joints, first + (seconds * self.fps[clips, None]).double(), first, last)

    def draw(self, dice: Dice, frames: int, fps: float) -> Tensor:
        """Random windows (count, frames, rig joints, 3) at varied playback speeds; a few run backwards."""
        span = (frames - 1) / fps
        odds = self._cumulative_odds(span)
        frame = torch.searchsorted(odds, dice.uniform(0, 1).double() * odds[-1], right=True)
        clips = self._clip_of_frame[frame]
        speed = (0.25 * dice.normal() - 0.08).exp()
        played = torch.minimum(speed * span, self.durations[clips])
        middle = (frame - self.starts[clips] + dice.uniform(-0.5, 0.5)) / self.fps[clips]
        start = torch.minimum((middle - played / 2).clamp(min=0), self.durations[clips] - played)
        progress = torch.linspace(0, 1, frames)
        progress = torch.where(dice.chance(0.05, 1), 1 - progress, progress)
        return self.at(clips, start[:, None] + played[:, None] * progress)

    def longest_window(self, fps: float) -> int:
        """The most frames that windows can have, and still draw on half the footage."""
        return int(self.durations[self._clip_of_frame].median() / _SLOWEST_PLAYBACK * fps)

    def _cumulative_odds(self, span: float) -> Tensor:
        """Long clips and plain standing would dominate, so short clips and unusual postures count for more."""
        if span not in self._odds:
            long_enough = self.durations >= _SLOWEST_PLAYBACK * span
            if not long_enough.any():
                raise ValueError(f"no clip is long enough for a window of {span:.1f} s")
            heights = self.joints[..., 1] - self.joints[:, :1, 1]
            unusual = (heights - heights.median(0).values).abs().mean(1)
            per_clip = long_enough / self.fps * (self.durations + 3) ** -0.3
            self._odds[span] = (per_clip[self._clip_of_frame] * (1 + (unusual / 0.07).clamp(max=4))).double().cumsum(0)
        return self._odds[span]


def _cut_at_glitches(clip: Tensor, fps: float) -> list[Tensor]:
    jumps = clip.diff(dim=0).norm(dim=-1).amax(1) > max(_GLITCH_METRES_PER_SECOND / fps, _GLITCH_METRES)
    return [piece for piece in clip.tensor_split((jumps.nonzero()[:, 0] + 1).tolist()) if len(piece) >= 4]
