"""Human3.6M, in VideoPose3D's layout and in mmpose's."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ..geometry.camera import Camera
from ..safe_pickle import load_npz_object, load_pickle
from .files import require_files
from .videos import Video

_FPS = 50
_SEVENTEEN_OF_32 = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
_ACTION_ALIASES = {"TakingPhoto": "Photo", "WalkingDog": "WalkDog"}
_TEST_SUBJECTS = ("S9", "S11")
_LICENCE = "Human3.6M needs a licence from vision.imar.ro/human3.6m."


def _action(take: str) -> str:
    action = re.split("[ _]", take)[0]
    return _ACTION_ALIASES.get(action, action)


def _camera(focal: Sequence[float], centre: Sequence[float], k: Sequence[float], p: Sequence[float]) -> Camera:
    return Camera(focal[0], focal[1], centre[0], centre[1], (k[0], k[1], p[0], p[1], k[2]), "h36m")


def read_videopose3d_layout(root: Path, subjects: Sequence[str], keypoints: str) -> Iterator[Video]:
    """`keypoints` names the 2D file: "gt", "cpn_ft_h36m_dbb" or another detector."""
    world_path, keypoints_path = root / "data_3d_h36m.npz", root / f"data_2d_h36m_{keypoints}.npz"
    require_files([world_path, keypoints_path], f"{_LICENCE} VideoPose3D's DATASETS.md says how to make these files.")
    calibration = json.loads(Path(__file__).with_name("h36m_calibration.json").read_text())
    world, seen = load_npz_object(world_path, "positions_3d"), load_npz_object(keypoints_path, "positions_2d")
    for subject in subjects:
        if subject not in world or subject not in seen:
            raise ValueError(f"the files in {root} have no subject {subject}")
        for take, positions in world.pop(subject).items():
            positions = torch.from_numpy(positions[:, _SEVENTEEN_OF_32]).float()
            views = seen[subject].get(take)
            if views is None or min(map(len, views)) < len(positions):
                raise ValueError(f"{keypoints_path} lacks frames of {subject} {take}")
            for (camera_id, lens), pixels in zip(calibration["intrinsics"].items(), views, strict=True):
                pose = calibration["extrinsics"][f"{subject}.{camera_id}"]
                to_world = torch.from_numpy(Rotation.from_quat(np.roll(pose["wxyz"], -1)).as_matrix()).float()
                yield Video(
                    f"{subject}_{take}.{camera_id}",
                    _action(take),
                    torch.from_numpy(pixels[: len(positions), :, :2]).float(),
                    (positions - torch.tensor(pose["position_mm"]) / 1000) @ to_world,
                    _FPS,
                    _camera(lens["focal"], lens["centre"], lens["k"], lens["p"]),
                    tuple(lens["size"]),
                )


def read_mmpose_layout(root: Path, subjects: Sequence[str], keypoints: str) -> Iterator[Video]:
    # The larger file goes first, while little else is in memory.
    for split in sorted({"test" if subject in _TEST_SUBJECTS else "train" for subject in subjects}, reverse=True):
        labels_path = root / "annotation_body3d" / "fps50" / f"h36m_{split}.npz"
        cameras_path = root / "annotation_body3d" / "cameras.pkl"
        detections_path = root / "joint_2d_det_files" / f"{keypoints}_{split}.npy"
        require_files(
            [labels_path, cameras_path, *([] if keypoints == "gt" else [detections_path])],
            f"{_LICENCE} mmpose's tools/dataset_converters/preprocess_h36m.py makes the annotations, and its "
            "3D data set guide links the detections.",
        )
        cameras = load_pickle(cameras_path)
        with np.load(labels_path) as labels:
            videos = _runs_of_names(labels["imgname"])
            joints = torch.from_numpy(labels["S"][..., :3].astype(np.float32))
            pixels = labels["part"] if keypoints == "gt" else np.load(detections_path, mmap_mode="r")
            pixels = torch.from_numpy(np.array(pixels[..., :2], np.float32))
        if len(pixels) != len(joints):
            raise ValueError(f"{detections_path} has {len(pixels)} frames, and {labels_path} has {len(joints)}")
        for name, frames in videos:
            subject, _, rest = name.partition("_")
            take, _, camera_id = rest.rpartition(".")
            if subject in subjects:
                lens = cameras[subject, camera_id]
                focal, centre, k, p = (np.ravel(lens[key]).tolist() for key in "fckp")
                camera = _camera(focal, centre, k, p[::-1])
                yield Video(name, _action(take), pixels[frames], joints[frames], _FPS, camera, (lens["w"], lens["h"]))


def _runs_of_names(image_names: np.ndarray) -> list[tuple[str, slice]]:
    """Each video's name and rows, from names such as S1_Directions_1.54138969_000001.jpg."""
    runs: dict[str, list[int]] = {}
    for row, image_name in enumerate(image_names):
        runs.setdefault(image_name.rpartition("_")[0], [row, row])[1] = row + 1
    return [(name.rpartition("/")[2], slice(*rows)) for name, rows in runs.items()]
