"""Input: the 2D keypoints of everyone in a video, sorted into people."""

from dataclasses import dataclass

import numpy as np

from .geometry.camera import Camera
from .geometry.skeletons import Skeleton


@dataclass(frozen=True)
class Track:
    """One person, from frame `start` to their last sighting."""

    track_id: int
    start: int
    keypoints: np.ndarray
    """(frames, joints, 2) pixels."""
    scores: np.ndarray
    """(frames, joints); 0 where a joint was not seen."""


@dataclass(frozen=True)
class Recording:
    """All that the lifter needs to know about a video."""

    tracks: tuple[Track, ...]
    frame_count: int
    skeleton: Skeleton
    fps: float
    image_size: tuple[int, int]
    camera: Camera | None = None
