"""The diffusion head, and the backbones and optimizer that the core provides."""

from typing import Any

import torch
from mmpose.registry import MODELS, OPTIMIZERS
from torch import Tensor, nn

from ..diffusion.sampler import Sampler
from ..inference.windows import Windowing
from ..networks.base import Denoiser, Features, full_precision, time_embedding
from ..networks.soap import Soap
from ..networks.spec import DENOISERS, ModelSpec

for denoiser in DENOISERS.values():
    MODELS.register_module(module=denoiser)
OPTIMIZERS.register_module(module=Soap)

_TIME_CHANNELS = 8


class BackboneDenoiser(Denoiser):
    """Makes a denoiser of a backbone that maps (N, frames, joints, 13) to (N, frames, joints, `channels`).

    Its 13 inputs are the keypoint, the noisy joint and 8 channels of time.
    """

    def __init__(self, backbone: nn.Module, channels: int):
        super().__init__()
        self.backbone = backbone
        self.time = nn.Sequential(time_embedding(64, 64), nn.Linear(64, _TIME_CHANNELS))
        self.output = nn.Linear(channels, 3)

    def init_weights(self) -> None:
        if initialise := getattr(self.backbone, "init_weights", None):
            initialise()

    def denoise(self, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        time = self.time(t)[:, None, None].expand(*noisy.shape[:-1], -1)
        hidden = self.backbone(torch.cat([features["condition"], noisy, time], -1))
        with full_precision(noisy):
            return self.output(hidden.float())


@MODELS.register_module()
class DiffusionHead(nn.Module):
    """Takes the fields of `ModelSpec`. For one of mmpose's backbones, `in_channels` is the width of its output."""

    def __init__(self, in_channels: int | None = None, **spec: Any):
        super().__init__()
        self.in_channels = in_channels
        self._fields = spec

    def wrap(self, backbone: nn.Module, description: dict[str, Any]) -> Denoiser:
        """Build the diffusion model around `backbone`, and return the denoiser that holds all its parameters."""
        if not isinstance(backbone, Denoiser):
            if self.in_channels is None:
                raise ValueError(f"give the head `in_channels`: the width of {type(backbone).__name__}'s output")
            backbone = BackboneDenoiser(backbone, self.in_channels)
        self.spec = ModelSpec(denoiser=description, **self._fields)
        self.sampler = Sampler(**self.spec.sampler)
        self.windowing = Windowing(**self.spec.windows)
        # Kept out of the module tree, where the backbone's tensors would appear twice.
        vars(self)["diffusion"] = self.spec.build(backbone)
        return backbone
