"""Running a model over a sequence of any length."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..diffusion.sampler import NoiseSource, Sampler
from ..networks.base import Features
from ..networks.pose_diffusion import PoseDiffusion
from ..networks.precision import autocast
from ..networks.temporal import ResidualDenoiser
from .windows import Windowing, add_windows

# Few enough that a batch's activations stay in a CPU's cache.
_FRAMES_PER_BATCH = {"cpu": 1024}
_FRAMES_PER_GPU_BATCH = 32768
# Errors have heavier tails than a Gaussian, whose share would be 0.4. This makes the mean distances agree.
_SPREAD_PER_RADIUS90 = 0.3


@dataclass(frozen=True)
class SequenceModel:
    model: PoseDiffusion
    windowing: Windowing
    precision: str = "auto"

    @property
    def predicts_mean(self) -> bool:
        """Whether the encoder gives the hypotheses' centre, so that one pose needs no sampling."""
        return isinstance(self.model.denoiser, ResidualDenoiser)

    @torch.inference_mode()
    def run(self, condition: Tensor, sampler: Sampler | None, seed: int = 0) -> Features:
        """`condition` is (frames, joints, channels). The results are on the CPU, with frames as their first axis.

        They are "mean"; with a sampler, "hypotheses" (frames, H, joints, 3); and "radius90" and "up" where the
        network predicts them. A model that `predicts_mean` needs no sampler.
        """
        # Once glibc has freed a block this large, it reuses smaller ones instead of faulting them in each time.
        torch.empty(31 * 2**20, dtype=torch.uint8)
        device = next(self.model.parameters()).device
        indices = self.windowing.cut(len(condition))
        shares = self.windowing.shares(indices)
        generator = torch.Generator().manual_seed(seed)
        if sampler:
            # Overlapping windows start from the same noise, so that their hypotheses agree.
            shape = (len(condition), sampler.hypotheses, len(self.model.output_mirror), 3)
            start = torch.randn(shape, generator=generator)
        results: Features = {}
        size = max(1, _FRAMES_PER_BATCH.get(device.type, _FRAMES_PER_GPU_BATCH) // indices.shape[1])
        for frames, share in zip(indices.split(size), shares.split(size), strict=True):
            with autocast(device, self.precision):
                windows = condition[frames].to(device)
                if sampler:
                    noise = _noise_after(start[frames].transpose(1, 2), generator, device)
                    outputs = self.sample(windows, sampler, noise)
                else:
                    outputs = self.model.denoiser.encode(windows)
            for name in outputs.keys() & {"mean", "hypotheses", "radius90", "up"}:
                if name not in results:
                    results[name] = torch.zeros(len(condition), *outputs[name].shape[2:])
                add_windows(results[name], outputs[name].float().cpu(), frames, share)
        return results

    def sample(self, windows: Tensor, sampler: Sampler, noise: NoiseSource) -> Features:
        hypotheses, features = self.model.sample(windows, sampler, noise)
        centre = hypotheses.mean(1)
        if self.predicts_mean:
            hypotheses, centre = _spread_around(features, hypotheses - centre[:, None]), features["mean"]
        return {**features, "mean": centre, "hypotheses": hypotheses.transpose(1, 2)}


def _spread_around(features: Features, offsets: Tensor) -> Tensor:
    """Few steps give too narrow a sample, so each window's is widened to the error that the encoder expects."""
    found = offsets.square().mean(1).mean((1, 2, 3))
    expected = (features["radius90"] * _SPREAD_PER_RADIUS90).square().mean((1, 2))
    gain = (expected / found.clamp_min(1e-12)).sqrt()
    return torch.addcmul(features["mean"][:, None], offsets, gain[:, None, None, None, None])


def _noise_after(first: Tensor, generator: torch.Generator, device: torch.device) -> NoiseSource:
    waiting = [first.contiguous()]
    return lambda shape: (waiting.pop() if waiting else torch.randn(shape, generator=generator)).to(device)
