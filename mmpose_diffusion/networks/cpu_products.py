"""Matrix products for inference on a CPU, through oneDNN."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property

import torch
from torch import Tensor, nn

_ACTIVATION: dict[bool, tuple[str, list[float], str]] = {False: ("none", [], ""), True: ("gelu", [], "none")}
# In narrower layers, converting the input takes most of the time that integers save.
_NARROWEST_DRAFT = 512
_drafting = ContextVar("drafting", default=False)


def _has_kernels() -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return is_x86 and torch.backends.mkldnn.is_available() and torch.__version__ >= "2.4"


def _has_vnni() -> bool:
    return getattr(torch.cpu, "_is_vnni_supported", bool)()


@contextmanager
def drafting(enabled: bool) -> Iterator[None]:
    """Inside, each `DraftedProduct` multiplies in 8 bits."""
    token = _drafting.set(enabled)
    try:
        yield
    finally:
        _drafting.reset(token)


class PackedProduct(nn.Module):
    """Weights kept in the layout that the kernel reads."""

    def __init__(self, layer: nn.Linear):
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach())
        self.layer = layer

    def __reduce__(self) -> tuple[type, tuple[nn.Linear]]:
        # A packed tensor can be neither copied nor sent to another process.
        return PackedProduct, (self.layer,)

    @staticmethod
    def pays_in(dtype: torch.dtype) -> bool:
        if not _has_kernels():
            return False
        if dtype == torch.float32:
            # MKL, torch's own choice, leaves AMD's AVX-512 unused. With AVX2 alone, it is the faster one.
            return torch.backends.cpu.get_cpu_capability() == "AVX512"
        return dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()

    def forward(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        bias = self.layer.bias
        return torch.ops.mkldnn._linear_pointwise(tokens.to(bias.dtype), self.packed, bias, *_ACTIVATION[gelu])


class Int8Product(nn.Module):
    """8-bit integers. Weights have a scale for each output; inputs get one scale for each call."""

    def __init__(self, layer: nn.Linear, output_dtype: torch.dtype):
        super().__init__()
        # Without VNNI, pairs of products are summed in 16 bits, which full-range weights would overflow.
        self.coarse = not _has_vnni()
        weight = layer.weight.detach().float()
        self.scales = weight.abs().amax(1).clamp_min(1e-12) / (63 if self.coarse else 127)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.layer, self.offsets, self.output_dtype = layer, layer.bias.detach().float(), output_dtype

    def __reduce__(self) -> tuple[type, tuple[nn.Linear, torch.dtype]]:
        return Int8Product, (self.layer, self.output_dtype)

    @staticmethod
    def pays_for(layer: nn.Linear) -> bool:
        return layer.in_features >= (64 if _has_vnni() else 256) and _has_kernels()

    def forward(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        offsets = self.offsets
        if self.coarse:
            # Coarse weights would bias every output by their error on the mean token, so that goes round them.
            shared = tokens.flatten(0, -2).mean(0)
            tokens, offsets = tokens - shared, offsets.addmv(self.layer.weight.float(), shared.float())
        low, high = map(float, torch.aminmax(tokens))
        low, high = min(low, 0.0), max(high, 1e-6)
        # Two levels are spare, for rounding the zero point and a bfloat16 product.
        step = (high - low) / 252
        zero = round(-low / step) + 1
        # Through int16, since torch's conversion from float to uint8 is not vectorised. Bytes wrap around.
        integers = (tokens * (1 / step)).round_().short().byte().add_(zero)
        return torch.ops.onednn.qlinear_pointwise(
            *(integers, step, zero),
            *(self.packed, self.scales, self.zeros, offsets),
            *(1.0, 0, self.output_dtype, *_ACTIVATION[gelu]),
        )


class DraftedProduct(nn.Module):
    """`exact`, or while `drafting`, an 8-bit copy of `layer`, which is made when it is first needed."""

    def __init__(self, layer: nn.Linear, exact: nn.Module):
        super().__init__()
        self.layer, self.exact = layer, exact

    @staticmethod
    def pays_for(layer: nn.Linear) -> bool:
        return min(layer.weight.shape) >= _NARROWEST_DRAFT and _has_kernels()

    @cached_property
    def _draft(self) -> Int8Product:
        return Int8Product(self.layer, self.layer.weight.dtype)

    def forward(self, tokens: Tensor, gelu: bool = False) -> Tensor:
        return (self._draft if _drafting.get() else self.exact)(tokens, gelu)
