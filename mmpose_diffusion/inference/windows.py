"""Cutting a sequence into windows, and joining them again."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Windowing:
    length: int
    stride: int | None = None
    """The default is `length`."""
    overlap: str = "last"
    """What counts where windows overlap: the "last" one, a "uniform" mean, or a mean "tapered" to their ends."""
    pad: bool = True
    """Whether a short sequence repeats its last frame to fill a window, or makes a shorter one."""

    def __post_init__(self) -> None:
        if self.stride is not None and not 1 <= self.stride <= self.length:
            raise ValueError(f"the stride must be between 1 and the window's {self.length} frames, not {self.stride}")
        if self.overlap not in ("last", "uniform", "tapered"):
            raise ValueError(f"unknown overlap {self.overlap!r}; choose last, uniform or tapered")

    def cut(self, frames: int) -> Tensor:
        """Frame indices (windows, length). The last window ends on the last frame."""
        length = self.length if self.pad else min(self.length, frames)
        last = max(frames - length, 0)
        starts = torch.tensor([*range(0, last, self.stride or self.length), last])
        return (starts[:, None] + torch.arange(length)).clamp(max=frames - 1)

    def shares(self, indices: Tensor) -> Tensor:
        """The share (windows, length) that each window has in each of its frames."""
        weights = (indices.diff(dim=1, prepend=indices[:, :1] - 1) > 0).float()
        if self.overlap == "last":
            weights[:-1] *= indices[:-1] < indices[1:, :1]
        elif self.overlap == "tapered":
            weights *= torch.hann_window(indices.shape[1] + 2, periodic=False)[1:-1]
        totals = torch.zeros(int(indices.max()) + 1).index_add_(0, indices.flatten(), weights.flatten())
        return weights / totals[indices]

    def join(self, windows: Tensor, indices: Tensor) -> Tensor:
        """(windows, length, ...) to (frames, ...)."""
        joined = windows.new_zeros(int(indices.max()) + 1, *windows.shape[2:])
        return add_windows(joined, windows, indices, self.shares(indices))


def add_windows(sequence: Tensor, windows: Tensor, indices: Tensor, shares: Tensor) -> Tensor:
    """Add each window's share to `sequence` in place, so that a long one can be joined a batch at a time."""
    weighted = windows * shares.to(windows).view(*shares.shape, *[1] * (windows.ndim - 2))
    return sequence.index_add_(0, indices.flatten().to(sequence.device), weighted.flatten(0, 1))
