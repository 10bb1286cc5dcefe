"""A recorded or simulated video with its 3D truth, as every data set gives it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..geometry.camera import Camera

_NO_CAMERA = Camera(1, 1, 0, 0)


@dataclass(frozen=True)
class Video:
    name: str
    group: str
    """The action or sequence under which it is reported."""
    observed: Tensor
    """(frames, joints, 2) pixels; or, for a refiner, (frames, joints, 3) root-relative metres."""
    joints: Tensor
    """(frames, joints, 3): the truth in metres, in the camera frame."""
    fps: float
    camera: Camera = _NO_CAMERA
    image_size: tuple[int, int] = (1, 1)
    valid: Tensor | None = None
    """(frames,): those that are scored; by default all."""

    def __len__(self) -> int:
        return len(self.joints)


def training_windows(frames: int, length: int, stride: int) -> Tensor:
    """D3DP's clips, as indices (windows, length): they cover the video, with repeated frames at both ends."""
    count = -(-max(frames - max(length, stride), 0) // stride) + 1
    padding = (count - 1) * stride + length - frames
    return (torch.arange(count)[:, None] * stride + torch.arange(length) - padding // 2).clamp(0, frames - 1)
