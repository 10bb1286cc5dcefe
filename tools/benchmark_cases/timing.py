"""Cases, and the clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class Timing:
    seconds: float
    frames: int = 0
    poses: np.ndarray | None = None
    note: str = ""

    @property
    def per_frame(self) -> float:
        return self.seconds / max(self.frames, 1)


Sides = dict[str, Callable[[], Timing]]


@dataclass(frozen=True)
class Case:
    title: str
    sides: Sides
    compared: bool = True
    """Whether the first side is a baseline for the others."""


def fastest(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least time of `repeats` runs, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times), result
