"""MPI-INF-3DHP, in D3DP's layout: true 2D, and the data set's own joint order."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from ..geometry.camera import Camera
from ..geometry.skeletons import MPI_INF_3DHP
from ..safe_pickle import load_npz_object
from .files import require_files
from .videos import Video

_STUDIO = Camera(1500.172, 1500.172, 1017.387, 1043.032), (2048, 2048)
_OUTDOORS = Camera(1683.983, 1683.983, 939.858, 560.141), (1920, 1080)
_OUTDOOR_SEQUENCES = ("TS5", "TS6")
_WHERE = (
    "MPI-INF-3DHP needs a licence from vcai.mpi-inf.mpg.de/3dhp-dataset. D3DP's README says how to make the `_ori` "
    "files; P-STMO's, without that ending, do not reproject."
)


def read_3dhp(root: Path, subjects: Sequence[str]) -> Iterator[Video]:
    """`subjects` are among S1 to S8, or the test sequences TS1 to TS6."""
    for split in sorted({"test" if subject.startswith("TS") else "train" for subject in subjects}):
        path = root / f"data_{split}_3dhp_ori.npz"
        require_files([path], _WHERE)
        for name, entry in load_npz_object(path, "data").items():
            if name.split()[0] not in subjects:
                continue
            if split == "test":
                outdoors = name in _OUTDOOR_SEQUENCES
                valid = torch.from_numpy(np.ravel(entry["valid"]) > 0)
                lens = _OUTDOORS if outdoors else _STUDIO
                yield Video(name, name, *_arrays(entry), 50 if outdoors else 25, *lens, valid)
            else:
                views, fps = entry
                for view, arrays in views.items():
                    pixels, joints = _arrays(arrays)
                    camera = _fit_camera(pixels, joints)
                    yield Video(f"{name} {view}", name, pixels, joints, float(fps), camera, _STUDIO[1])


def _arrays(entry: dict[str, np.ndarray]) -> tuple[torch.Tensor, torch.Tensor]:
    pixels, joints = (torch.from_numpy(entry[key]).float() for key in ("data_2d", "data_3d"))
    return pixels.reshape(-1, len(MPI_INF_3DHP), 2), joints.reshape(-1, len(MPI_INF_3DHP), 3) / 1000


def _fit_camera(pixels: torch.Tensor, joints: torch.Tensor) -> Camera:
    """The training files carry no calibration, but their 2D is the projection of their 3D."""
    rays, pixels = (joints[::10, :, :2] / joints[::10, :, 2:]).reshape(-1, 2), pixels[::10].reshape(-1, 2)
    (fx, cx), (fy, cy) = (np.polyfit(rays[:, axis].double(), pixels[:, axis].double(), 1) for axis in (0, 1))
    return Camera(fx, fy, cx, cy)
