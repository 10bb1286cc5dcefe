"""The fixed yardsticks: clips with true 3D, each seen by one camera."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.files import require_files
from ..geometry.camera import Camera, project
from ..geometry.skeletons import COCO, H36M
from .metrics import acceleration_errors, aligned_errors, joint_errors

LIMBS = H36M.indices(*COCO.joints[5:])
_MEASURES = {"MPJPE": joint_errors, "P-MPJPE": aligned_errors, "MPJAE": acceleration_errors}


@dataclass(frozen=True)
class Clip:
    keypoints: np.ndarray
    joints: np.ndarray
    """(frames, 17, 3): the truth in metres, in the camera frame."""
    up: np.ndarray
    fps: float
    image_size: tuple[int, int]
    camera: Camera | None
    skeleton: str = "h36m"
    scores: np.ndarray | None = None
    height: float | None = None
    missing: np.ndarray | None = None
    full_rate: bool = False
    """Whether it was captured fast enough to hold true accelerations."""

    @property
    def arguments(self) -> dict[str, Any]:
        """For `Lifter.lift`, after the keypoints."""
        return {name: getattr(self, name) for name in ("skeleton", "fps", "image_size", "camera", "scores", "height")}

    def projected(self) -> "Clip":
        """With exact keypoints."""
        assert self.camera is not None
        return replace(self, keypoints=project(torch.from_numpy(self.joints), self.camera.to_tensor()).numpy())


def read_cmu_benchmark(data_root: Path, split: str) -> list[Clip]:
    """The noisy keypoints, with each person's height."""
    path = data_root / "cmu" / ("benchmark_30fps.npz" if split == "test" else "benchmark_val_30fps.npz")
    require_files([path], "docs/models.md describes the benchmark.")
    file = dict(np.load(path))
    stops = file["clip_frames"].cumsum()
    return [
        Clip(
            file["noisy_keypoints"][rows],
            file["joints_mm"][rows] / 1000,
            file["up"][index],
            float(file["fps"]),
            tuple(file["image_size"].tolist()),
            Camera(*file["intrinsics"][index]),
            height=float(file["height_m"][index]),
            missing=file["missing"][rows],
            full_rate=bool(file["clip_is_full_rate"][index]),
        )
        for index, rows in enumerate(map(slice, stops - file["clip_frames"], stops))
    ]


def read_balance(data_root: Path) -> list[Clip]:
    """Pose2Sim's demo, one clip for each camera. Only the limbs have a reference; the pelvis is their mid-hip."""
    path = data_root / "pose2sim" / "balance.npz"
    require_files([path], "docs/models.md describes the recording.")
    file, clips = dict(np.load(path)), []
    for view, limbs in enumerate(file["limb_joints_m"]):
        joints = np.full((len(limbs), len(H36M), 3), np.nan, np.float32)
        joints[:, LIMBS] = limbs
        size, camera = tuple(file["image_size"][view].tolist()), Camera(*file["intrinsics"][view])
        clips.append(
            Clip(
                file["keypoints"][view],
                joints,
                file["up"][view],
                float(file["fps"]),
                size,
                camera,
                "coco",
                file["scores"][view],
            )
        )
    return clips


def pooled_errors(
    results: list[np.ndarray],
    clips: list[Clip],
    joints: list[int] | None = None,
    origin: tuple[str, ...] = ("pelvis",),
    measures: Iterable[str] = _MEASURES,
) -> dict[str, np.ndarray]:
    """Each measure's errors (frames, joints) over all the clips, relative to the mean of the `origin` joints."""

    def centred(poses: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(
            (poses - poses[:, H36M.indices(*origin)].mean(1, keepdims=True))[:, joints or slice(None)]
        ).float()

    pairs = [(centred(result), centred(clip.joints)) for result, clip in zip(results, clips, strict=True)]
    return {name: torch.cat([_MEASURES[name](*pair) for pair in pairs]).numpy() for name in measures}
