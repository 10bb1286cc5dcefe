"""Which device to run on, and in which precision."""

from copy import deepcopy
from functools import cache
from typing import TypeVar

import torch
from torch import nn

from .cpu_products import DraftedProduct, Int8Product, PackedProduct
from .layers import Product, TransformerBlock

PRECISIONS = ("auto", "float32", "bfloat16", "float16", "fast")
Model = TypeVar("Model", bound=nn.Module)


def choose_device(device: str | torch.device | None) -> torch.device:
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(0, device=chosen)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"the device {device!r} is not available here") from error
    return chosen


@cache
def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def resolve_precision(precision: str, device: torch.device) -> torch.dtype:
    if precision not in PRECISIONS:
        raise ValueError(f"unknown precision {precision!r}; choose from {', '.join(PRECISIONS)}")
    if precision in ("auto", "fast"):
        return torch.bfloat16 if _has_bfloat16(device) else torch.float32
    return getattr(torch, precision)


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    dtype = resolve_precision(precision, device)
    return torch.autocast(device.type, None if dtype == torch.float32 else dtype, enabled=dtype != torch.float32)


def store_products_in(model: nn.Module, precision: str, device: torch.device, drafts: bool = True) -> None:
    """For inference only: convert the large matrices once, instead of at each pass.

    Without `drafts`, "auto" runs all sampling steps alike.
    """
    dtype = resolve_precision(precision, device)
    for parent in list(model.modules()):
        # The papers' blocks only: the shipped networks lie within 0.2 mm of float32 without it.
        if isinstance(parent, TransformerBlock) and device.type == "cpu" and dtype == torch.bfloat16:
            parent.attn.exact_projection = parent.attn.proj.weight.detach()
        for name, layer in parent.named_children():
            if isinstance(layer, Product):
                stored = _on_cpu(layer, precision, dtype, drafts) if device.type == "cpu" else layer.to(dtype)
                setattr(parent, name, stored)


def _on_cpu(layer: Product, precision: str, dtype: torch.dtype, drafts: bool) -> nn.Module:
    if precision == "fast" and layer.bears_int8 and Int8Product.pays_for(layer):
        return Int8Product(layer, dtype)
    layer.to(dtype)
    exact = PackedProduct(layer) if PackedProduct.pays_in(dtype) else layer
    if drafts and precision == "auto" and layer.bears_int8 and DraftedProduct.pays_for(layer):
        return DraftedProduct(layer, exact)
    return exact


def with_plain_products(model: Model) -> Model:
    """A copy without packed layers, which other runtimes cannot read."""
    wrappers = (each for each in model.modules() if isinstance(each, PackedProduct | DraftedProduct))
    return deepcopy(model, {id(wrapper): wrapper.layer for wrapper in wrappers})
