"""Weights files: safetensors whose metadata says how to build and run the model."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..io.readers import reading
from ..limits import WEIGHTS_FORMAT_VERSION, check_format_version
from ..networks.precision import choose_device, store_products_in
from ..networks.spec import ModelSpec
from ..storage import replacing
from .sequences import SequenceModel
from .windows import Windowing

SHIPPED = {role: Path(__file__).parents[1] / "weights" / f"{role}.safetensors" for role in ("lifter", "refiner")}
_METADATA_KEY = "mmpose_diffusion"


def save_weights(path: str | Path, spec: ModelSpec, tensors: dict[str, Tensor]) -> None:
    description = json.dumps({"format_version": WEIGHTS_FORMAT_VERSION, **asdict(spec)})
    with replacing(path) as partial:
        partial.write_bytes(save({name: t.contiguous() for name, t in tensors.items()}, {_METADATA_KEY: description}))


def read_weights(path: str | Path) -> tuple[ModelSpec, dict[str, Tensor]]:
    hint = "`mmpose-diffusion convert` makes one from a checkpoint"
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no weights file {path}")
    try:
        with safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise ValueError(f"{path} is not a whole safetensors file; {hint}") from error
    if _METADATA_KEY not in metadata:
        raise ValueError(f"{path} is not a weights file of this package; {hint}")
    with reading(Path(path)):
        description = json.loads(metadata[_METADATA_KEY])
        check_format_version(description.pop("format_version"), WEIGHTS_FORMAT_VERSION)
        return ModelSpec(**description), tensors


def load_model(
    path: str | Path | None, role: str, precision: str = "auto", device: str | torch.device | None = None
) -> tuple[ModelSpec, SequenceModel]:
    """`role` is "lifter" or "refiner"; weights of the other kind are refused. Without `path`, the shipped ones."""
    path = path or SHIPPED[role]
    spec, tensors = read_weights(path)
    with reading(Path(path)):
        model = spec.build()
    if (found := "refiner" if model.denoiser.takes == "poses" else "lifter") != role:
        raise ValueError(f"{path} holds a {found}, not a {role}")
    if not all(tensor.sum(dtype=torch.float32).isfinite() for tensor in tensors.values()):
        raise ValueError(f"{path} holds weights that are not finite")
    try:
        model.denoiser.load_state_dict(tensors)
    except RuntimeError as error:
        raise ValueError(f"the tensors of {path} do not fit the architecture that it names") from error
    model.eval().requires_grad_(False).to(device := choose_device(device))
    store_products_in(model, precision, device)
    return spec, SequenceModel(model, Windowing(**spec.windows), precision)
