"""2D keypoints for a video, from any of mmpose's 2D models."""

from dataclasses import replace
from typing import Any

import numpy as np
from mmpose.apis import MMPoseInferencer
from tqdm import tqdm

from ..geometry.skeletons import get_skeleton
from ..io.mmpose_results import detections_from_results
from ..io.video import VideoFile
from ..tracks import Detections


def detect_video(
    video: VideoFile, model: dict[str, Any], thresholds: dict[str, float], skeleton: str | None = None
) -> Detections:
    """`model` holds arguments of `MMPoseInferencer`, and `thresholds` those of its call."""
    # Given a detector of one's own and no categories, mmpose keeps no box at all.
    model = {**model, "det_cat_ids": model["det_cat_ids"] or [0]}
    try:
        inferencer = MMPoseInferencer(**model)
    except OSError as error:
        raise OSError(
            f"cannot get the 2D model ({error}); name local files with --pose2d-weights and --det-weights"
        ) from error
    skeleton = get_skeleton(skeleton or inferencer.inferencer.model.dataset_meta["dataset_name"]).name
    frames = tqdm(video.frames(), "Finding people", video.approximate_frames, unit="frame", disable=None)
    results = (next(inferencer(np.ascontiguousarray(rgb[..., ::-1]), **thresholds)) for rgb in frames)
    return replace(detections_from_results(results), skeleton=skeleton, fps=video.fps, image_size=video.image_size)
