"""mmpose's results: what its inferencers yield, and the JSON that they and its demos write."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ..geometry.camera import Camera
from ..geometry.skeletons import H36M, H36M_PARENTS
from ..limits import RESULT_FORMAT_VERSION, check_format_version
from ..motion import Scene
from ..tracks import Detections
from .rows import frame_array, frame_number, stack

Instances = Iterable[Mapping[str, Any]]


def camera_to_mmpose(points: np.ndarray) -> np.ndarray:
    """mmpose's 3D axes are (-x, z, -y): a mirror image."""
    return np.ascontiguousarray(points[..., [0, 2, 1]] * np.array([-1, 1, -1], np.float32))


def mmpose_to_camera(points: np.ndarray) -> np.ndarray:
    return points[..., [0, 2, 1]] * np.array([-1, -1, 1], np.float32)


def detections_from_results(results: Iterable[Mapping[str, Any]]) -> Detections:
    """From a 2D inferencer's results for a video. It may be the generator itself."""
    return _detections(enumerate(instances for result in results for instances in result["predictions"]))


def detections_from_json(document: Any) -> Detections:
    """The inferencers count frames from 0, and the demos from 1. A single image has no frame records."""
    meta, records = (
        (document.get("meta_info", {}), document["instance_info"]) if isinstance(document, dict) else ({}, document)
    )
    if records and "keypoints" in records[0]:
        records = [{"frame_id": 0, "instances": records}]
    numbers = [frame_number(record["frame_id"]) for record in records]
    first = int(isinstance(document, dict) and min(numbers, default=0) >= 1)
    check_format_version(meta.get("format_version", 1), RESULT_FORMAT_VERSION)
    lens, model = meta.get("intrinsics"), meta.get("distortion_model", "opencv")
    return _detections(
        ((number - first, record["instances"]) for number, record in zip(numbers, records, strict=True)),
        skeleton=meta.get("dataset_name"),
        fps=float(meta["fps"]) if "fps" in meta else None,
        image_size=tuple(map(int, meta["image_size"])) if meta.get("image_size") else None,
        camera=replace(Camera(*lens), distortion=meta.get("distortion", ()), model=model) if lens else None,
    )


def _detections(frames: Iterable[tuple[int, Instances]], **stated: Any) -> Detections:
    numbers, points, scores, corners, ids, radii, last = [], [], [], [], [], [], 0
    for number, instances in frames:
        last = max(last, number)
        for instance in instances:
            numbers.append(number)
            points.append(np.asarray(instance["keypoints"], np.float32))
            scores.append(np.asarray(instance.get("keypoint_scores", np.ones(points[-1].shape[:1])), np.float32))
            ids.append(instance.get("track_id"))
            if "radius90" in instance:
                radii.append(instance["radius90"])
            box = np.ravel(instance.get("bbox", ())) if instance.get("bbox_score") == 1 else ()
            corners.append(box[2:4] if len(box) >= 4 and not any(box[:2]) else (np.nan, np.nan))
    keypoints, confidence = stack(points, "keypoints"), stack(scores, "scores")
    if keypoints.ndim != 3 or keypoints.shape[-1] not in (2, 3) or confidence.shape != keypoints.shape[:2]:
        raise ValueError("each instance needs `keypoints` (joints, 2 or 3) and one score for each")
    tracked = all(isinstance(i, int) and 0 <= i < 2**31 for i in ids)
    tracked = tracked and len({*zip(numbers, ids, strict=True)}) == len(ids)
    track_ids = np.array(ids) if tracked and keypoints.shape[-1] == 3 else None
    if len(radii) == len(points):
        stated["radius90"] = stack(radii, "radii").reshape(confidence.shape)
    return Detections(
        frame_array(numbers), keypoints, confidence, last + 1, track_ids, np.array(corners, np.float32), **stated
    )


def write_detections(path: Path, detections: Detections) -> None:
    """2D results in the demos' layout, with what is known about the video."""
    frames: list[list[dict[str, Any]]] = [[] for _ in range(detections.frame_count)]
    for row, frame in enumerate(detections.frames):
        instance = {"keypoints": detections.keypoints[row], "keypoint_scores": detections.scores[row]}
        if detections.whole_image is not None and not np.isnan(detections.whole_image[row]).any():
            instance |= {"bbox": [[0, 0, *detections.whole_image[row]]], "bbox_score": 1}
        frames[frame].append(instance)
    _write(
        path, {"dataset_name": detections.skeleton, "fps": detections.fps, "image_size": detections.image_size}, frames
    )


def write_json(path: Path, scene: Scene) -> None:
    """3D results in the demos' layout and axes, with the root path kept."""
    frames: list[list[dict[str, Any]]] = [[] for _ in range(scene.frame_count)]
    ones = [1.0] * len(H36M)
    for person in scene.people:
        radii = person.motion.radius90
        for index, joints in enumerate(camera_to_mmpose(person.motion.joints)):
            extra = {} if radii is None else {"radius90": radii[index]}
            frames[person.start + index].append(
                {"keypoints": joints, "keypoint_scores": ones, "track_id": person.track_id, **extra}
            )
    meta = {
        "dataset_name": "h36m",
        "num_keypoints": len(H36M),
        "keypoint_id2name": {str(index): name for index, name in enumerate(H36M.joints)},
        "skeleton_links": [(parent, joint) for joint, parent in enumerate(H36M_PARENTS) if joint],
        "fps": scene.fps,
        "image_size": scene.image_size,
        "up": None if scene.up is None else camera_to_mmpose(scene.up),
    }
    if camera := scene.camera:
        meta |= {"intrinsics": camera.intrinsics, "distortion": camera.distortion, "distortion_model": camera.model}
    _write(path, meta, frames)


def _write(path: Path, meta: dict[str, Any], frames: list[list[dict[str, Any]]]) -> None:
    records = [{"frame_id": number, "instances": instances} for number, instances in enumerate(frames, 1)]
    document = {"meta_info": {**meta, "format_version": RESULT_FORMAT_VERSION}, "instance_info": records}
    path.write_bytes(orjson.dumps(document, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY))
