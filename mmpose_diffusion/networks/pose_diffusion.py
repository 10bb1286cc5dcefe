"""A denoiser, a normaliser and a schedule, put together as a model that trains and samples."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..diffusion.sampler import NoiseSource, Sampler, StepCallback
from ..diffusion.schedule import Schedule
from ..geometry.transforms import mirror
from .base import Denoiser, Features
from .compilation import LateCompiler
from .cpu_products import drafting
from .layers import MOST_SEQUENCES
from .normalisers import ResidualNormaliser, ScaleNormaliser

LOSSES: dict[str, Callable[[Tensor], Tensor]] = {
    "mse": lambda error: error.square().mean(),
    "mpjpe": lambda error: error.norm(dim=-1).mean(),
    # What D3DP's code descends: it seeds the backward pass of MPJPE with its value.
    "half_squared_mpjpe": lambda error: error.norm(dim=-1).mean().square() / 2,
}
# A step may be drafted in 8 bits if this much of the next one's input is noise, which drowns the rounding.
_DROWNING_VARIANCE = 0.2


class PoseDiffusion(nn.Module):
    """`prediction` is "clean" or "noise"; or "direct", for a plain regressor that is shown no noisy pose."""

    chunked = True
    """Off for export, since a graph would keep the example's number of chunks."""

    def __init__(
        self,
        denoiser: Denoiser,
        normaliser: ScaleNormaliser | ResidualNormaliser,
        schedule: Schedule,
        input_mirror: Sequence[int],
        output_mirror: Sequence[int],
        prediction: str = "clean",
        loss: str = "half_squared_mpjpe",
    ):
        super().__init__()
        if prediction not in ("clean", "noise", "direct"):
            raise ValueError(f"unknown prediction {prediction!r}; choose clean, noise or direct")
        if loss not in LOSSES:
            raise ValueError(f"unknown loss {loss!r}; choose from {', '.join(LOSSES)}")
        self.denoiser = denoiser
        self.normaliser = normaliser
        self.schedule = schedule
        self.input_mirror = input_mirror
        self.output_mirror = output_mirror
        self.prediction = prediction
        self.loss = loss
        self.compiler = LateCompiler()

    def losses(self, condition: Tensor, targets: Features, generator: torch.Generator | None = None) -> Features:
        """`targets["poses"]` is (windows, frames, joints, 3): root-relative metres."""
        features = self.denoiser.encode(condition)
        clean = self.normaliser.normalise(targets["poses"], features)
        t = torch.randint(self.schedule.length, (len(clean),), generator=generator).to(clean.device)
        noise = torch.randn(clean.shape, generator=generator).to(clean.device)
        signal_weight, noise_weight = self.schedule.mix(t, clean)
        output = self._denoise(signal_weight * clean + noise_weight * noise, t, features)
        error = output - (noise if self.prediction == "noise" else clean)
        return {"loss_diffusion": LOSSES[self.loss](error), **self.denoiser.encoder_losses(features, targets)}

    def sample(
        self, condition: Tensor, sampler: Sampler, noise: NoiseSource, callback: StepCallback | None = None
    ) -> tuple[Tensor, Features]:
        """Hypotheses (windows, H, frames, joints, 3) in metres, and the encoder's features.

        `callback` gets the step's index and its hypotheses.
        """
        windows, frames = condition.shape[:2]
        shape = (windows, sampler.hypotheses, frames, len(self.output_mirror), 3)
        if sampler.flip:
            condition = torch.cat([condition, mirror(condition, self.input_mirror)])
        features = self.denoiser.encode(condition)
        plain = {name: value[:windows] for name, value in features.items()}
        flipped = {name: value[windows:] for name, value in features.items()}
        can_skip_frames = self.denoiser.can_skip_frames and self.prediction != "noise" and frames > 2
        broadcast = {name: value[:, None] for name, value in plain.items()}

        def predict_clean(state: Tensor, t: int) -> Tensor:
            if sampler.flip == "alternate" and sampler.hypotheses > 1:
                output = torch.empty_like(state)
                output[:, ::2] = self._denoise_in_chunks(state[:, ::2], t, plain)
                output[:, 1::2] = self._denoise_mirrored(state[:, 1::2], t, flipped)
            elif sampler.flip == "alternate" and can_skip_frames:
                output = torch.empty_like(state)
                output[:, :, ::2] = self._denoise_in_chunks(state[:, :, ::2], t, _every_other_frame(plain, 0))
                output[:, :, 1::2] = self._denoise_mirrored(state[:, :, 1::2], t, _every_other_frame(flipped, 1))
                # A frame's neighbours stand in for its other flip.
                output[:, :, 1:-1] = (output[:, :, :-2] + 2 * output[:, :, 1:-1] + output[:, :, 2:]) / 4
            elif sampler.flip:
                both = self._denoise_in_chunks(torch.cat([state, mirror(state, self.output_mirror)]), t, features)
                output = (both[:windows] + mirror(both[windows:], self.output_mirror)) / 2
            else:
                output = self._denoise_in_chunks(state, t, features)
            if self.prediction == "noise":
                alpha_bar = self.schedule.alpha_bar(t)
                output = (state - (1 - alpha_bar) ** 0.5 * output) / alpha_bar**0.5
            return self.normaliser.clamp(output)

        steps = pairwise(sampler.times(self.schedule))
        drowned = {t for t, then in steps if 1 - self.schedule.alpha_bar(then) > _DROWNING_VARIANCE}

        def predict_or_draft(state: Tensor, t: int) -> Tensor:
            with drafting(t in drowned):
                return predict_clean(state, t)

        def report(step: int, clean: Tensor) -> None:
            if callback:
                callback(step, self.normaliser.denormalise(clean, broadcast))

        clean = sampler.run(predict_or_draft, self.schedule, shape, noise, report)
        return self.normaliser.denormalise(clean, broadcast), plain

    def _denoise(self, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        if self.prediction == "direct":
            noisy, t = torch.zeros_like(noisy), torch.zeros_like(t)
        elif self.prediction == "clean":
            noisy = self.normaliser.clamp(noisy)
        return self.compiler(self.denoiser, noisy, t, features).float()

    def _denoise_mirrored(self, state: Tensor, t: int, flipped: Features) -> Tensor:
        return mirror(self._denoise_in_chunks(mirror(state, self.output_mirror), t, flipped), self.output_mirror)

    def _denoise_in_chunks(self, state: Tensor, t: int, features: Features) -> Tensor:
        """Windows, flips and hypotheses share one batch axis, which is cut to fit the memory budget."""
        rows = state.flatten(0, 1)
        window_of_row = torch.arange(len(rows), device=rows.device) // state.shape[1]

        def denoise(noisy: Tensor, window: Tensor) -> Tensor:
            return self._denoise(
                noisy, torch.full_like(window, t), {name: value[window] for name, value in features.items()}
            )

        if not self.chunked:
            return denoise(rows, window_of_row).view_as(state)
        frames = min(_memory_budget(rows.device) // self.denoiser.bytes_per_frame, MOST_SEQUENCES)
        size = max(1, frames // rows.shape[1])
        return torch.cat([*map(denoise, rows.split(size), window_of_row.split(size))]).view_as(state)


def _every_other_frame(features: Features, first: int) -> Features:
    windows, frames = features["condition"].shape[:2]
    places = torch.arange(frames, device=features["condition"].device).expand(windows, -1)
    return {name: value[:, first::2] for name, value in {**features, "places": places}.items()}


def _memory_budget(device: torch.device) -> int:
    """Bytes of activations for one pass: a share of a GPU's free memory, or about a CPU's last-level cache."""
    if device.type != "cuda":
        return 16 * 2**20
    # The driver counts what torch keeps for reuse as taken.
    reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return (torch.cuda.mem_get_info(device)[0] + reusable) // 4
