"""Matrix products for inference on a CPU, through oneDNN."""

import platform

import torch
from torch import Tensor, nn

_ACTIVATION: dict[bool, tuple[str, list[float], str]] = {False: ("none", [], ""), True: ("gelu", [], "none")}


def _has_kernels() -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return is_x86 and torch.backends.mkldnn.is_available() and torch.__version__ >= "2.4"


class PackedProduct(nn.Module):
    """Weights kept in the layout that the kernel reads. In float32 it also avoids MKL, which is slow on AMD."""

    def __init__(self, layer: nn.Linear):
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach())
        self.layer = layer

    def __reduce__(self) -> tuple[type, tuple[nn.Linear]]:
        # A packed tensor can be neither copied nor sent to another process.
        return PackedProduct, (self.layer,)

    @staticmethod
    def supports(dtype: torch.dtype) -> bool:
        return _has_kernels() and (
            dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())
        )

    def forward(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        bias = self.layer.bias
        return torch.ops.mkldnn._linear_pointwise(tokens.to(bias.dtype), self.packed, bias, *_ACTIVATION[gelu])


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
        return layer.in_features >= 64 and _has_kernels()

    def forward(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        low, high = map(float, torch.aminmax(tokens))
        low, high = min(low, 0.0), max(high, 1e-6)
        step = (high - low) / 254
        zero = round(-low / step)
        # Through int32, since torch's conversion from float to uint8 is not vectorised.
        integers = torch.add(tokens.new_full((1,), zero + 0.5, dtype=torch.float32), tokens, alpha=1 / step)
        return torch.ops.onednn.qlinear_pointwise(
            *(integers.int().to(torch.uint8), step, zero),
            *(self.packed, self.scales, self.zeros, self.offsets),
            *(1.0, 0, self.output_dtype, *_ACTIVATION[gelu]),
        )
