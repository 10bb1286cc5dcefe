"""Seeded random numbers in the shapes that the simulators need."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor


class Dice:
    """Draws one value for each of `count` windows. Trailing sizes are given as `*shape`."""

    def __init__(self, seed: int, count: int):
        self.generator = torch.Generator().manual_seed(seed)
        self.count = count

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *shape, generator=self.generator)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(self.count, *shape, generator=self.generator)

    def log_uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self.uniform(math.log(low), math.log(high), *shape).exp()

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def choice(self, probabilities: Sequence[float]) -> Tensor:
        return torch.multinomial(torch.tensor(probabilities), self.count, replacement=True, generator=self.generator)

    def drift(self, span: Tensor, frames: int, *shape: int) -> Tensor:
        """Unit Gaussian noise (count, frames, *shape) that stays alike for about `span` (count,) frames."""
        lag = torch.fft.fftfreq(frames + 32, 1 / (frames + 32))
        kernel = torch.exp(-((lag / span[:, None]) ** 2))
        response = torch.fft.rfft(kernel / kernel.norm(dim=1, keepdim=True))
        white = self.normal(math.prod(shape), len(lag))
        smooth = torch.fft.irfft(torch.fft.rfft(white) * response[:, None], len(lag))
        return smooth[..., :frames].mT.reshape(self.count, frames, *shape)

    def spells(self, share: Tensor, span: Tensor, frames: int, *shape: int) -> Tensor:
        """A mask (count, frames, *shape) that is on for `share` (count,) of the time, in runs of about `span`."""
        threshold = torch.special.ndtri(share).view(-1, 1, *[1] * len(shape))
        return self.drift(span, frames, *shape) < threshold
