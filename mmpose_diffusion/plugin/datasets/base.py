"""What the data sets share: mmpose's description of the skeleton, and arrays served as windows or whole videos."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from mmpose.datasets.datasets.utils import parse_pose_metainfo
from torch.nn import functional as F
from torch.utils.data import Dataset

from ...data.videos import Video, training_windows
from ...geometry.skeletons import H36M, Skeleton
from ...geometry.transforms import mirror
from ...networks.conditions import Lens


class PoseDataset(Dataset):
    METAINFO: ClassVar[dict[str, str]] = {"from_file": "configs/_base_/datasets/h36m.py"}

    @property
    def metainfo(self) -> dict[str, Any]:
        if "_metainfo" not in vars(self):
            self._metainfo = parse_pose_metainfo(dict(self.METAINFO))
        return self._metainfo


class VideoDataset(PoseDataset):
    """With `window`, an item is a training window, and every window also comes mirrored; otherwise a whole video.

    `every` keeps one video in that many. `pipeline`, `seq_len` and `causal` are read by mmpose's demos alone.
    """

    skeleton: Skeleton = H36M

    def __init__(
        self,
        videos: Iterable[Video],
        window: int | None = None,
        stride: int | None = None,
        every: int = 1,
        input_skeleton: Skeleton | None = None,
        pipeline: Any = None,
        seq_len: int = 1,
        causal: bool = True,
    ):
        self.videos = list(videos)[::every]
        if not self.videos:
            raise ValueError(f"{type(self).__name__} found no videos")
        self._mirrors = (input_skeleton or self.skeleton).mirror, self.skeleton.mirror
        self.windows = window and [
            (video, frames)
            for video in self.videos
            for frames in training_windows(len(video), window, stride or window).numpy()
        ]

    def __len__(self) -> int:
        return 2 * len(self.windows) if self.windows else len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        video, frames = self.windows[index // 2] if self.windows else (self.videos[index], slice(None))
        observed, joints = video.observed[frames], video.joints[frames]
        roots = joints[:, self.skeleton.root]
        poses, camera = joints - roots[:, None], video.camera.to_tensor()
        if self.windows and index % 2:
            observed, poses = mirror(observed, self._mirrors[0]), mirror(poses, self._mirrors[1])
            if observed.shape[-1] == 2:
                observed[..., 0] += video.image_size[0]
                camera[2], camera[7] = video.image_size[0] - camera[2], -camera[7]
        labels: dict[str, Any] = {"poses": poses, "camera": camera, "lens": torch.tensor(int(Lens.CALIBRATED))}
        labels["image_size"] = torch.tensor(video.image_size, dtype=torch.float32)
        if not self.windows:
            valid = torch.ones(len(video), dtype=torch.bool) if video.valid is None else video.valid
            labels.update(roots=roots, valid=valid, index=index, name=video.name, group=video.group, fps=video.fps)
        return {"inputs": F.pad(observed, (0, 1), value=1.0), "data_samples": labels}
