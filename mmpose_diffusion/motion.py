"""Results: one person's `Motion`, and a `Scene` of several. Metres, camera frame, Human3.6M joint order."""

from dataclasses import dataclass

import numpy as np

from .geometry.camera import Camera


@dataclass(frozen=True)
class Motion:
    """One person, one pose for each input frame."""

    joints: np.ndarray
    """(frames, 17, 3), root path included."""
    fps: float
    hypotheses: np.ndarray | None = None
    """(hypotheses, frames, 17, 3): other poses that explain the keypoints."""
    radius90: np.ndarray | None = None
    """(frames, 17): the true pelvis-relative joint lies this close 90% of the time."""
    up: np.ndarray | None = None
    """(3,): the unit vector against gravity."""


@dataclass(frozen=True)
class Person:
    """A tracked person, present from frame `start` for as long as `motion` lasts."""

    track_id: int
    start: int
    motion: Motion

    @property
    def frames(self) -> slice:
        return slice(self.start, self.start + len(self.motion.joints))


@dataclass(frozen=True)
class Scene:
    """Everyone in a video, in one metric frame."""

    people: tuple[Person, ...]
    frame_count: int
    fps: float
    up: np.ndarray | None = None
    camera: Camera | None = None
    image_size: tuple[int, int] | None = None
