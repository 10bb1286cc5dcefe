"""Camera intrinsics and projection. Camera axes are x right, y down, z forward."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from .distortion import distort, undistort

# A diagonal field of view of about 75 degrees at 16:9: between a phone's main lens and a zoomed camcorder.
_GUESSED_FOCAL_PER_LONG_SIDE = 0.75
_COEFFICIENTS = {"opencv": 8, "fisheye": 4, "h36m": 5}


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels.

    `distortion` is (k1, k2, p1, p2, k3, k4, k5, k6) in OpenCV's order, or the first few. With `model="fisheye"` it is
    the (k1, k2, k3, k4) of `cv2.fisheye`. With "h36m" it is read as Human3.6M publishes it: p1 goes with x, and the
    tangential term has no factor 2.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: Literal["opencv", "fisheye", "h36m"] = "opencv"

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy"):
            object.__setattr__(self, name, float(getattr(self, name)))
        object.__setattr__(self, "distortion", tuple(float(value) for value in self.distortion))
        if not all(math.isfinite(value) for value in (*self.intrinsics, *self.distortion)):
            raise ValueError("the camera has a value that is not finite")
        if self.fx <= 0 or self.fy <= 0:
            raise ValueError(f"the focal length must be above zero, not ({self.fx}, {self.fy})")
        if self.model not in _COEFFICIENTS:
            raise ValueError(f"unknown distortion model {self.model!r}; choose from {', '.join(_COEFFICIENTS)}")
        if any(self.distortion[(most := _COEFFICIENTS[self.model]) :]):
            raise ValueError(f"the {self.model} model takes {most} distortion coefficients, not {len(self.distortion)}")

    @classmethod
    def guess(cls, image_size: tuple[int, int]) -> "Camera":
        """An ordinary lens, centred on an image of (width, height)."""
        focal = _GUESSED_FOCAL_PER_LONG_SIDE * max(image_size)
        return cls(focal, focal, image_size[0] / 2, image_size[1] / 2)

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy

    def to_tensor(self) -> Tensor:
        """The (15,) form that `project` and `pixels_to_rays` take, so that cameras can be batched."""
        padded = (*self.distortion, *[0.0] * 8)[:8]
        if self.model == "fisheye":
            return torch.tensor([*self.intrinsics, *padded[:3], 0, 0, 0, padded[3], 0, 0, 0, 1], dtype=torch.float32)
        k1, k2, p1, p2, k3, k4, k5, k6 = padded
        tangential = (p2, p1, 2) if self.model == "opencv" else (p1, p2, 1)
        return torch.tensor([*self.intrinsics, k1, k2, k3, *tangential, 0, k4, k5, k6, 0], dtype=torch.float32)


def project(points: Tensor, cameras: Tensor) -> Tensor:
    """Camera-frame points (..., 3) to pixels (..., 2). `cameras` (..., 15) broadcasts against the points."""
    rays = points[..., :2] / points[..., 2:].clamp_min(1e-6)
    return distort(rays, cameras[..., 4:]) * cameras[..., :2] + cameras[..., 2:4]


def pixels_to_rays(pixels: Tensor, cameras: Tensor) -> Tensor:
    """Pixels (..., 2) to undistorted (x/z, y/z): the inverse of `project`. NaN where the lens model has none."""
    return undistort((pixels - cameras[..., 2:4]) / cameras[..., :2], cameras[..., 4:])


def pixels_to_screen(pixels: Tensor, image_size: Tensor) -> Tensor:
    """The D3DP paper's input: x in [-1, 1] and y on the same scale. `image_size` (..., 2) is width, height."""
    return (2 * pixels - image_size) / image_size[..., :1]
