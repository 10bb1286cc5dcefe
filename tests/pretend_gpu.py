"""A stand-in for CUDA. Its tensors live on the CPU, but say that they do not, and keep CUDA's rules on mixing.

It finds tensors left on the wrong device. It says nothing of CUDA's kernels, their rounding or their speed.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
# The most sequences that CUDA's fused attention takes at once.
ATTENTION_BATCH = 2**16 - 1
_MAY_MIX = {"copy_", "expand_as", "view_as", "reshape_as", "_has_compatible_shallow_copy_type", "__set__"}


def on_gpu(tensor):
    return not tensor.is_mkldnn and getattr(tensor.untyped_storage(), "on_gpu", False)


def _place(tensor):
    tensor.untyped_storage().on_gpu = True
    return tensor


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _is_gpu(device):
    return device is not None and torch.device(device).type == "cuda"


class Generator(torch.Generator):
    def __new__(cls, device=CPU):
        return super().__new__(cls)

    def __init__(self, device=CPU):
        self._device = torch.device(device)

    @property
    def device(self):
        return self._device


class PretendGpu(TorchFunctionMode):
    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, *args, **kwargs)
        tensors = _tensors((args, kwargs))
        there = any(map(on_gpu, tensors))
        if there:
            self._check(name, args, tensors)
        if kwargs.get("device") is not None:
            there = _is_gpu(kwargs["device"])
            kwargs["device"] = CPU if there else kwargs["device"]
        if kwargs.get("generator") and _is_gpu(kwargs["generator"].device) != there:
            raise RuntimeError(f"{name} got a generator of another device")
        result = function(*args, **kwargs)
        if there and name != "copy_":
            self.operations += 1
            for tensor in _tensors(result):
                _place(tensor)
        return result

    def _attribute(self, getter, tensor):
        name, value = getter.__self__.__name__, getter(tensor)
        if name in ("device", "is_cpu", "is_cuda", "grad") and on_gpu(tensor):
            if name == "grad":
                return value if value is None else _place(value)
            return {"device": GPU, "is_cpu": False, "is_cuda": True}[name]
        return value

    def _move(self, name, tensor, *args, **kwargs):
        device, dtype = name, None
        if name in ("to", "type_as"):
            copy = kwargs.pop("copy", False)
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
            device = GPU if any(map(on_gpu, _tensors(args))) else device
        there = on_gpu(tensor) if device is None else _is_gpu(device)
        moved = tensor.to(dtype or tensor.dtype, copy=there != on_gpu(tensor) or (name == "to" and copy))
        return _place(moved) if there else moved

    def _check(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a CUDA tensor to NumPy")
        if name == "scaled_dot_product_attention" and len(args[0]) > ATTENTION_BATCH:
            raise RuntimeError("CUDA error: invalid configuration argument")
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):
            # Indices may come from the CPU, and so may the values for a plain slice.
            tensors = _tensors(args[2:]) if _tensors(args[1]) else []
        if name not in _MAY_MIX and any(tensor.ndim and not on_gpu(tensor) for tensor in tensors):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")


@contextmanager
def pretend_gpu(free_bytes=80 * 2**30):
    """Yields the mode, whose `operations` counts what ran there. Autocast follows the CPU's rules."""
    autocast = torch.autocast
    stand_ins = {
        "torch.cuda.get_device_capability": lambda device=None: (9, 0),
        "torch.cuda.mem_get_info": lambda device=None: (free_bytes, free_bytes),
        "torch.cuda.memory_reserved": lambda device=None: 0,
        "torch.cuda.memory_allocated": lambda device=None: 0,
        "torch.cuda._lazy_init": lambda: None,
        "torch.autocast": lambda device_type, *args, **kwargs: autocast("cpu", *args, **kwargs),
        "torch.Generator": Generator,
    }
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(patch(name, stand_in))
        yield stack.enter_context(PretendGpu())
