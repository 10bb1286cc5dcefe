"""BVH motion capture as clips of the corpus's rig."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pybvh
import torch

from ..geometry.body import STANDARD_HEIGHT
from ..geometry.resampling import frames_at_rate, interpolate
from .corpus import RIG, estimate_height

# What CMU's conversions, Mixamo, MotionBuilder, Daz and Unreal call the joint at which a bone starts.
_NAMES = {
    "hip": ("upleg", "upperleg", "thigh", "femur", "hip"),
    "knee": ("lowerleg", "shin", "calf", "tibia", "knee", "leg"),
    "ankle": ("ankle", "foot"),
    "shoulder": ("upperarm", "uparm", "shldr", "humerus", "arm", "shoulder"),
    "elbow": ("forearm", "lowerarm", "lowarm", "radius", "elbow"),
    "wrist": ("wrist", "hand"),
}
# Metres at standard height: the rig's chest lies below the shoulders, and its crown above the upper neck.
_CHEST_SHARE_OF_TRUNK, _UPPER_NECK_TO_CROWN, _SHOULDER_TO_UPPER_NECK = 0.87, 0.09, 0.123


def _read(path: Path) -> Any:
    with TemporaryDirectory() as folder:
        # pybvh refuses an extension in capitals.
        source = path if path.suffix == ".bvh" else shutil.copyfile(path, Path(folder, f"{path.stem}.bvh"))
        return pybvh.read_bvh_file(source, warn_on_world_up_disagreement=False)


def read_bvh_clip(path: Path, fps: float, renamed: dict[str, str]) -> np.ndarray:
    """(frames, rig joints, 3) metres with y up, at the standard height. `renamed` maps rig joints to the file's."""
    bvh = _read(path)
    if bvh.world_up != "+y":
        bvh = bvh.reorient_world_up("+y")
    positions = bvh.node_positions()
    by_name = {re.sub(r".*:|[^a-z0-9]", "", node.name.lower()): index for index, node in enumerate(bvh.nodes)}
    by_name |= {node.name: index for index, node in enumerate(bvh.nodes)}

    def find(joint: str, *usual: str) -> int:
        names = [renamed[joint]] if joint in renamed else usual
        if (index := next((by_name[name] for name in names if name in by_name), None)) is None:
            raise ValueError(f"{path} has no joint for {joint}; name it with --joint {joint}=NAME")
        return index

    at = {}
    for side in ("left", "right"):
        for part, names in _NAMES.items():
            usual = [form for name in names for form in (side + name, side[0] + name, name + side[0], name + side)]
            at[f"{side}_{part}"] = positions[:, find(f"{side}_{part}", *usual)]
    head = find("head", "head")
    hips, shoulders = ((at[f"left_{part}"] + at[f"right_{part}"]) / 2 for part in ("hip", "shoulder"))
    trunk = np.linalg.norm(shoulders - hips, axis=1).mean()
    metre = trunk / 0.499

    def unit(vectors: np.ndarray) -> np.ndarray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    # Rigs differ most in the spine and head, so those joints are placed by direction alone.
    at["thorax"] = hips + _CHEST_SHARE_OF_TRUNK * (shoulders - hips)
    at["upper_neck"] = shoulders + _SHOULDER_TO_UPPER_NECK * metre * unit(positions[:, head] - at["thorax"])
    tips = [index for index, node in enumerate(bvh.nodes) if node.parent is bvh.nodes[head] and node.is_end_site()]
    crown = positions[:, tips[0]] - positions[:, head] if tips else at["upper_neck"] - at["thorax"]
    at["head_top"] = at["upper_neck"] + _UPPER_NECK_TO_CROWN * metre * unit(crown)
    at["root"] = hips + 0.18 * (at["thorax"] - hips)
    clip = torch.from_numpy(np.stack([at[joint] for joint in RIG.joints], 1)).float()
    if not clip.isfinite().all():
        raise ValueError(f"{path} has a bone of no length, or values that are not finite")
    clip = interpolate(clip, frames_at_rate(len(clip), 1 / bvh.frame_time, fps))
    return (clip * (STANDARD_HEIGHT / estimate_height(clip))).numpy()
