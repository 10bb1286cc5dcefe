"""What every denoiser offers."""

import math

import torch
from torch import Tensor, nn

Features = dict[str, Tensor]


class Denoiser(nn.Module):
    """A network in two parts, so that the costly one can run once for all hypotheses and steps."""

    takes = "screen"
    """The kind of condition; see `make_condition`."""
    can_skip_frames = False
    """Whether `denoise` takes a part of a window, whose frames' indices (N, frames) are in `features["places"]`."""
    bytes_per_frame = 2**18
    """Roughly the activations that `denoise` holds at once for each frame."""

    def encode(self, condition: Tensor) -> Features:
        """Once for each window: (windows, frames, joints, channels) to tensors whose first axis is the window."""
        return {"condition": condition}

    def denoise(self, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        """Once for each hypothesis and step: `noisy` is (N, frames, joints, 3), `t` (N,); returns as `noisy`."""
        raise NotImplementedError

    def encoder_losses(self, features: Features, targets: Features) -> dict[str, Tensor]:
        """Losses on what `encode` predicts by itself."""
        return {}


class Sinusoids(nn.Module):
    """Diffusion times (N,) to (N, width): sines, then cosines."""

    frequencies: Tensor

    def __init__(self, width: int):
        super().__init__()
        decay = math.log(10000) / (width // 2 - 1)
        self.register_buffer("frequencies", torch.exp(torch.arange(width // 2) * -decay), persistent=False)

    def forward(self, t: Tensor) -> Tensor:
        phase = t[:, None] * self.frequencies
        return torch.cat([phase.sin(), phase.cos()], -1)


def time_embedding(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(Sinusoids(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


def full_precision(like: Tensor) -> torch.autocast:
    """Keeps coordinates out of reduced precision, whose 8 bits would round them to several millimetres."""
    return torch.autocast(like.device.type, enabled=False)
