"""What each kind of network is shown of the observed points."""

from enum import IntEnum

import torch
from torch import Tensor

from ..geometry.camera import pixels_to_rays, pixels_to_screen


class Lens(IntEnum):
    """How far rays can be trusted."""

    CALIBRATED = 0
    GUESSED = 1
    BOXED = 2
    """Each frame was moved and scaled by its own box, so position and size say nothing."""


def make_condition(kind: str, observed: Tensor, cameras: Tensor, image_sizes: Tensor, lens: Tensor) -> Tensor:
    """A denoiser's input from `observed` (windows, frames, joints, coordinates and a score).

    `cameras` (windows, 15), `image_sizes` (windows, 2) and `lens` (windows,) describe each window's view.
    """
    if kind == "poses":
        return observed
    pixels, scores = observed[..., :2], observed[..., 2:]
    if kind == "screen":
        return pixels_to_screen(pixels, image_sizes[:, None, None])
    rays = pixels_to_rays(pixels, cameras[:, None, None])
    scores = scores * rays[..., :1].isfinite()
    return torch.cat([rays.where(scores > 0, 0), scores, lens.to(scores)[:, None, None, None].expand_as(scores)], -1)
