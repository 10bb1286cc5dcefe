"""3D results from a file, sorted into people."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..geometry.skeletons import H36M, get_skeleton
from ..io.arrays import read_scene_arrays
from ..io.mmpose_results import detections_from_json, mmpose_to_camera
from ..io.readers import reading
from ..io.text import read_json
from ..limits import ASSUMED_FPS, check_fps
from ..motion import Motion, Person, Scene
from .tracking import track_people


def read_scene(path: str | Path, fps: float | None = None) -> Scene:
    """Our `.npz` or `.json`, a plain `.npy`, or mmpose's 3D JSON, whose mirrored axes become the camera's.

    `fps` overrides the file's. If neither is given, it is 30 and `fps_assumed` is set.
    """
    path = Path(path)
    path.stat()
    with reading(path):
        if path.suffix.lower() not in (".npz", ".npy", ".json"):
            raise ValueError("the input must be .npz, .npy or .json")
        scene = _read_json_scene(path, fps) if path.suffix.lower() == ".json" else read_scene_arrays(path, fps)
        check_fps(scene.fps)
        return scene


def _read_json_scene(path: Path, fps: float | None) -> Scene:
    document = read_json(path)
    detections = detections_from_json(document)
    if detections.keypoints.shape[-1] != 3:
        raise ValueError("these are 2D keypoints, not 3D joints; did you mean `lift`?")
    if get_skeleton(detections.skeleton or H36M.name) != H36M:
        raise ValueError(f"the joints must be in Human3.6M order, not {detections.skeleton}")
    stated = detections.fps if fps is None else fps
    rate = ASSUMED_FPS if stated is None else stated
    check_fps(rate)
    if detections.track_ids is None and np.bincount(detections.frames).max() == 1:
        detections = replace(detections, track_ids=np.zeros_like(detections.frames))
    # mmpose's 3D scores mean nothing, so the radii can travel in their place.
    radii = detections.radius90
    scores = np.ones_like(detections.scores) if radii is None else radii
    tracks, _ = track_people(replace(detections, scores=scores), H36M, rate, drop_strays=False)
    up = document["meta_info"].get("up") if isinstance(document, dict) and "meta_info" in document else None
    up = None if up is None else mmpose_to_camera(np.array(up, np.float32).reshape(3))
    people = tuple(
        Person(
            t.track_id,
            t.start,
            Motion(mmpose_to_camera(t.keypoints), rate, None, None if radii is None else t.scores, up),
        )
        for t in tracks
    )
    return Scene(people, detections.frame_count, rate, up, detections.camera, detections.image_size, stated is None)
