"""Matrix products for inference on a CPU, through oneDNN."""

import torch
from torch import Tensor, nn


class PackedProduct(nn.Module):
    """bfloat16 weights, kept in the layout that the kernel reads. Laying them out is most of a small product."""

    def __init__(self, layer: nn.Linear):
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach())
        self.layer = layer

    def __reduce__(self) -> tuple[type, tuple[nn.Linear]]:
        # A packed tensor can be neither copied nor sent to another process.
        return PackedProduct, (self.layer,)

    @staticmethod
    def is_supported() -> bool:
        return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(tokens.bfloat16(), self.packed, self.layer.bias, "none", [], "")


class Int8Product(nn.Module):
    """8-bit integers. Weights have a scale for each output; inputs get one scale for each call."""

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
        return layer.in_features >= 64 and torch.backends.mkldnn.is_available() and torch.__version__ >= "2.2"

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
