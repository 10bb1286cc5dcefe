"""The reverse process: DDIM (Song et al., equation 12), of which DDPM is a special case."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..limits import MAX_HYPOTHESES, check_limit
from .schedule import Schedule

NoiseSource = Callable[[tuple[int, ...]], Tensor]
StepCallback = Callable[[int, Tensor], None]


@dataclass(frozen=True)
class Sampler:
    hypotheses: int = 1
    """H: samples for each input."""
    steps: int = 1
    """K: network passes for each sample."""
    eta: float = 1.0
    """0 is deterministic after the first draw; 1 adds as much noise as DDPM."""
    flip: bool | str = False
    """Average each step with the step for the mirrored input. At half the cost, "alternate" mirrors every other
    hypothesis; or, if there is only one and the network allows it, every other frame."""
    method: str = "ddim"
    """ "ddpm" visits every time of the schedule with the posterior variance, whatever `steps` and `eta` are."""

    def __post_init__(self) -> None:
        if self.hypotheses < 1 or self.steps < 1:
            raise ValueError(f"hypotheses and steps must be at least 1, not {self.hypotheses} and {self.steps}")
        check_limit("hypotheses", self.hypotheses, MAX_HYPOTHESES)
        if self.eta < 0:
            raise ValueError(f"eta must not be negative: {self.eta}")
        if self.flip not in (False, True, "alternate"):
            raise ValueError(f"flip must be True, False or 'alternate', not {self.flip!r}")
        if self.method not in ("ddim", "ddpm"):
            raise ValueError(f"unknown sampling method {self.method!r}; choose ddim or ddpm")

    def for_precision(self, precision: str) -> "Sampler":
        return replace(self, flip="alternate") if precision == "fast" and self.flip else self

    def times(self, schedule: Schedule) -> list[int]:
        return schedule.times(schedule.length if self.method == "ddpm" else self.steps)

    def run(
        self,
        predict_clean: Callable[[Tensor, int], Tensor],
        schedule: Schedule,
        shape: tuple[int, ...],
        noise: NoiseSource,
        callback: StepCallback | None = None,
    ) -> Tensor:
        """Denoise pure noise. The result is the last clean estimate itself, so no noise is left in it."""
        times, eta = self.times(schedule), 1.0 if self.method == "ddpm" else self.eta
        state = noise(shape)
        for index, t in enumerate(times):
            clean = predict_clean(state, t)
            if callback:
                callback(index, clean)
            if index + 1 == len(times):
                break
            now, then = schedule.alpha_bar(t), schedule.alpha_bar(times[index + 1])
            fresh_variance = min(eta**2 * (1 - now / then) * (1 - then) / (1 - now), 1 - then)
            kept = math.sqrt((1 - then - fresh_variance) / (1 - now))
            state = kept * state + (math.sqrt(then) - kept * math.sqrt(now)) * clean
            if fresh_variance:
                state = state + math.sqrt(fresh_variance) * noise(shape)
        return clean


def gaussian_noise(generator: torch.Generator, device: torch.device) -> NoiseSource:
    """Unit noise from `generator`, moved to `device`."""
    return lambda shape: torch.randn(shape, generator=generator, device=generator.device).to(device)
