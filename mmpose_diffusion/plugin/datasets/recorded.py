"""Data sets that are read from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from mmpose.registry import DATASETS

from ...data.h36m import read_mmpose_layout, read_videopose3d_layout
from ...data.mpi_inf_3dhp import read_3dhp
from ...data.predictions import read_predictions
from ...geometry.skeletons import MPI_INF_3DHP, get_skeleton
from .base import VideoDataset


@DATASETS.register_module()
class Human36mVideoDataset(VideoDataset):
    """`layout` is "videopose3d" or "mmpose"; by default, whichever `data_root` holds.

    `keypoints` is "gt" or a detector's name, and `keypoint_skeleton` its joint order.
    """

    def __init__(
        self,
        data_root: str,
        subjects: Sequence[str],
        keypoints: str = "cpn_ft_h36m_dbb",
        keypoint_skeleton: str = "h36m",
        layout: str | None = None,
        **kwargs: Any,
    ):
        readers = {"videopose3d": read_videopose3d_layout, "mmpose": read_mmpose_layout}
        layout = layout or ("mmpose" if Path(data_root, "annotation_body3d").is_dir() else "videopose3d")
        if layout not in readers:
            raise ValueError(f"unknown layout {layout!r}; choose videopose3d or mmpose")
        videos = readers[layout](Path(data_root), subjects, keypoints)
        super().__init__(videos, input_skeleton=get_skeleton(keypoint_skeleton), **kwargs)


@DATASETS.register_module()
class MpiInf3dhpVideoDataset(VideoDataset):
    METAINFO: ClassVar[dict[str, str]] = {"from_file": "configs/_base_/datasets/mpi_inf_3dhp.py"}
    skeleton = MPI_INF_3DHP

    def __init__(self, data_root: str, subjects: Sequence[str], **kwargs: Any):
        super().__init__(read_3dhp(Path(data_root), subjects), **kwargs)


@DATASETS.register_module()
class SavedPredictionDataset(VideoDataset):
    """Any estimator's predictions with their truth, from the folder `split`. `fps` is for files that state none."""

    def __init__(self, data_root: str, split: str, skeleton: str = "h36m", fps: float = 50, **kwargs: Any):
        self.skeleton = get_skeleton(skeleton)
        super().__init__(read_predictions(Path(data_root, split), self.skeleton.root, fps), **kwargs)
