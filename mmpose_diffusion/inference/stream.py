"""Lifting live, one frame at a time."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..motion import Motion, Pose

# How long a disagreement with the last pose takes to fade. Tuned on the validation benchmark.
_SETTLING_SECONDS = 0.06


class Stream:
    """Made by `Lifter.stream`. It keeps only the last few seconds, so its memory is bounded."""

    def __init__(
        self,
        observe: Callable[[Any, Any], Tensor],
        estimate: Callable[[Tensor], Motion],
        history: int,
        patience: int,
        fps: float,
    ):
        self._observe, self._estimate = observe, estimate
        self._frames: deque[Tensor] = deque(maxlen=history)
        self._patience = patience
        self._trust = 1 - math.exp(-1 / (fps * _SETTLING_SECONDS))
        self._last: np.ndarray | None = None

    def push(self, keypoints: Any, scores: Any = None) -> Pose | None:
        """The pose for the newest frame's `keypoints` (joints, 2), or None if nobody was seen in the last half second.

        For a frame without a detection, pass None.
        """
        if keypoints is None:
            if not self._frames:
                return None
            self._frames.append(torch.zeros_like(self._frames[-1]))
        elif np.ndim(keypoints) != 2:
            raise ValueError(f"one frame's keypoints must have the shape (joints, 2), not {np.shape(keypoints)}")
        else:
            scores = None if scores is None else np.asarray(scores)[None]
            self._frames.append(self._observe(np.asarray(keypoints)[None], scores))
        window = torch.cat([*self._frames])
        if not window[-self._patience :].any():
            self._last = None
            return None
        motion = self._estimate(window)
        self._last = self._steady(motion.joints, len(window))
        return Pose(self._last.copy(), None if motion.radius90 is None else motion.radius90[-1], motion.up)

    def _steady(self, joints: np.ndarray, frames: int) -> np.ndarray:
        """The newest of `joints`, which span `frames`, blended with the last pose carried on at their speed.

        Unlike an average of past poses, this does not lag.
        """
        if self._last is None or len(joints) < 2:
            return joints[-1]
        expected = self._last + (joints[-1] - joints[-2]) * ((len(joints) - 1) / (frames - 1))
        return expected + self._trust * (joints[-1] - expected)
