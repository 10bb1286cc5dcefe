"""Results: one person's `Motion`, and a `Scene` of several. Metres, camera frame, Human3.6M joint order."""

from dataclasses import dataclass, replace

import numpy as np

from .geometry.camera import Camera
from .geometry.floor import find_floor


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
class Pose:
    """The newest frame of a stream: the fields of `Motion` without their frame axis."""

    joints: np.ndarray
    radius90: np.ndarray | None
    up: np.ndarray | None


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
    fps_assumed: bool = False
    """Whether the source stated no frame rate."""

    @classmethod
    def of(cls, motion: Motion) -> "Scene":
        """One person's motion as a scene, for `write_scene`."""
        return cls((Person(0, 0, motion),), len(motion.joints), motion.fps, motion.up)

    def on_floor(self) -> "Scene":
        """The same people, upright on the plane y = 0, with z towards the camera."""
        poses = np.concatenate([person.motion.joints for person in self.people])
        if not np.isfinite(poses).all():
            raise ValueError("the motion has gaps; refine it first, which fills them")
        rotation, origin = (part.astype(np.float32) for part in find_floor(poses, self.up))

        def move(points: np.ndarray) -> np.ndarray:
            return ((points - origin).reshape(-1, 3) @ rotation.T).reshape(points.shape)

        def stand(motion: Motion) -> Motion:
            hypotheses = None if motion.hypotheses is None else move(motion.hypotheses)
            return replace(motion, joints=move(motion.joints), hypotheses=hypotheses, up=up)

        up = np.eye(3, dtype=np.float32)[1]
        return replace(self, people=tuple(replace(p, motion=stand(p.motion)) for p in self.people), up=up, camera=None)
