"""Checking a user's keypoints, and deciding which of them were really seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..geometry.camera import Camera
from ..geometry.skeletons import Skeleton, convert_joints
from ..limits import MAX_FRAMES, check_fps, check_height, check_limit

_FEWEST_JOINTS = 3
_SMALLEST_PERSON_PIXELS = 4
# A score under this share of a usual good one marks a guess.
_GUESS_SHARE = 0.1
# MediaPipe and others place hidden joints outside the picture; past this many pictures away, they mean nothing.
_FARTHEST_OUTSIDE = 1.0


@dataclass(frozen=True)
class Footage:
    """What is known about a video and the person in it."""

    skeleton: Skeleton
    fps: float
    image_size: tuple[int, int]
    camera: Camera | None = None
    height: float | None = None

    def __post_init__(self) -> None:
        check_fps(self.fps)
        if np.shape(self.image_size) != (2,) or not all(1 <= side < 1e6 for side in self.image_size):
            raise ValueError(f"the image size must be (width, height) in pixels, not {self.image_size}")
        if self.height is not None:
            check_height(self.height)
        if self.camera is not None:
            if not isinstance(self.camera, Camera):
                raise ValueError(f"the camera must be a Camera(fx, fy, cx, cy), not {type(self.camera).__name__}")
            if not 0.05 <= self.camera.fx / max(self.image_size) <= 200:
                raise ValueError(f"a focal length of {self.camera.fx:g} is not in pixels of a {self._size} image")
            if not (0 <= self.camera.cx <= self.image_size[0] and 0 <= self.camera.cy <= self.image_size[1]):
                raise ValueError(
                    f"the camera's centre ({self.camera.cx:g}, {self.camera.cy:g}) is outside the {self._size} image"
                )

    @property
    def _size(self) -> str:
        return "{:g} x {:g}".format(*self.image_size)

    def observe(self, keypoints: Any, scores: Any, target: Skeleton, approximate: bool) -> Tensor:
        """(frames, target's joints, pixels and a score), all zero where a joint was not seen."""
        points, confidence = self._as_arrays(keypoints, scores)
        x, y = points[..., 0], points[..., 1]
        seen = (confidence > 0) & ~np.isnan(x + y) & ((x != 0) | (y != 0))
        if seen.any():
            seen &= confidence >= _GUESS_SHARE * np.quantile(confidence[seen][:: 1 + seen.size // 10_000], 0.9)
            self._check_scale(x[seen], y[seen])
            for values, side in zip((x, y), self.image_size, strict=True):
                seen &= np.abs(values / side - 0.5) <= 0.5 + _FARTHEST_OUTSIDE
        points, confidence = np.where(seen[..., None], points, 0), np.where(seen, confidence, 0)
        if approximate:
            self._complete_face(points, confidence)
        converted = convert_joints(points, confidence, self.skeleton, target, approximate)
        pixels, weights = (torch.from_numpy(array) for array in converted)
        present = weights[..., None] > 0
        extent = pixels.where(present, -torch.inf).amax(1) - pixels.where(present, torch.inf).amin(1)
        usable = (present.sum((1, 2)) >= _FEWEST_JOINTS) & (extent.amax(1) >= _SMALLEST_PERSON_PIXELS)
        return torch.cat([pixels, weights[..., None].clamp(max=1e6)], -1) * (present & usable[:, None, None])

    def _complete_face(self, points: np.ndarray, scores: np.ndarray) -> None:
        """Someone who looks away never shows some face points. Put those amid the ones that are seen."""
        face = np.array([joint.endswith(("nose", "head", "eye", "ear")) for joint in self.skeleton.joints])
        never, count = face & ~scores.any(0), (scores[:, face] > 0).sum(1).clip(min=1)
        points[:, never] = (points[:, face].sum(1) / count[:, None])[:, None]
        scores[:, never] = (scores[:, face].sum(1) / count)[:, None]

    def _as_arrays(self, keypoints: Any, scores: Any) -> tuple[np.ndarray, np.ndarray]:
        points = np.asarray(keypoints)
        if points.ndim == 3 and points.shape[-1] == 3:
            raise ValueError("the keypoints have three coordinates; give 2D pixels, and any scores separately")
        if points.ndim != 3 or points.shape[-1] != 2 or not len(points):
            raise ValueError(f"the keypoints must have the shape (frames, joints, 2), not {points.shape}")
        if points.shape[1] != len(self.skeleton):
            raise ValueError(
                f"the keypoints have {points.shape[1]} joints, and the {self.skeleton.name} skeleton has "
                f"{len(self.skeleton)}"
            )
        check_limit("frames", len(points), MAX_FRAMES)
        confidence = np.ones(points.shape[:2], np.float32) if scores is None else np.asarray(scores)
        if confidence.shape != points.shape[:2]:
            raise ValueError(f"the scores must have the shape {points.shape[:2]}, not {confidence.shape}")
        with np.errstate(over="ignore"):
            points, confidence = points.astype(np.float32), confidence.astype(np.float32)
        if np.isinf(points).any() or np.isinf(confidence).any():
            raise ValueError("the keypoints or scores hold infinities; mark unseen joints with NaN or a score of 0")
        return points, confidence

    def _check_scale(self, x: np.ndarray, y: np.ndarray) -> None:
        if np.mean((np.abs(x) <= 2) & (np.abs(y) <= 2)) > 0.9:
            raise ValueError("the keypoints look normalised, since nearly all lie within 2 of the origin; give pixels")
        width, height = self.image_size
        if len(x) > 100 and np.mean((x < 0) | (x > width) | (y < 0) | (y > height)) > 0.8:
            raise ValueError(f"most keypoints lie outside the {self._size} image; check the image size")
