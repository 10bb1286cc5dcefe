"""MixSTE (Zhang et al., 2022) as D3DP's denoiser. Tensors have the names of the authors' checkpoints."""

import torch
from torch import Tensor, nn

from .base import Denoiser, Features, full_precision, time_embedding
from .layers import Product, TransformerBlock


class MixSTE(Denoiser):
    """Attention over each frame's joints and over each joint's frames, in turn.

    With `conditioned_on_noise` off, it is the plain lifter: keypoints in, poses out.
    """

    can_skip_frames = True
    values_per_thread = 2**18

    def __init__(
        self,
        frames: int = 243,
        joints: int = 17,
        width: int = 512,
        depth: int = 8,
        heads: int = 8,
        drop_path: float = 0.1,
        conditioned_on_noise: bool = True,
    ):
        super().__init__()
        self.bytes_per_frame = 24 * joints * width
        self.Spatial_patch_to_embedding = nn.Linear(5 if conditioned_on_noise else 2, width)
        self.Spatial_pos_embed = nn.Parameter(torch.zeros(1, joints, width))
        self.Temporal_pos_embed = nn.Parameter(torch.zeros(1, frames, width))
        self.time_mlp = time_embedding(width, 2 * width) if conditioned_on_noise else None
        rates = [drop_path * layer / max(depth - 1, 1) for layer in range(depth)]
        self.STEblocks = nn.ModuleList(TransformerBlock(width, heads, 2 * width, rate) for rate in rates)
        self.TTEblocks = nn.ModuleList(TransformerBlock(width, heads, 2 * width, rate) for rate in rates)
        # Here the pose is still faint beside the position codes, so these would cause most of int8's error.
        for layer in (*self.STEblocks[0].modules(), self.TTEblocks[0].get_submodule("mlp.fc1")):
            if isinstance(layer, Product):
                layer.bears_int8 = False
        self.Spatial_norm = nn.LayerNorm(width, eps=1e-6)
        self.Temporal_norm = nn.LayerNorm(width, eps=1e-6)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3))

    def denoise(self, noisy: Tensor, t: Tensor, features: Features) -> Tensor:
        with full_precision(noisy):
            inputs, bias = features["condition"], self.Spatial_pos_embed
            if self.time_mlp is not None:
                inputs, bias = torch.cat([inputs, noisy], -1), bias + self.time_mlp(t)[:, None, None]
            tokens = self.Spatial_patch_to_embedding(inputs) + bias
        for layer, (spatial, temporal) in enumerate(zip(self.STEblocks, self.TTEblocks, strict=True)):
            tokens = self._mix(spatial, self.Spatial_norm, tokens)
            if layer == 0:
                codes = self.Temporal_pos_embed
                tokens = tokens + (codes[0, features["places"][:, None]] if "places" in features else codes)
            tokens = self._mix(temporal, self.Temporal_norm, tokens)
        with full_precision(noisy):
            return self.head(tokens)

    def _mix(self, block: nn.Module, norm: nn.Module, tokens: Tensor) -> Tensor:
        """Attend along the third axis of (N, A, B, width), and return (N, B, A, width)."""
        rows = tokens.shape[1]
        if tokens.is_cpu and not torch.is_grad_enabled():
            rows = max(1, self.values_per_thread * torch.get_num_threads() // tokens[0, 0].numel())
        if rows >= tokens.shape[1]:
            return norm(block(tokens.flatten(0, 1))).view(tokens.shape).transpose(1, 2)
        # Pieces that fit a CPU's cache, written back in place so that nothing large is allocated.
        for window in tokens:
            for piece in window.tensor_split(-(-len(window) // rows)):
                piece.copy_(norm(block(piece.contiguous())))
        return tokens.transpose(1, 2)
