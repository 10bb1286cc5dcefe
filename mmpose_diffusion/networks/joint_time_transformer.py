"""The refiner of Liu's thesis (2025): one transformer over all the joint-frame tokens of a window."""

import torch
from torch import Tensor, nn

from .base import Denoiser, Features, full_precision, time_embedding
from .layers import TransformerBlock


class JointTimeTransformer(Denoiser):
    """`input_scale` multiplies the estimator's poses, as the normaliser does the ones that diffuse."""

    takes = "poses"

    def __init__(
        self,
        frames: int = 16,
        joints: int = 17,
        width: int = 256,
        depth: int = 6,
        heads: int = 8,
        hidden: int = 1024,
        dropout: float = 0.1,
        input_scale: float = 4.0,
    ):
        super().__init__()
        self.bytes_per_frame = 24 * joints * width
        self.input_scale = input_scale
        self.embed_noisy = nn.Linear(3, width)
        self.embed_condition = nn.Linear(3, width)
        self.time = time_embedding(width, hidden)
        self.frame_codes = nn.Parameter(0.2 * torch.randn(frames, 1, width))
        self.joint_codes = nn.Parameter(0.2 * torch.randn(joints, width))
        self.blocks = nn.Sequential(*(TransformerBlock(width, heads, hidden, dropout=dropout) for _ in range(depth)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3))

    def denoise(self, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        with full_precision(noisy):
            tokens = self.embed_noisy(noisy) + self.embed_condition(self.input_scale * features["condition"][..., :3])
            tokens = tokens + self.time(t)[:, None, None] + (self.frame_codes + self.joint_codes)
        tokens = self.blocks(tokens.flatten(1, 2))
        with full_precision(noisy):
            return self.head(tokens).view_as(noisy)
