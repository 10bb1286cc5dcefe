"""Compiling a denoiser, once a job on a GPU has proved long."""

import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from .base import Denoiser, Features

# In bytes of activations. For the paper's MixSTE, that is 48,000 frames at H = 20, K = 10 with flipping.
LONG_JOB = 4e12


class LateCompiler:
    """Runs a denoiser's passes, and counts their work, so that a short job never waits for a compiler.

    A CPU's passes are nearly all matrix products, so compiling gains little there, and they do not count.
    """

    def __init__(self) -> None:
        self.work = 0.0

    def __call__(self, denoiser: Denoiser, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        if self.work >= LONG_JOB:
            from torch._dynamo.exc import TorchDynamoException

            try:
                return _compiled()(denoiser, noisy, t, features)
            except TorchDynamoException as error:
                self.work = -torch.inf
                warnings.warn(f"running on without compiling, which failed: {error}", stacklevel=2)
        if noisy.is_cuda:
            self.work += noisy.shape[0] * noisy.shape[1] * denoiser.bytes_per_frame
        return denoiser.denoise(noisy, t, features)


@cache
def _compiled() -> Callable[[Denoiser, Tensor, Tensor, Features], Tensor]:
    def denoise(denoiser: Denoiser, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        return denoiser.denoise(noisy, t, features)

    # With torch's own random numbers, dropout and so the loss curve stay as they were.
    return torch.compile(denoise, dynamic=True, options={"fallback_random": True})
