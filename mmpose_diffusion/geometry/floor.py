"""From the camera's frame to an upright one with a floor."""

import numpy as np

from .skeletons import H36M

_ANKLES = H36M.indices("left_ankle", "right_ankle")
_ANKLE_HEIGHT = 0.08
# Square metres: how much ground the feet must cover before they say as much about the floor's tilt as `up` does.
_TILT_PRIOR = 0.13
_STEEPEST_CORRECTION = np.tan(np.radians(10))


def _axes(up: np.ndarray) -> np.ndarray:
    """Rows x (the camera's right), y (up) and z (towards the camera)."""
    up = up / np.linalg.norm(up)
    right = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    right = right - up * (right @ up)
    right /= np.linalg.norm(right)
    return np.stack([right, up, np.cross(right, up)])


def find_floor(joints: np.ndarray, up: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A rotation and an origin for poses (N, 17, 3), such that `(joints - origin) @ rotation.T` stands on y = 0.

    Without `up`, people are taken to be upright on average.
    """
    if up is None:
        up = (joints[:, H36M.joints.index("thorax")] - joints[:, _ANKLES].mean(1)).mean(0) + np.array([0, -1e-6, 0])
    rotation = _axes(up.astype(float))
    feet = joints[np.arange(len(joints)), np.array(_ANKLES)[(joints[:, _ANKLES] @ rotation[1]).argmin(1)]]
    # A few degrees of error in `up` would sink someone who crosses the room. Steeper slopes are real.
    spread = np.cov(rotation @ feet.T, bias=True).reshape(3, 3) if len(feet) > 1 else np.zeros((3, 3))
    slope = np.linalg.solve(spread[::2, ::2] + _TILT_PRIOR * np.eye(2), spread[::2, 1])
    if np.linalg.norm(slope) < _STEEPEST_CORRECTION:
        rotation = _axes(rotation[1] - slope @ rotation[::2])
    origin = np.median(joints[:, 0], 0) @ rotation.T
    origin[1] = np.quantile(feet @ rotation[1], 0.25) - _ANKLE_HEIGHT
    return rotation, origin @ rotation
