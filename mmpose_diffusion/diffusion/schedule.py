"""The forward process: how much of the signal is left at each time."""

import math

import torch
from torch import Tensor

_COSINE_OFFSET = 0.008


class Schedule:
    """The cosine schedule of Nichol and Dhariwal, or the linear one of Ho et al."""

    def __init__(self, kind: str = "cosine", length: int = 1000, beta_range: tuple[float, float] = (1e-4, 0.02)):
        # float64: in the first of ten steps, 1 - alpha_bar - sigma^2 is about 1e-7.
        if kind == "cosine":
            time = torch.linspace(0, 1, length + 1, dtype=torch.float64)
            signal = torch.cos((time + _COSINE_OFFSET) / (1 + _COSINE_OFFSET) * math.pi / 2) ** 2
            self.betas = (1 - signal[1:] / signal[:-1]).clamp(max=0.999)
        elif kind == "linear":
            self.betas = torch.linspace(*beta_range, length, dtype=torch.float64)
        else:
            raise ValueError(f"unknown schedule {kind!r}; choose cosine or linear")
        self.length = length
        self.alpha_bars = torch.cumprod(1 - self.betas, 0)
        self._alpha_bar_list: list[float] = self.alpha_bars.tolist()

    def alpha_bar(self, t: int) -> float:
        return self._alpha_bar_list[t]

    def mix(self, t: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
        """The weights of signal and noise at times `t` (N,), shaped to multiply `like` (N, ...)."""
        alpha_bar = self.alpha_bars[t.cpu()].view(-1, *[1] * (like.ndim - 1))
        return alpha_bar.sqrt().to(like), (1 - alpha_bar).sqrt().to(like)

    def times(self, steps: int) -> list[int]:
        """`steps` evenly spaced times, from the noisiest down."""
        if not 1 <= steps <= self.length:
            raise ValueError(f"steps must be between 1 and {self.length}, not {steps}")
        return [self.length * index // steps - 1 for index in range(steps, 0, -1)]
