"""OpenPose's folders, with one JSON file for each frame."""

from pathlib import Path

from ..limits import MAX_FRAMES, check_limit
from ..tracks import Detections
from .rows import frame_array, frame_number, split_triples
from .text import read_json


def read_openpose(path: Path) -> Detections:
    """A folder, or one frame's file. Time starts at the lowest number, and absent numbers are gaps."""
    files = {0: path}
    if path.is_dir():
        files = {}
        for file in path.iterdir():
            if file.suffix.lower() == ".json" and not file.name.startswith("."):
                if (number := frame_number(file.name)) in files:
                    raise ValueError(
                        f"{files[number].name} and {file.name} are both frame {number}; keep one video in a folder"
                    )
                files[number] = file
        if not files:
            raise ValueError("the folder has no OpenPose .json files")
    first, rows = min(files), []
    frames: list[int] = []
    check_limit("frames", max(files) - first + 1, MAX_FRAMES)
    for number in sorted(files):
        try:
            people = [person["pose_keypoints_2d"] for person in read_json(files[number])["people"]]
        except ValueError as error:
            raise ValueError(f"{files[number].name}: {error}") from error
        except (KeyError, TypeError) as error:
            raise ValueError(f"{files[number].name} has no `people` with `pose_keypoints_2d`") from error
        rows += [keypoints for keypoints in people if keypoints.size]
        frames += [number - first] * (len(rows) - len(frames))
    return Detections(frame_array(frames), *split_triples(rows), max(files) - first + 1)
