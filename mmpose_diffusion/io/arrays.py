"""NumPy files: keypoints in, and results in and out."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..geometry.camera import Camera
from ..geometry.skeletons import H36M
from ..limits import (
    ASSUMED_FPS,
    MAX_FILE_BYTES,
    MAX_FRAMES,
    MAX_PEOPLE,
    RESULT_FORMAT_VERSION,
    check_format_version,
    check_limit,
)
from ..motion import Motion, Person, Scene
from ..tracks import Detections
from .text import check_size

Arrays = dict[str, np.ndarray]
_HIGHEST_SCORE = 2


def load_arrays(path: Path, name_of_plain_array: str) -> Arrays:
    check_size(path)
    try:
        # Mapped, a plain array whose header claims more than the file holds allocates nothing.
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return {name_of_plain_array: np.array(loaded)}
        with loaded:
            check_limit("bytes", sum(member.file_size for member in loaded.zip.infolist()), 2 * MAX_FILE_BYTES)
            return {name.lower(): np.asarray(array) for name, array in loaded.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, TokenError, SyntaxError, RuntimeError, OSError) as error:
        raise ValueError(f"not a whole NumPy file, or not readable ({error})") from error
    except ValueError as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise ValueError("not a NumPy file of plain arrays; pickled objects are never loaded") from error
        raise ValueError(f"not a whole NumPy file within the limits ({error})") from error


def _people(arrays: Arrays, name: str, other: str, hint: str) -> np.ndarray:
    """The array `name` as (people, frames, joints, coordinates)."""
    if name not in arrays:
        raise ValueError(hint if other in arrays else f"there is no `{name}` array, only {', '.join(arrays)}")
    array = arrays[name]
    if array.ndim not in (3, 4) or array.shape[-1] not in (2, 3) or not array.size or array.dtype.kind not in "fiu":
        raise ValueError(
            f"`{name}` must be numbers of the shape ([people,] frames, joints, {2 if name == 'keypoints' else 3}), "
            f"not {array.dtype} of {array.shape}"
        )
    array = array.reshape(-1, *array.shape[-3:])
    check_limit("people", len(array), MAX_PEOPLE)
    check_limit("frames", array.shape[1], MAX_FRAMES)
    return array


def _numbers(arrays: Arrays, name: str, count: int) -> list[float] | None:
    if name not in arrays or np.isnan(arrays[name].astype(float)).all():
        return None
    if arrays[name].size != count:
        raise ValueError(f"`{name}` must hold {count} number(s), not the shape {arrays[name].shape}")
    return arrays[name].astype(float).ravel().tolist()


def _video_facts(arrays: Arrays) -> tuple[float | None, tuple[int, int] | None, Camera | None]:
    if "intrinsics" in arrays and arrays["intrinsics"].shape == (3, 3):
        arrays = {**arrays, "intrinsics": arrays["intrinsics"][[0, 1, 0, 1], [0, 1, 2, 2]]}
    fps, size, lens = _numbers(arrays, "fps", 1), _numbers(arrays, "image_size", 2), _numbers(arrays, "intrinsics", 4)
    model: Any = np.asarray(arrays.get("distortion_model", "opencv")).astype(str).item().lower()
    distortion = tuple(np.ravel(arrays.get("distortion", ())))
    camera = Camera(lens[0], lens[1], lens[2], lens[3], distortion, model) if lens else None
    return fps[0] if fps else None, (int(size[0]), int(size[1])) if size else None, camera


def read_keypoint_arrays(path: Path) -> Detections:
    arrays = load_arrays(path, "keypoints")
    keypoints = _people(arrays, "keypoints", "joints", "these are 3D results, not 2D keypoints; did you mean `refine`?")
    scores = arrays.get("scores")
    if keypoints.shape[-1] == 3:
        keypoints, third = keypoints[..., :2], keypoints[..., 2]
        if scores is not None or (np.abs(third - 0.5) > _HIGHEST_SCORE).any() or not (np.abs(keypoints) > 20).any():
            raise ValueError("the keypoints look 3D; give 2D pixels, or use `refine`")
        scores = third
    if scores is None:
        scores = np.ones(keypoints.shape[:-1], np.float32)
    elif scores.shape not in (keypoints.shape[:-1], keypoints.shape[1:-1]) or scores.size != keypoints[..., 0].size:
        raise ValueError(f"`scores` must have one value for each keypoint, not the shape {scores.shape}")
    people, frames, joints = keypoints.shape[:3]
    ids, numbers = np.divmod(np.arange(people * frames), frames)
    with np.errstate(over="ignore"):
        keypoints, scores = (
            keypoints.reshape(-1, joints, 2).astype(np.float32),
            scores.reshape(-1, joints).astype(np.float32),
        )
    # Among several, a person is absent before their first sighting and after their last.
    rows = ((scores > 0) & (np.abs(keypoints) > 0).any(-1)).any(1) | (people == 1)
    skeleton = str(arrays["skeleton"].astype(str).item()) if "skeleton" in arrays else None
    return Detections(
        numbers[rows], keypoints[rows], scores[rows], frames, ids[rows], None, skeleton, *_video_facts(arrays)
    )


def read_scene_arrays(path: Path, fps: float | None) -> Scene:
    arrays = load_arrays(path, "joints")
    check_format_version(int(arrays.get("format_version", 1)), RESULT_FORMAT_VERSION)
    joints = _people(arrays, "joints", "keypoints", "these are 2D keypoints, not 3D joints; did you mean `lift`?")
    if joints.shape[-1] != 3:
        raise ValueError("these are 2D keypoints, not 3D joints; did you mean `lift`?")
    stated_fps, image_size, camera = _video_facts(arrays)
    rate = next(value for value in (fps, stated_fps, ASSUMED_FPS) if value is not None)
    ids = _numbers(arrays, "track_ids", len(joints)) or range(len(joints))
    up = np.array(direction, np.float32) if (direction := _numbers(arrays, "up", 3)) else None
    radii = arrays.get("radius90", np.full(joints.shape[:-1], np.nan)).reshape(joints.shape[:-1])
    people = []
    for track_id, poses, radius in zip(ids, joints, radii, strict=True):
        if len(present := np.flatnonzero(~np.isnan(poses).all((1, 2)))):
            # Our results mark absence; in a plain array, NaN is a gap to fill.
            span = (
                slice(present[0], present[-1] + 1) if "format_version" in arrays or len(joints) > 1 else slice(0, None)
            )
            motion = Motion(poses[span], rate, None, None if np.isnan(radius).all() else radius[span], up)
            people.append(Person(int(track_id), int(span.start), motion))
    if not people:
        raise ValueError("there are no people in the input")
    return Scene(tuple(people), joints.shape[1], rate, up, camera, image_size, fps is None and stated_fps is None)


def _dense(scene: Scene, field: str, *shape: int) -> np.ndarray:
    array = np.full((len(scene.people), scene.frame_count, len(H36M), *shape), np.nan, np.float32)
    for row, person in zip(array, scene.people, strict=True):
        if (values := getattr(person.motion, field)) is not None:
            row[person.frames] = values
    return array


def write_npz(path: Path, scene: Scene) -> None:
    """What is not known is left out."""
    has_radii = any(person.motion.radius90 is not None for person in scene.people)
    arrays: dict[str, Any] = {
        "joints": _dense(scene, "joints", 3),
        "radius90": _dense(scene, "radius90") if has_radii else None,
        "track_ids": [person.track_id for person in scene.people],
        "up": scene.up,
        "intrinsics": scene.camera and scene.camera.intrinsics,
        "distortion": scene.camera.distortion or None if scene.camera else None,
        "distortion_model": scene.camera.model if scene.camera and scene.camera.model != "opencv" else None,
        "image_size": scene.image_size,
        "fps": scene.fps,
        "joint_names": H36M.joints,
        "format_version": RESULT_FORMAT_VERSION,
    }
    with path.open("wb") as file:
        np.savez(file, **{name: value for name, value in arrays.items() if value is not None})


def write_npy(path: Path, scene: Scene) -> None:
    joints = _dense(scene, "joints", 3)
    with path.open("wb") as file:
        np.save(file, joints[0] if len(joints) == 1 else joints)
