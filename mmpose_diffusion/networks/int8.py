"""Matrix products in 8-bit integers on a CPU, through oneDNN."""

import torch
from torch import Tensor, nn


class Int8Product(nn.Module):
    """Weights have a scale for each output; inputs get one scale for each call."""

    def __init__(self, layer: nn.Linear, output_dtype: torch.dtype):
        super().__init__()
        # Without VNNI, pairs of products are summed in 16 bits, which full-range weights would overflow.
        largest = 127 if getattr(torch.cpu, "_is_vnni_supported", bool)() else 63
        self.scales = layer.weight.abs().amax(1).clamp_min(1e-12) / largest
        integers = (layer.weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self.zeros = torch.zeros(len(integers), dtype=torch.long)
        self.offsets, self.output_dtype = layer.bias.detach(), output_dtype

    @staticmethod
    def pays_for(layer: nn.Linear) -> bool:
        return layer.in_features >= 64 and torch.backends.mkldnn.is_available()

    def forward(self, tokens: Tensor) -> Tensor:
        low, high = map(float, torch.aminmax(tokens))
        low, high = min(low, 0.0), max(high, 1e-6)
        step = (high - low) / 254
        zero = round(-low / step)
        # Through int32, since torch's conversion from float to uint8 is not vectorised.
        integers = torch.add(tokens.new_full((1,), zero + 0.5, dtype=torch.float32), tokens, alpha=1 / step)
        return torch.ops.onednn.qlinear_pointwise(
            *(integers.int().to(torch.uint8), step, zero),
            *(self.packed, self.scales, self.zeros, self.offsets),
            *(1.0, 0, self.output_dtype, "none", [], ""),
        )
