"""Checkpoints to weights files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from ..networks.spec import ModelSpec
from ..safe_pickle import load_checkpoint
from .weights import save_weights

# The authors' checkpoints record no skeleton or frame rate: (input skeleton, output skeleton, fps).
PRESETS = {"h36m": ("h36m", "h36m", 50), "3dhp": ("mpi_inf_3dhp", "mpi_inf_3dhp", 25), "wild": ("coco", "h36m", 50)}


def convert_checkpoint(
    source: str | Path,
    target: str | Path,
    preset: str | None = None,
    radius_scale: float | None = None,
    half: bool = False,
) -> ModelSpec:
    checkpoint = load_checkpoint(source)
    if isinstance(checkpoint, dict) and "model_pos" in checkpoint:
        if preset not in PRESETS:
            raise ValueError(f"{source} does not say which data it was trained on; give --preset {'|'.join(PRESETS)}")
        tensors = _after(checkpoint["model_pos"], "pose_estimator.")
        spec = _describe_d3dp(tensors, preset)
    elif isinstance(checkpoint, dict) and "model_spec" in checkpoint.get("meta", {}):
        if preset:
            raise ValueError(f"{source} describes itself, so it takes no --preset")
        tensors, spec = _after(checkpoint["state_dict"], "backbone."), ModelSpec(**checkpoint["meta"]["model_spec"])
    else:
        raise ValueError(f"{source} is a checkpoint neither of D3DP's authors nor of this package's tools/train.py")
    network = spec.build().denoiser
    if radius_scale is not None:
        if not hasattr(network, "radius") or not 0 < radius_scale < 100:
            raise ValueError("--radius-scale needs a network that predicts error radii, and a factor above 0")
        spec = replace(spec, radius_scale=radius_scale)
    network.load_state_dict(tensors)
    save_weights(target, spec, {name: tensor.half() for name, tensor in tensors.items()} if half else tensors)
    return spec


def _after(state: dict[str, Any], prefix: str) -> dict[str, Tensor]:
    return {name.split(prefix, 1)[1]: tensor for name, tensor in state.items() if prefix in name}


def _describe_d3dp(tensors: dict[str, Tensor], preset: str) -> ModelSpec:
    if "Temporal_pos_embed" not in tensors or "time_mlp.1.weight" not in tensors:
        raise ValueError("the checkpoint is not of D3DP's MixSTE denoiser")
    _, frames, width = tensors["Temporal_pos_embed"].shape
    depth = len({name.split(".")[1] for name in tensors if name.startswith("STEblocks.")})
    input_skeleton, output_skeleton, fps = PRESETS[preset]
    return ModelSpec(
        denoiser={"type": "MixSTE", "frames": frames, "width": width, "depth": depth},
        windows={"length": frames, "stride": frames - frames // 8, "overlap": "tapered"},
        fps=fps,
        input_skeleton=input_skeleton,
        output_skeleton=output_skeleton,
        normaliser={"type": "ScaleNormaliser", "limit": 1.1},
        sampler={"hypotheses": 1, "steps": 1, "flip": True},
    )
