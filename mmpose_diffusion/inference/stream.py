"""Lifting live, one frame at a time."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..motion import Motion, Pose


class Stream:
    """Made by `Lifter.stream`. It keeps only the last few seconds, so its memory is bounded."""

    def __init__(
        self, observe: Callable[[Any, Any], Tensor], estimate: Callable[[Tensor], Motion], history: int, patience: int
    ):
        self._observe, self._estimate = observe, estimate
        self._frames: deque[Tensor] = deque(maxlen=history)
        self._patience = patience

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
            return None
        motion = self._estimate(window)
        return Pose(motion.joints[-1], None if motion.radius90 is None else motion.radius90[-1], motion.up)
