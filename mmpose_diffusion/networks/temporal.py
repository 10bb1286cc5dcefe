"""The shipped networks' body: one token for each frame, and a light denoiser of what the encoder leaves open."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..diffusion.schedule import Schedule
from .base import Denoiser, Features, full_precision, time_embedding
from .layers import Product, SelfAttention

_HEAD_WIDTH = 32


class NeighbourBlock(nn.Module):
    """Mixes each channel over nearby frames, then applies a gated MLP."""

    def __init__(self, width: int, hidden: int, kernel: int):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.taps = nn.Parameter(torch.randn(width, kernel) * 0.3 / kernel**0.5)
        self.gate = Product(width, hidden)
        self.value = Product(width, hidden)
        self.out = Product(hidden, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm(tokens)
        width, kernel = self.taps.shape
        # As a channels-last image of width 1, the convolution needs no copy.
        image = normed[:, :, None].permute(0, 3, 1, 2)
        neighbours = F.conv2d(image, self.taps[:, None, :, None], padding=(kernel // 2, 0), groups=width)
        mixed = (normed + neighbours.permute(0, 2, 3, 1).squeeze(2)).to(neighbours.dtype)
        return tokens + self.out(F.silu(self.gate(mixed)) * self.value(mixed))


class AttentionBlock(nn.Module):
    """Attention over the window. It has no position code, so a window can have any length.

    With a `horizon`, it fades with the distance in frames (ALiBi, Press et al.), for each head more slowly.
    """

    def __init__(self, width: int, horizon: float | None):
        super().__init__()
        self.horizon = horizon
        self.norm = nn.LayerNorm(width)
        self.attn = SelfAttention(width, width // _HEAD_WIDTH)
        nn.init.zeros_(self.attn.proj.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        bias = None
        if self.horizon:
            reach = self.horizon * 2 ** (torch.arange(self.attn.heads, device=tokens.device) / 2 - 1)
            bias = frames_apart(tokens) / -reach[:, None, None]
        return tokens + self.attn(self.norm(tokens), bias)


class Trunk(nn.Module):
    """(N, frames, inputs) to (N, frames, width). In `layout`, "n" is a neighbour block and "a" attention."""

    def __init__(self, inputs: int, width: int, hidden: int, layout: str, kernel: int, horizon: float | None = None):
        super().__init__()
        self.embed = nn.Linear(inputs, width)
        self.blocks = nn.Sequential(
            *(
                AttentionBlock(width, horizon) if kind == "a" else NeighbourBlock(width, hidden, kernel)
                for kind in layout
            )
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, inputs: Tensor, context: Tensor | float = 0.0) -> Tensor:
        with full_precision(inputs):
            tokens = self.embed(inputs) + context
        return self.norm(self.blocks(tokens))


class ResidualDenoiser(Denoiser):
    """An encoder predicts a `mean` pose and its `radius90`; `denoise` samples the scaled residual.

    Use it with `ResidualNormaliser`, clean prediction and the cosine schedule.
    """

    alpha_bars: Tensor

    def __init__(self, joints: int, width: int, denoiser_width: int, velocity_weight: float):
        super().__init__()
        self.velocity_weight = velocity_weight
        self.bytes_per_frame = 32 * denoiser_width
        self.radius = nn.Sequential(nn.Linear(width, 64), nn.SiLU(), nn.Linear(64, joints))
        self.context = nn.Linear(width, denoiser_width)
        self.time = time_embedding(denoiser_width, denoiser_width)
        self.denoiser = Trunk(3 * joints, denoiser_width, denoiser_width, "nn", kernel=9)
        self.correction = nn.Linear(denoiser_width, 3 * joints)
        nn.init.zeros_(self.correction.weight)
        self.register_buffer("alpha_bars", Schedule().alpha_bars.float(), persistent=False)

    def uncertainty(self, hidden: Tensor) -> Features:
        """The features that describe the residual. The denoiser's loss does not reach the encoder."""
        radius = 0.06 * self.radius(hidden).clamp(-4.0, 3.5).exp()
        return {"radius90": radius, "context": self.context(hidden.detach())}

    def denoise(self, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        hidden = self.denoiser(noisy.flatten(2), features["context"] + self.time(t)[:, None].float())
        with full_precision(noisy):
            # Karras et al.'s preconditioning: with no correction, this is exact for a white residual.
            alpha_bar = self.alpha_bars[t].view(-1, 1, 1, 1)
            return alpha_bar.sqrt() * noisy + (1 - alpha_bar).sqrt() * self.correction(hidden).view_as(noisy)

    def encoder_losses(self, features: Features, targets: Features) -> dict[str, Tensor]:
        error, radius = features["mean"] - targets["poses"], features["radius90"]
        distance = error.norm(dim=-1)
        # Joints that cannot be known would otherwise drown the rest in gradient noise.
        weight = (0.06 / radius.detach().clamp_min(0.03)).sqrt() * targets.get("frame_weights", radius.new_ones(1))
        excess = (distance.detach() - radius) / radius.detach()
        velocity_error = error.diff(dim=1).norm(dim=-1) * weight[:, :-1]
        return {
            "loss_position": 20 * (distance * weight).mean(),
            "loss_velocity": 20 * self.velocity_weight * velocity_error.sum() / distance.numel(),
            "loss_radius": torch.maximum(0.9 * excess, -0.1 * excess).mean(),
            "mpjpe": 1000 * distance.detach().mean(),
        }


def frames_apart(values: Tensor) -> Tensor:
    """(frames, frames): the distance in time between any two frames of `values` (N, frames, ...)."""
    time = torch.arange(values.shape[1], device=values.device).to(values)
    return (time[:, None] - time).abs()


def fill_from_neighbours(values: Tensor, seen: Tensor) -> Tensor:
    """Where `seen` (N, frames, ..., 1) is 0, replace `values` by their nearest seen frames, or by 0 if none is."""
    closeness = (frames_apart(values) + 0.5) ** -3
    total = (closeness @ (values * seen).flatten(2)).view_as(values)
    weight = (closeness @ seen.flatten(2)).view_as(seen)
    return torch.where(seen > 0, values, total / weight.clamp_min(1e-12))


def neighbours_in_time(values: Tensor) -> tuple[Tensor, Tensor]:
    """The previous and the next frame of (N, frames, ...), repeating the ends."""
    return torch.cat([values[:, :1], values[:, :-1]], 1), torch.cat([values[:, 1:], values[:, -1:]], 1)
